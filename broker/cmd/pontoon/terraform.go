package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
)

// inTerraformFolder makes the action of a command that runs Terraform. It takes a plan file, if planFiles is 1, and
// passes what follows "--" on.
func inTerraformFolder(planFiles int, run func(ctx context.Context, r *terraform.Runner, planFile string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		var passed []string
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args, passed = args[:dash], args[dash:]
		}
		if len(args) > planFiles {
			return fmt.Errorf("unexpected argument %q; Terraform's own options go after --", args[planFiles])
		}
		var planFile string
		if len(args) > 0 {
			if planFile = args[0]; planFile == "" {
				return errors.New("the name of the plan file is empty")
			}
		}
		folder, remove, err := privateFolder()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, remove()) }()
		r, ctx, err := terraform.Open(cmd.Context(), folder, passed)
		if err != nil {
			return err
		}
		defer r.Close()
		if err := run(ctx, r, planFile); err == nil || ctx.Err() == nil {
			return err
		}
		return context.Cause(ctx)
	}
}
