package main

import (
	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/export"
)

func exportCommand() *cobra.Command {
	var options export.Options
	var vpn *string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print a broker's configuration as HCL",
		Long: `Print a root module with a resource and an import block for each object. The broker never returns a secret, so
each becomes a variable, which the first apply sets again.`,
		Example: `  pontoon export --vpn shop >main.tf
  pontoon export --no-imports >clone/main.tf`,
		Args: cobra.NoArgs,
		RunE: withBroker(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			listing, err := c.Config(cmd.Context())
			if err != nil {
				return err
			}
			options.VPN = *vpn
			hcl, err := export.HCL(listing, options)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(hcl)
			}
			return err
		}),
	}
	vpn = vpnFlag(cmd)
	cmd.Flags().BoolVar(&options.NoImports, "no-imports", false, "leave out the import blocks, to build a copy")
	return cmd
}
