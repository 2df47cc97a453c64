package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/drift"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
)

func driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drift [flags] [-- -var… -var-file…]",
		Short: "Compare the Terraform state with its brokers",
		Long: `Report attributes changed, objects deleted, secrets rotated and objects added by hand, with who did it and when.
Nothing is changed. Variables are needed only where provider blocks use them.

The exit status is 0 for no drift, 2 for drift, and 1 on an error.`,
		Example: "  pontoon drift --format json",
	}
	format := formatFlag(cmd, formatMarkdown)
	cmd.RunE = inTerraformFolder(0, func(ctx context.Context, r *terraform.Runner, _ string) error {
		progress := showProgress("Comparing")
		report, err := drift.Run(ctx, r)
		progress.stop()
		if err != nil {
			return err
		}
		return format.printReport(cmd.OutOrStdout(), report, len(report.Drift) == 0)
	})
	return cmd
}
