// Package report lays out what a command found, as text for a terminal or as Markdown for a pull request.
package report

import (
	"fmt"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// A Document is a verdict and lists of findings. All of its texts are plain text, and may hold anything on one line.
type Document struct {
	Title    string
	Sections []Section
}

// A Section is a list with a heading. Only Markdown shows its diagram and the diagram's caption.
type Section struct {
	Heading          string
	Items            []Item
	Mermaid, Caption string
}

// An Item says something about a subject, such as an address or a topic.
type Item struct {
	Subject, Text string
	Lines         []Line
	// HCL is a block for the reader to copy.
	HCL string
}

// A Line adds to an item. Its names follow its text.
type Line struct {
	Text  string
	Names []string
}

// Add appends a section, unless it would be empty.
func (d *Document) Add(heading string, items ...Item) {
	if len(items) > 0 {
		d.Sections = append(d.Sections, Section{Heading: heading, Items: items})
	}
}

// Text returns the whole document for a terminal.
func (d *Document) Text() string {
	var out strings.Builder
	fmt.Fprintln(&out, d.Title)
	for _, s := range d.Sections {
		fmt.Fprintf(&out, "\n%s\n", s.Heading)
		for _, item := range s.Items {
			fmt.Fprintf(&out, "  %s\n", join(item.Subject, ": ", item.Text))
			for _, line := range item.Lines {
				fmt.Fprintf(&out, "    %s\n", join(line.Text, " ", strings.Join(line.Names, ", ")))
			}
			if item.HCL != "" {
				fmt.Fprintln(&out, tfplan.Indent(item.HCL, "      "))
			}
		}
	}
	return out.String()
}

func join(first, separator, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}
