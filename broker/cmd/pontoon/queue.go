package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func queueCommand() *cobra.Command {
	return group("queue", "List, browse, purge and redrive queues", queueListCommand(), browseCommand(), purgeCommand(), redriveCommand())
}

func queueTable(reports []*model.Report) table {
	t := newTable("QUEUE", "STATE", "MESSAGES", "SIZE", "UNACKED", "CONSUMERS", "DISCARDS", "REASON")
	for _, o := range reports {
		if s, ok := o.Status.(*model.QueueStatus); ok {
			t.add(o.ID, s.State, s.Messages, size(s.Bytes), s.Unacked, s.Consumers, tally(s.Discards), s.Reason)
		}
	}
	return t
}

func queueListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List queues with their depths", Example: "  pontoon queue list --vpn shop", Args: cobra.NoArgs}
	format, vpn := formatFlag(cmd), vpnFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		overview, err := c.Overview(cmd.Context(), *vpn)
		if err != nil {
			return err
		}
		result := struct {
			Queues []*model.Report `json:"queues"`
		}{slices.DeleteFunc(overview.Objects, func(o *model.Report) bool { return o.Kind != model.KindQueue })}
		return format.print(cmd.OutOrStdout(), result, func() string { return queueTable(result.Queues).or("No queues.\n") })
	})
	return cmd
}

func browseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "browse VPN QUEUE",
		Short:   "Show a queue's messages without consuming them",
		Example: "  pontoon queue browse shop dead --limit 5",
		Args:    cobra.ExactArgs(2),

		ValidArgsFunction: completeQueue,
	}
	format := formatFlag(cmd)
	limit := cmd.Flags().Int("limit", 20, "how many messages to show, up to 1000")
	after := cmd.Flags().String("after", "", "go on from this `cursor`, which the previous page gave")
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		page, err := c.Browse(cmd.Context(), args[0], args[1], *after, *limit)
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), page, func() string { return describePage(page) })
	})
	return cmd
}

func describePage(page *model.Page) string {
	const shownBytes = 400
	if len(page.Messages) == 0 && page.Next == "" && page.Damaged == 0 {
		return "No messages.\n"
	}
	var out strings.Builder
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&out, "  %s: %s\n", printable(name), printable(value))
		}
	}
	for _, m := range page.Messages {
		fmt.Fprintf(&out, "%s (%s, delivery %d, ID %s)\n", printable(m.Topic), size(int64(len(m.Payload))), m.DeliveryCount, m.ID)
		line("dead because", m.DeadReason)
		line("dead in", m.DeadOrigin)
		line("content type", m.ContentType)
		line("message ID", m.MessageID)
		line("correlation ID", m.CorrelationID)
		if m.Expires != 0 {
			line("expires", time.UnixMilli(m.Expires).UTC().Format(time.RFC3339))
		}
		for _, p := range m.Properties {
			line("property "+p.Name, p.Value)
		}
		if len(m.Payload) > shownBytes {
			line("payload begins", string(m.Payload[:shownBytes]))
		} else {
			line("payload", string(m.Payload))
		}
	}
	if page.Damaged > 0 {
		fmt.Fprintf(&out, "Left out as damaged: %s.\n", model.Count(page.Damaged, "message"))
	}
	if page.Next != "" {
		fmt.Fprintf(&out, "There are more: go on with --after %s\n", page.Next)
	}
	return out.String()
}

func purgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "purge VPN QUEUE --yes",
		Short:   "Delete every message in a queue",
		Example: "  pontoon queue purge shop dead --yes",
		Args:    cobra.ExactArgs(2),

		ValidArgsFunction: completeQueue,
	}
	format, yes := formatFlag(cmd), cmd.Flags().Bool("yes", false, "confirm that the messages are to be lost")
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		if !*yes {
			return errors.New("a purge cannot be undone: confirm it with --yes")
		}
		purged, err := c.Purge(cmd.Context(), args[0], args[1])
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), purged, func() string { return "Purged " + model.Count(purged.Purged, "message") + ".\n" })
	})
	return cmd
}

func redriveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redrive VPN DEAD-MESSAGE-QUEUE",
		Short: "Move dead messages back to the queues that they came from",
		Long: `Move each dead message back to the end of the queue that it died in, with its count of deliveries reset. Each move
is atomic. A message that its queue cannot take stays, and is counted by reason.`,
		Example: "  pontoon queue redrive shop dead --origin orders",
		Args:    cobra.ExactArgs(2),

		ValidArgsFunction: completeQueue,
	}
	format, origin := formatFlag(cmd), cmd.Flags().String("origin", "", "move only the messages that died in this `queue`")
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		result, err := c.Redrive(cmd.Context(), args[0], args[1], *origin)
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), result, func() string {
			text := "Moved " + model.Count(result.Redriven, "message") + " back."
			if len(result.Left) > 0 {
				text += " Left: " + tally(result.Left)
			}
			return text + "\n"
		})
	})
	return cmd
}
