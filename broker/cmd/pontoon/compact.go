package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
)

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compact",
		Short:   "Give the free space in a stopped broker's data back to the disk",
		Long:    "Give the free space in a stopped broker's data back to the disk. It needs room for a copy of what is in use.",
		Example: "  pontoon compact --data-dir ./data",
		Args:    cobra.NoArgs,
	}
	shared := pflag.NewFlagSet("", pflag.ContinueOnError) // with serve, and so with variables
	format, dir := formatFlag(cmd), shared.String("data-dir", "", dataDirUsage+" (required)")
	cmd.Flags().AddFlagSet(shared)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := flagsFromEnvironment(shared); err != nil {
			return err
		}
		if *dir == "" {
			return errNoDataDir
		}
		progress := showProgress("Compacting")
		c, err := broker.Compact(*dir)
		progress.stop()
		if err != nil {
			return err
		}
		warnOfDamage(cmd, c.Damaged)
		return format.print(cmd.OutOrStdout(), c, func() string {
			return fmt.Sprintf("Compacted %s, from %s to %s.\n", describeContents(c.Contents), size(c.BytesBefore), size(c.BytesAfter))
		})
	}
	return cmd
}
