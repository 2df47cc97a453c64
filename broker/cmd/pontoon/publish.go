package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish VPN TOPIC [PAYLOAD]",
		Short: "Publish a message as the operator",
		Long:  "Publish a guaranteed message, with no client username. Without a payload, standard input is the payload.",
		Example: `  pontoon publish shop orders/eu/created '{"id":1}' --content-type application/json
  pontoon publish shop orders --queue <order.bin`,
		Args:              cobra.RangeArgs(2, 3),
		ValidArgsFunction: completeDestination,
	}
	var m model.Envelope
	format, flags := formatFlag(cmd), cmd.Flags()
	toQueue := flags.Bool("queue", false, "take TOPIC as the name of a queue, and send only to that")
	direct := flags.Bool("direct", false, "send a direct message")
	ttl := flags.Duration("ttl", 0, "how long the message lives (default: for ever)")
	properties := flags.StringArray("property", nil, "a user property, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&m.ContentType, "content-type", "", "the payload's media `type`")
	flags.StringVar(&m.CorrelationID, "correlation-id", "", "the correlation `ID`")
	cmd.RunE = connected(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
		if m.Topic = args[1]; *toQueue {
			m.Topic = topic.ForQueue(args[1])
		}
		if *direct {
			m.Mode = model.Direct
		}
		for _, text := range *properties {
			name, value, ok := strings.Cut(text, "=")
			if !ok {
				return fmt.Errorf("--property takes NAME=VALUE, not %q", text)
			}
			m.Properties = append(m.Properties, model.Property{Name: name, Value: value})
		}
		if len(args) == 3 {
			m.Payload = []byte(args[2])
		} else if m.Payload, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), model.MaxPayloadBytes+1)); err != nil {
			return err
		}
		if *ttl < 0 {
			return errors.New("--ttl must not be negative")
		} else if *ttl > 0 {
			m.Expires = time.Now().Add(*ttl).UnixMilli()
		}
		if _, err := m.Open(); err != nil {
			return err
		}
		progress := showProgress("Publishing")
		result, err := c.Publish(cmd.Context(), args[0], m)
		progress.stop()
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), result, func() string {
			if !result.Routed {
				return "The message matched no subscription, and was discarded.\n"
			}
			return "Published.\n"
		})
	})
	return cmd
}
