package bridge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A link is a bridge's attachment to one remote queue.
type link struct {
	*bridge
	spec       *model.Bridge
	remote     model.Remote
	connection *engine.Connection
	flow       *engine.Flow
	local      *engine.Client
}

// pump moves messages until the flow is closed or ctx ends. What the local VPN refuses goes back to the head of the
// remote queue, with no redelivery used up, and is offered again after the retry delay.
func (l *link) pump(ctx context.Context) error {
	defer l.connection.Close()
	defer l.flow.Close()
	l.report(ctx, l.remote.VPN, model.Up, "")
	for {
		deliveries, err := l.flow.Receive(ctx, l.remote.Window)
		if err != nil {
			return err
		}
		if err := l.forward(ctx, deliveries); err != nil {
			l.report(ctx, l.remote.VPN, model.Degraded, "blocked: "+err.Error())
			sleep(ctx, l.spec.RetryDelay.Value())
			if l.flow.Waiting() {
				continue
			}
		}
		l.report(ctx, l.remote.VPN, model.Up, "")
	}
}

// forward settles every delivery, and returns why it had to give some back.
func (l *link) forward(ctx context.Context, deliveries []engine.Delivery) error {
	here, there := l.hop(l.spec.VPN), l.hop(l.remote.VPN)
	publication := engine.Publication{RejectUnrouted: l.spec.Unrouted == model.UnroutedHold}
	var ids []engine.DeliveryID
	var stuck error
	for _, d := range deliveries {
		switch {
		case stuck != nil:
			l.flow.Release(d.ID)
		case slices.Contains(d.Path, here):
			l.discards.Add("loop")
			l.flow.Ack(d.ID)
		case len(d.Path) >= l.spec.MaxHops:
			cause := fmt.Sprintf("it would cross more than %s", model.Count(l.spec.MaxHops, "bridge"))
			if l.flow.Reject(cause, d.ID) {
				l.discards.Add("max_hops")
			} else {
				l.flow.Release(d.ID)
				stuck = fmt.Errorf("a message cannot go on, since %s, and the remote queue has no dead message queue", cause)
			}
		default:
			m := *d.Message
			m.Path = append(m.Path, there)
			if m.Mode == model.Direct {
				m.Mode = model.NonPersistent // it has been stored once, and must not be dropped now
			}
			publication.Messages, ids = append(publication.Messages, &m), append(ids, d.ID)
		}
	}
	result := l.local.PublishAll(ctx, publication)
	l.flow.Ack(ids[:result.Accepted]...)
	l.flow.Release(ids[result.Accepted:]...)
	l.forwarded.Add(int64(result.Accepted - result.Unrouted))
	l.discards.AddMany("unrouted", result.Unrouted)
	if result.Err != nil && result.Accepted < len(ids) {
		return fmt.Errorf("a message on %q: %w", publication.Messages[result.Accepted].Topic, result.Err)
	}
	return cmp.Or(result.Err, stuck)
}

// hop names a VPN in a message's path.
func (l *link) hop(vpn string) string { return l.engine.BrokerID() + "/" + vpn }
