package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show who changed what",
		Long: `Show the broker's changesets, newest first, with what each changed. Secrets are named but never shown.

To roll back, revert the Terraform code and run pontoon apply.`,
		Example: "  pontoon history --limit 5 --before 120",
		Args:    cobra.NoArgs,
	}
	format := formatFlag(cmd)
	limit := cmd.Flags().Int("limit", 20, "how many changesets to show; 0 for all")
	before := cmd.Flags().Uint64("before", 0, "show only changesets before this `revision`")
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		if *limit < 0 {
			return errors.New("--limit must not be negative")
		}
		history := model.History{Changesets: []model.Receipt{}}
		for receipt, err := range c.Receipts(cmd.Context(), *before, *limit) {
			if err != nil {
				return err
			}
			history.Changesets = append(history.Changesets, *receipt)
		}
		return format.print(cmd.OutOrStdout(), history, func() string { return describeHistory(history.Changesets) })
	})
	return cmd
}

func describeHistory(receipts []model.Receipt) string {
	if len(receipts) == 0 {
		return "No changesets.\n"
	}
	var out strings.Builder
	for i, r := range receipts {
		if i > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintf(&out, "Revision %d by %s at %s%s\n", r.Revision, r.Actor, r.Time.Format(time.RFC3339), aside(string(r.Source)))
		for _, o := range r.Changes {
			describeOutcome(&out, o)
		}
	}
	return out.String()
}

func describeOutcome(out *strings.Builder, o model.Outcome) {
	fmt.Fprintf(out, "  %s %s%s\n", opColour(o.Op).Sprint(o.Op.Sign()), o.Label(), aside(o.Address))
	for _, d := range o.Differences {
		switch before, after := d.Values(); o.Op {
		case model.Create:
			fmt.Fprintf(out, "      %s = %s\n", d.Attribute, after)
		case model.Delete:
			fmt.Fprintf(out, "      %s = %s\n", d.Attribute, before)
		default:
			fmt.Fprintf(out, "      %s = %s -> %s\n", d.Attribute, before, after)
		}
	}
	for _, path := range o.SecretsChanged {
		fmt.Fprintf(out, "      %s = (secret changed)\n", path)
	}
	if o.MessagesDestroyed > 0 {
		fmt.Fprintf(out, "      destroyed with %s\n", model.Count(o.MessagesDestroyed, "message"))
	}
}

// aside puts text in brackets after a space, unless it is empty.
func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
