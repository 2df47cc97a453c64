package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/check"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PLANFILE] [flags] [-- TERRAFORM ARGS]",
		Short: "Say whether a Terraform plan would land, and what it would do",
		Long: `Have each broker dry-run its share of a Terraform plan, and report refusals, messages that would be destroyed,
the effect on routing and warnings. Nothing is changed.

The exit status is 0 if the plan would apply, 2 if it would be refused, and 1 on any other error.`,
		Example: "  pontoon check --format markdown >comment.md",
	}
	format, allowDataLoss := formatFlag(cmd, formatMarkdown), dataLossFlag(cmd)
	cmd.RunE = inTerraformFolder(1, func(ctx context.Context, r *terraform.Runner, planFile string) error {
		progress := showProgress("Planning")
		defer progress.stop()
		proposal, err := r.Propose(ctx, planFile, io.Discard, *allowDataLoss)
		if err != nil {
			return err
		}
		report, err := check.Run(ctx, proposal)
		if err != nil {
			return err
		}
		progress.stop()
		return format.printReport(cmd.OutOrStdout(), report, report.WouldApply)
	})
	return cmd
}
