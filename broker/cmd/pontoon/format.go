package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/report"
)

const (
	formatText     = "text"
	formatMarkdown = "markdown"
	formatJSON     = "json"
)

// A format is the value of --format.
type format struct {
	name    string
	allowed []string
}

// formatFlag gives a command --format, with text, JSON and any more formats.
func formatFlag(cmd *cobra.Command, more ...string) *format {
	f := &format{formatText, slices.Concat([]string{formatText}, more, []string{formatJSON})}
	cmd.Flags().Var(f, "format", "one of "+strings.Join(f.allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("it must be one of %s", strings.Join(f.allowed, ", "))
	}
	f.name = name
	return nil
}

// print writes a result as JSON, or else as the text that describe returns.
func (f *format) print(out io.Writer, result any, describe func() string) error {
	if f.name != formatJSON {
		_, err := io.WriteString(out, describe())
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// printReport writes a report, and returns errFound unless it is clean.
func (f *format) printReport(out io.Writer, result interface{ Document() *report.Document }, clean bool) error {
	err := f.print(out, result, func() string {
		if f.name == formatMarkdown {
			return result.Document().Markdown()
		}
		title, rest, _ := strings.Cut(result.Document().Text(), "\n")
		return verdictColours[clean].Sprint(title) + "\n" + rest
	})
	if err == nil && !clean {
		return errFound
	}
	return err
}
