package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagsFromEnvironment sets each flag that the command line left alone from its PONTOON_ variable.
func flagsFromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		variable := "PONTOON_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !f.Changed {
			if err := f.Value.Set(value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %q is not valid for --%s: %w", variable, value, f.Name, err))
			}
		}
	})
	return errors.Join(errs...)
}

func vpnFlag(cmd *cobra.Command) *string {
	vpn := cmd.Flags().String("vpn", "", "only the VPN with this `name`")
	_ = cmd.RegisterFlagCompletionFunc("vpn", completeVPN) // fails only for a flag that is not there
	return vpn
}

func dataLossFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("allow-data-loss", os.Getenv("PONTOON_ALLOW_DATA_LOSS") == "1", "permit destroying queues that hold messages")
}
