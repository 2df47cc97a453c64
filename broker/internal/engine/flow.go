package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// takeBytes is the size past which one Take returns no further message.
const takeBytes = 1 << 20

// A DeliveryID names one arrival of a message in one queue.
type DeliveryID = record.DeliveryID

// A Delivery is a message that a flow has taken and must settle.
type Delivery struct {
	*model.Message
	ID DeliveryID
	// Count is 1 for the first delivery, and one more for each that has failed.
	Count int
}

// FlowOptions configure a flow.
type FlowOptions struct {
	// Way and Name are how the list of a queue's consumers shows it: see [model.Consumer].
	Way, Name string
	// Window is the most messages that the flow may hold. The queue's max_unacked also limits that.
	Window int
	// Wake, if set, is signalled whenever Take may have something new to return. It needs room for one value, and may
	// serve several flows.
	Wake chan struct{}
}

// A Flow is a consumer's attachment to a queue. One goroutine at a time takes from it; any may settle.
// Settling a message that the flow does not hold does nothing.
type Flow struct {
	queue     *queue
	client    *Client
	wake      chan struct{}
	way, name string

	// These are guarded by queue.mu.
	window   int
	assigned []entry // set aside for the flow, and not yet taken
	unacked  map[store.Position]entry
	err      error // why it is closed
}

// Consume attaches to a queue. The engine closes the flow as soon as a changeset takes the queue or the right away.
func (c *Client) Consume(name string, options FlowOptions) (*Flow, error) {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	q, err := c.consumable(name)
	if err != nil {
		return nil, err
	}
	return c.attach(q, options)
}

func (c *Client) attach(q *queue, options FlowOptions) (*Flow, error) {
	f := &Flow{queue: q, client: c, wake: options.Wake, way: options.Way, name: options.Name, window: options.Window, unacked: map[store.Position]entry{}}
	if f.wake == nil {
		f.wake = make(chan struct{}, 1)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-c.engine.loop.stopping:
		return nil, ErrStopped
	default:
	}
	q.flows = append(q.flows, f)
	q.attended.Store(true)
	if !q.ofSession {
		q.vpn.consumed.Store(q, struct{}{})
	}
	q.dispatch()
	return f, nil
}

