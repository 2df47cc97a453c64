package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the state of VPNs, queues, bridges and webhooks",
		Example: "  pontoon status --vpn shop",
		Args:    cobra.NoArgs,
	}
	format, vpn := formatFlag(cmd), vpnFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		overview, err := c.Overview(cmd.Context(), *vpn)
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), overview, func() string { return describeOverview(overview) })
	})
	return cmd
}

func describeOverview(overview *model.Overview) string {
	vpns := newTable("VPN", "STATE", "CONNECTIONS", "SESSIONS", "MESSAGES", "SIZE", "DISCARDS", "REASON")
	bridges := newTable("BRIDGE", "STATE", "REMOTE", "LINK", "FORWARDED", "DIRECT", "DISCARDS", "REASON")
	points := newTable("DELIVERY POINT", "STATE", "DELIVERED", "FAILED", "REASON")
	for _, o := range overview.Objects {
		switch s := o.Status.(type) {
		case *model.VPNStatus:
			vpns.add(o.ID, s.State, s.Connections, s.Sessions, s.Messages, size(s.Bytes), tally(s.Discards), s.Reason)
		case *model.BridgeStatus:
			remote, link, reason := describeLink(s)
			bridges.add(o.ID, s.State, remote, link, s.Forwarded, s.ForwardedDirect, tally(s.Discards), reason)
		case *model.DeliveryPointStatus:
			var delivered, failed int64
			for _, consumer := range s.Consumers {
				delivered, failed = delivered+consumer.Delivered, failed+consumer.Failed
			}
			points.add(o.ID, s.State, delivered, failed, s.Reason)
		}
	}
	parts := []string{fmt.Sprintf("Broker %s (%s), at revision %d\n", overview.BrokerName, overview.BrokerID, overview.Revision)}
	if overview.Trouble != "" {
		parts[0] += "Publishers are being refused: " + overview.Trouble + "\n"
	}
	for _, t := range []table{vpns, queueTable(overview.Objects), bridges, points} {
		if text := t.or(""); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

func describeLink(s *model.BridgeStatus) (remote, link, reason string) {
	remote, link, reason = s.Remote, s.Connection, s.Reason
	if s.RemoteBroker != "" {
		remote += " on " + s.RemoteBroker
	}
	if s.Shared {
		link += ", shared"
	}
	if reason == "" && s.NotShared != "" {
		reason = "not shared: " + s.NotShared
	}
	return remote, link, reason
}
