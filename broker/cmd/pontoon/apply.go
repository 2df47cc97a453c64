package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/apply"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [PLANFILE] [flags] [-- TERRAFORM ARGS]",
		Short: "Land a whole Terraform plan in one transaction",
		Long: `Apply a Terraform plan so that each broker commits its share as one changeset, or none of it.

Without a plan file it plans, shows the plan and asks. Run it in an initialised Terraform folder.`,
		Example: `  pontoon apply
  pontoon apply -- -var-file=prod.tfvars -replace=pontoon_queue.orders
  pontoon apply --auto-approve -- -destroy
  terraform plan -out=plan && pontoon apply plan`,
	}
	autoApprove, allowDataLoss := cmd.Flags().Bool("auto-approve", false, "do not ask before applying"), dataLossFlag(cmd)
	format := formatFlag(cmd)
	cmd.RunE = inTerraformFolder(1, func(ctx context.Context, r *terraform.Runner, planFile string) error {
		options := apply.Options{PlanFile: planFile, AutoApprove: *autoApprove, AllowDataLoss: *allowDataLoss, In: cmd.InOrStdin(), Out: cmd.OutOrStdout()}
		if format.name == formatJSON {
			options.Out = cmd.ErrOrStderr()
		}
		result, err := apply.Run(ctx, r, options)
		if result == nil {
			return err
		}
		return errors.Join(err, format.print(cmd.OutOrStdout(), result, func() string { return "" })) // the text has been shown
	})
	return cmd
}
