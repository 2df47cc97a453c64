package bridge

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

const (
	// confirmDelay is how long acknowledgements gather before the feed makes sure that they are on disk, and says so.
	confirmDelay = 50 * time.Millisecond
	maxWindow    = 65535
)

// A feed is the guaranteed part of a source: it sends a queue's messages in order, and lets go of those that the bridge
// has stored. It belongs to the source's goroutine, but for confirm.
type feed struct {
	source *source
	client *engine.Client
	queue  string
	window int
	delay  time.Duration

	detached error // why there is no flow
	inFlight []engine.DeliveryID
	// round counts the refusals. The bridge drops the rest of a round once it has refused a message.
	round uint64
	// probing keeps the window at one after a refusal, until that message has got through or is gone.
	probing   bool
	restUntil time.Time
	timer     *time.Timer

	stop  context.CancelFunc
	group sync.WaitGroup
	acked chan struct{}

	mu          sync.Mutex
	flow        *engine.Flow // changed only by the source's goroutine
	unconfirmed []engine.DeliveryID
}

func newFeed(s *source, client *engine.Client, o *openBody, remembered []engine.DeliveryID) *feed {
	f := &feed{
		source: s, client: client, queue: o.Queue, window: min(o.Window, maxWindow), unconfirmed: remembered,
		delay: time.Duration(min(max(o.RetryMillis, 1), time.Hour.Milliseconds())) * time.Millisecond,
		timer: time.AfterFunc(0, func() { engine.Signal(s.wake) }), acked: make(chan struct{}, 1),
	}
	var ctx context.Context
	ctx, f.stop = context.WithCancel(s.ctx)
	f.group.Go(func() { f.confirm(ctx) })
	return f
}

// close gives back what is in flight. A broken link is not the messages' fault, so it uses up no redeliveries.
func (f *feed) close() {
	f.timer.Stop()
	if f.flow != nil {
		f.flow.Abandon()
	}
	f.stop()
	f.group.Wait()
}

func (f *feed) rest() {
	f.restUntil = time.Now().Add(f.delay)
	f.timer.Reset(f.delay)
}

// settle acknowledges the oldest messages in flight and, if the next was refused, takes back the others.
func (f *feed) settle(stored int, refused bool) error {
	if stored < 0 || stored > len(f.inFlight) || refused && f.flow == nil {
		return fmt.Errorf("%w: it settles what was not sent", errProtocol)
	}
	if stored > 0 {
		f.flow.Ack(f.inFlight[:stored]...)
		f.mu.Lock()
		f.unconfirmed = append(f.unconfirmed, f.inFlight[:stored]...)
		f.mu.Unlock()
		engine.Signal(f.acked)
		f.inFlight, f.probing = f.inFlight[stored:], false
	}
	if refused {
		f.flow.SetWindow(0) // while they rest in the queue, they can expire
		f.flow.Release(f.inFlight...)
		f.inFlight, f.probing = nil, true
		f.round++
		f.rest()
	}
	return nil
}

// next returns the batch to send, if there is one, and reports whether there may be more.
func (f *feed) next() (b *batch, more bool) {
	if time.Now().Before(f.restUntil) || !f.attach() {
		return nil, false
	}
	window := f.window
	if f.probing {
		window = 1
	}
	f.flow.SetWindow(window)
	// The flow's own window does not count the messages in flight that have been purged.
	taken, err := f.flow.Take(max(0, min(batchMessages, window-len(f.inFlight))))
	if f.detached = err; err != nil {
		f.rest()
		return nil, false
	}
	b = &batch{round: f.round}
	for _, d := range taken {
		if f.mayCross(d) {
			b.ids, b.messages = append(b.ids, d.ID), append(b.messages, d.Message)
		}
	}
	f.inFlight = append(f.inFlight, b.ids...)
	switch {
	case len(taken) == 0 && f.probing && len(f.inFlight) == 0:
		f.probing = false
		return b, true // tells the bridge that nothing blocks it any more
	case len(b.ids) == 0:
		return nil, len(taken) > 0
	}
	return b, true
}

func (f *feed) attach() bool {
	if f.flow != nil && f.detached == nil {
		return true
	}
	flow, err := f.client.Consume(f.queue, engine.FlowOptions{Way: string(model.KindBridge), Name: f.source.login.Into, Wake: f.source.wake})
	if f.detached = err; err != nil {
		f.rest()
		return false
	}
	flow.Reprieve() // max_hops may have been raised
	f.mu.Lock()
	defer f.mu.Unlock()
	f.flow = flow
	engine.Signal(f.acked)
	return true
}

// mayCross settles a message that may not.
func (f *feed) mayCross(d engine.Delivery) bool {
	tap := f.source.tap
	reason := tap.Barrier(d.Message)
	switch _, addressed := topic.Queue(d.Topic); {
	case reason == "":
		return true
	case reason == engine.ReasonLoop && addressed:
		f.flow.Condemn(reason, "it came over a bridge to this queue's name, and the queue leads back", d.ID) // no other has it
	case reason == engine.ReasonLoop:
		f.flow.Ack(d.ID)
	default:
		f.flow.Condemn(reason, "it would cross more than "+model.Count(tap.MaxHops, "bridge"), d.ID)
	}
	tap.Discards.Add(reason)
	return false
}

func (f *feed) trouble() (detached, obstacle string) {
	if f.detached != nil {
		return f.detached.Error(), ""
	}
	return "", f.flow.Obstacle()
}

// confirm tells the bridge which IDs it may forget: those that the queue would not have even after a crash. One that
// the queue still holds will be sent again, and come back here.
func (f *feed) confirm(ctx context.Context) {
	for {
		select {
		case <-f.acked:
		case <-ctx.Done():
		}
		if !pause(ctx, confirmDelay, nil) {
			return
		}
		f.mu.Lock()
		flow, ids := f.flow, f.unconfirmed
		f.unconfirmed = nil
		f.mu.Unlock()
		if len(ids) == 0 {
			continue
		}
		gone, err := flow.Gone(ids)
		if err != nil {
			f.source.end(err)
			return
		}
		f.source.link.send(frame{kind: settled, pull: f.source.number, body: record.AppendIDs(nil, gone)})
	}
}
