package mqtt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const (
	// attachDelay is how often a resumed subscription tries a queue that it cannot consume.
	attachDelay = time.Second
	// oversizeDelay is how long a feed rests after a message that its client cannot take, which may come straight back.
	oversizeDelay = 250 * time.Millisecond

	maxQueues = 1000 // of one connection
)

// A feed is a source of QoS 1 messages: the session's own, or a durable queue's. It is guarded by outbound.mu.
type feed struct {
	queue     string       // empty for the session's own
	flow      *engine.Flow // nil while a resumed subscription cannot attach
	inFlight  int
	stopped   bool // unsubscribed, and kept only for what is in flight
	restUntil time.Time
}

// A packetKey is a packet ID. Go's maps are much faster with keys of 32 bits than of 16.
type packetKey uint32

// An unacked is a QoS 1 message that the client has yet to acknowledge. A retained one has no feed.
type unacked struct {
	feed *feed
	id   engine.DeliveryID
}

func (o *outbound) flowOptions() engine.FlowOptions {
	options := engine.FlowOptions{Way: "mqtt", Name: o.conn.key.id, Wake: o.wake}
	if !o.throttled {
		options.Window = o.window
	}
	return options
}

func (o *outbound) feedOf(queue string) *feed {
	if i := slices.IndexFunc(o.feeds, func(f *feed) bool { return f.queue == queue }); i >= 0 && queue != "" {
		return o.feeds[i]
	}
	return nil
}

// consume attaches to a durable queue. Its messages are held back until the SUBACK.
func (o *outbound) consume(queue string) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held = true
	f := o.feedOf(queue)
	if f != nil && f.flow != nil {
		f.stopped = false
		f.flow.SetWindow(o.flowOptions().Window)
		return nil
	}
	if f == nil && len(o.feeds) > maxQueues {
		return fmt.Errorf("%w: the connection consumes %d queues", engine.ErrLimit, maxQueues)
	}
	flow, err := o.conn.client.Consume(queue, o.flowOptions())
	switch {
	case err != nil:
	case f != nil:
		f.flow, f.restUntil = flow, time.Time{}
	default:
		o.feeds = append(o.feeds, &feed{queue: queue, flow: flow})
	}
	return err
}

// stopConsuming takes no more from a queue, and detaches once the client has settled what it has.
func (o *outbound) stopConsuming(queue string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if f := o.feedOf(queue); f != nil {
		if f.stopped = true; f.flow != nil {
			f.flow.SetWindow(0)
		}
		o.retire(f)
	}
}

func (o *outbound) retire(f *feed) {
	if f.stopped && f.inFlight == 0 {
		if f.flow != nil {
			f.flow.Close()
		}
		o.feeds = slices.DeleteFunc(o.feeds, func(other *feed) bool { return other == f })
	}
}

// land takes a packet out of the client's window. It has no feed if the ID is unknown, or is a retained message's.
func (o *outbound) land(packetID uint16) unacked {
	u, held := o.unacked[packetKey(packetID)]
	if held && len(o.unacked) == o.window {
		o.signal()
	}
	delete(o.unacked, packetKey(packetID))
	return u
}

// acknowledge handles PUBACKs that report success, with one call to a flow for each run that is its own.
func (o *outbound) acknowledge(packetIDs []uint16) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var f *feed
	flush := func() {
		if f != nil {
			f.flow.Ack(o.acked...)
			f.inFlight -= len(o.acked)
			o.retire(f)
		}
		o.acked = o.acked[:0]
	}
	for _, packetID := range packetIDs {
		u := o.land(packetID)
		if u.feed != f {
			flush()
			f = u.feed
		}
		o.acked = append(o.acked, u.id)
	}
	flush()
}

// decline handles a PUBACK that fails. It is a nack to a queue; for a subscription, MQTT says not to send again.
func (o *outbound) decline(packetID uint16, code byte, text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	u := o.land(packetID)
	f := u.feed
	switch {
	case f == nil:
		return
	case f.queue == "":
		o.conn.session.Discard("refused_by_subscriber")
		f.flow.Ack(u.id)
	default:
		f.flow.Nack(cmp.Or(legal(text[:min(len(text), model.MaxReasonBytes)]), fmt.Sprintf("PUBACK 0x%02X", code)), u.id)
	}
	f.inFlight--
	o.retire(f)
}

// ready attaches the feed if it must, and reports whether to take from it now.
func (o *outbound) ready(f *feed, now time.Time) bool {
	if f.stopped || now.Before(f.restUntil) {
		return false
	}
	if f.flow == nil {
		if f.flow, _ = o.conn.client.Consume(f.queue, o.flowOptions()); f.flow == nil {
			o.rest(f, attachDelay)
		}
	} else if !f.restUntil.IsZero() {
		f.restUntil = time.Time{}
		f.flow.SetWindow(o.flowOptions().Window)
	}
	return f.flow != nil
}

// throttle keeps queues from setting messages aside for a client whose window is full, which others could take.
func (o *outbound) throttle() {
	if full := len(o.unacked) >= o.window; full != o.throttled {
		o.throttled = full
		for _, f := range o.feeds {
			if f.flow != nil && !f.stopped && f.restUntil.IsZero() {
				f.flow.SetWindow(o.flowOptions().Window)
			}
		}
	}
}

// rest leaves a feed alone for a while, and its messages to the queue's other consumers.
func (o *outbound) rest(f *feed, d time.Duration) {
	if f.restUntil = time.Now().Add(d); f.flow != nil {
		f.flow.SetWindow(0)
	}
	time.AfterFunc(d, o.signal)
}

// closeFlows returns what the client has not acknowledged. If the broker ended the connection, that is no failure.
func (o *outbound) closeFlows(brokersFault bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.feeds {
		switch {
		case f.flow == nil:
		case brokersFault:
			f.flow.Abandon()
		default:
			f.flow.Close()
		}
	}
}
