package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
)

func routeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "route VPN TOPIC",
		Short: "Show where a message would go",
		Long: `Show the queues, bridges and webhooks that a guaranteed message on a topic would reach, across the broker's
bridges, and why it would not get into the others on its way. Nothing is published.`,
		Example: "  pontoon route store orders/eu/created",
		Args:    cobra.ExactArgs(2),

		ValidArgsFunction: completeVPN,
	}
	format := formatFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		listing, err := c.Config(cmd.Context())
		if err != nil {
			return err
		}
		found, err := route.Find(listing, args[0], args[1])
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), route.Answer{Stops: found}, func() string {
			if len(found) == 0 {
				return "It matches no subscription.\n"
			}
			var out strings.Builder
			describeStops(&out, found, model.Key{}, "")
			return out.String()
		})
	})
	return cmd
}

// describeStops writes the stops that follow one, as a tree.
func describeStops(out *strings.Builder, r route.Route, from model.Key, indent string) {
	for _, stop := range r {
		switch {
		case stop.From != from:
		case stop.Blocked != "":
			fmt.Fprintf(out, "%s%s\n", indent, yellow.Sprintf("not %s: %s", stop.Label(), stop.Blocked))
		default:
			fmt.Fprintf(out, "%s%s\n", indent, stop.Label())
			describeStops(out, r, stop.Key, indent+"  ")
		}
	}
}
