package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func sessionCommand() *cobra.Command {
	return group("session", "List and delete MQTT sessions", sessionListCommand(), sessionDeleteCommand())
}

func sessionListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List sessions with what waits for them", Example: "  pontoon session list --vpn shop", Args: cobra.NoArgs}
	format, vpn := formatFlag(cmd), vpnFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		list, err := c.Sessions(cmd.Context(), *vpn)
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), list, func() string {
			t := newTable("VPN", "CLIENT ID", "USERNAME", "STATE", "SUBSCRIPTIONS", "MESSAGES", "SIZE", "DISCARDS")
			for _, s := range list.Sessions {
				state := "connected"
				if !s.Connected {
					state = "expires " + s.Expires.Format(time.RFC3339)
				}
				t.add(s.VPN, s.ClientID, s.Username, state, len(s.Subscriptions), s.Messages, size(s.Bytes), tally(s.Discards))
			}
			return t.or("No sessions.\n")
		})
	})
	return cmd
}

func sessionDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete VPN CLIENT-ID",
		Short:   "Delete a session with its messages, and disconnect its client",
		Example: "  pontoon session delete shop sensor-17",
		Args:    cobra.ExactArgs(2),

		ValidArgsFunction: completeVPN,
	}
	format := formatFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		s, err := c.DeleteSession(cmd.Context(), args[0], args[1])
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), s, func() string {
			return fmt.Sprintf("Deleted session %q, with %s.\n", s.ClientID, model.Count(s.Messages, "message"))
		})
	})
	return cmd
}