// Receive waits for messages and takes up to limit of them.
func (f *Flow) Receive(ctx context.Context, limit int) ([]Delivery, error) {
	for ctx.Err() == nil {
		if deliveries, err := f.Take(limit); len(deliveries) > 0 || err != nil {
			return deliveries, err
		}
		select {
		case <-f.wake:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// Take returns up to limit messages without waiting. An error means that the flow is closed.
func (f *Flow) Take(limit int) ([]Delivery, error) {
	entries, err := f.takeEntries(limit)
	if len(entries) == 0 {
		return nil, err
	}
	deliveries := make([]Delivery, 0, len(entries))
	for len(entries) > 0 {
		had := len(deliveries)
		deliveries, err = f.client.engine.spool.read(deliveries, f.queue, entries)
		if entries = entries[len(deliveries)-had:]; err != nil {
			if err := f.skip(entries[0], err); err != nil {
				return nil, err
			}
			entries = entries[1:]
		}
	}
	return deliveries, nil
}

// skip deals with a message that cannot be read, and returns the flow's error.
func (f *Flow) skip(en entry, err error) error {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	switch _, held := f.unacked[en.position]; {
	case !held: // the flow was closed or the queue purged meanwhile
	case errors.Is(err, store.ErrCorrupt):
		delete(f.unacked, en.position)
		f.client.engine.setAside(q, en, err)
		Signal(f.wake)
	default:
		f.detach(err, false)
	}
	q.dispatch()
	return f.err
}

func (f *Flow) takeEntries(limit int) ([]entry, error) {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	entries := make([]entry, 0, min(limit, len(f.assigned)))
	now := time.Now().UnixMilli()
	for size := 0; len(f.assigned) > 0 && len(entries) < limit && size < takeBytes; {
		en := f.assigned[0]
		f.assigned = f.assigned[1:]
		switch {
		case en.expired(now):
			q.kill(death{entry: en, reason: reasonExpired})
			q.dispatch()
		case q.policy.exhausted(en):
			q.kill(death{entry: en, reason: reasonExhausted})
			q.dispatch()
		default:
			f.unacked[en.position] = en
			entries = append(entries, en)
			size += int(en.size)
		}
	}
	return entries, f.err
}

// Ack removes messages from the queue.
func (f *Flow) Ack(ids ...DeliveryID) {
	f.settle(ids, func(entries []entry) { f.queue.remove(entries...) })
}

// Nack counts a failed delivery. The message is delivered again or, past max_redeliveries, is dead with this cause.
func (f *Flow) Nack(cause string, ids ...DeliveryID) {
	f.settle(ids, func(entries []entry) { f.queue.fail(entries, cause) })
}

// Reject sends a message to the dead message queue. If the queue has none, it returns false and does nothing.
func (f *Flow) Reject(cause string, id DeliveryID) bool {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.policy.DeadMessageQueue == "" {
		return false
	}
	if en, held := f.unacked[store.Position(id.Position)]; held {
		delete(f.unacked, store.Position(id.Position))
		q.kill(death{entry: en, reason: reasonRejected, cause: cause})
		q.dispatch()
	}
	return true
}

// Condemn makes a message dead for a reason. If the queue has no dead message queue, the message waits in it, out of
// the way, until it gets one.
func (f *Flow) Condemn(reason, cause string, id DeliveryID) {
	f.settle([]DeliveryID{id}, func(entries []entry) {
		for _, en := range entries {
			f.queue.kill(death{entry: en, reason: reason, cause: cause})
		}
	})
}

// Gone returns those of the IDs that the queue no longer holds, once that is on disk.
func (f *Flow) Gone(ids []DeliveryID) ([]DeliveryID, error) {
	gone := f.queue.absent(ids...)
	return gone, f.client.engine.edit(func() error {
		f.client.engine.mustStore = true
		return nil
	})
}

// Reprieve gives the messages that wait for a dead message queue, which the queue does not have, another delivery.
func (f *Flow) Reprieve() {
	_ = f.client.engine.edit(func() error { // fails only if the engine has stopped
		q := f.queue
		q.mu.Lock()
		defer q.mu.Unlock()
		q.recall()
		q.reprieve()
		q.dispatch()
		return nil
	})
}

// Release returns messages that were never delivered, and so uses up none of their redeliveries.
func (f *Flow) Release(ids ...DeliveryID) {
	f.settle(ids, func(entries []entry) {
		f.trim(0)
		f.queue.restore(entries)
	})
}

func (f *Flow) settle(ids []DeliveryID, outcome func([]entry)) {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	entries := make([]entry, 0, len(ids))
	for _, id := range ids {
		if en, held := f.unacked[store.Position(id.Position)]; held {
			delete(f.unacked, store.Position(id.Position))
			entries = append(entries, en)
		}
	}
	outcome(entries)
	q.dispatch()
}

// SetWindow changes the most messages that the flow may hold. Those that it has taken stay its own.
func (f *Flow) SetWindow(window int) {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	f.window = window
	f.trim(max(0, window-len(f.unacked)))
	q.dispatch()
}

// Grant sets the window so that the flow may hold n messages more than it has taken.
func (f *Flow) Grant(n int) {
	f.queue.mu.Lock()
	taken := len(f.unacked)
	f.queue.mu.Unlock()
	f.SetWindow(taken + n)
}

// Obstacle returns why an open flow gets no messages, or "". Wake tells when that may have changed.
func (f *Flow) Obstacle() string {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case f.err != nil:
	case !q.policy.EgressEnabled:
		return "the queue's egress is disabled"
	case q.policy.exclusive() && q.flows[0] != f:
		return "standing by behind another consumer of this exclusive queue"
	}
	return ""
}

// Err returns why the flow is closed, or nil.
func (f *Flow) Err() error {
	f.queue.mu.Lock()
	defer f.queue.mu.Unlock()
	return f.err
}

// Close detaches from the queue. Each message that was taken and not settled counts as a failed delivery.
func (f *Flow) Close() { f.close(true) }

// Abandon is Close for when the broker, not the consumer, is at fault. It uses up no redeliveries.
func (f *Flow) Abandon() { f.close(false) }

func (f *Flow) close(failed bool) {
	q := f.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	f.detach(ErrFlowClosed, failed)
	q.dispatch()
}

// trim gives back all but the first keep of the assigned entries. It needs queue.mu.
func (f *Flow) trim(keep int) {
	if keep < len(f.assigned) {
		f.queue.restore(slices.Clone(f.assigned[keep:]))
		f.assigned = f.assigned[:keep]
	}
}

// detach closes the flow, if it is open, and gives back its messages. It needs queue.mu.
func (f *Flow) detach(err error, failed bool) {
	if f.err != nil {
		return
	}
	q := f.queue
	f.err = err
	f.trim(0)
	if q.flows = slices.DeleteFunc(q.flows, func(other *Flow) bool { return other == f }); len(q.flows) == 0 {
		q.vpn.consumed.Delete(q)
		q.attended.Store(false)
	} else {
		Signal(q.flows[0].wake)
	}
	unacked := slices.Collect(maps.Values(f.unacked))
	clear(f.unacked)
	if failed {
		q.fail(unacked, "the consumer went away")
	} else {
		q.restore(unacked)
	}
	Signal(f.wake)
}
