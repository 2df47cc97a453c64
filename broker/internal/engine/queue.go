package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A queue indexes its messages in memory. Each is in exactly one of ready, delayed, dying, damaged and a flow.
type queue struct {
	number      uint64
	vpn         *vpn
	settlements *settlements
	// ofSession marks the queue of a session, which no VPN's quota counts and no changeset knows of.
	ofSession bool
	destroyed bool // belongs to the commit loop
	// used is what counts against the quota: the size of the messages held and of those staged.
	used     atomic.Int64
	staged   []entry // in the open commit; belongs to the commit loop
	discards Tally
	attended atomic.Bool // it has a flow

	mu sync.Mutex
	// policy is changed only by the commit loop, which also holds Engine.mu for it.
	policy   policy
	messages int
	bytes    int64
	ready    backlog
	delayed  []delayedEntry // soonest first
	timer    *time.Timer    // fires when delayed[0] is due
	dying    []death
	damaged  []entry
	// enqueued and dequeued count the messages that have come and gone since the start.
	enqueued, dequeued int64
	// nextExpiry is no later than the first expiry in the queue, or 0 if nothing expires.
	nextExpiry int64
	flows      []*Flow // oldest first
	turn       int     // the index of the flow that is offered the next message
}

func (q *queue) charge(size int64) {
	q.used.Add(size)
	if !q.ofSession {
		q.vpn.used.Add(size)
	}
}

// refusal says why the queue cannot take a message, with the reason to count it under. Only the commit loop calls it.
func (q *queue) refusal(payload, size int) (reason string, err error) {
	switch {
	case !q.policy.IngressEnabled:
		return "ingress_disabled", ErrIngressDisabled
	case int64(payload) > q.policy.maxMessageSize:
		return "too_large", ErrTooLarge
	case q.used.Load()+int64(size) > q.policy.maxSpool:
		return "queue_full", ErrSpoolFull
	}
	return "", nil
}

func (q *queue) accepts(payload, size int) bool {
	_, err := q.refusal(payload, size)
	return err == nil
}

// add takes in a stored message while the engine is loading.
func (q *queue) add(en entry) {
	q.charge(int64(en.size))
	q.push(en)
}

// admitStaged takes in the messages of a commit that has succeeded.
func (q *queue) admitStaged() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, en := range q.staged {
		q.push(en)
	}
	q.enqueued += int64(len(q.staged))
	if q.staged = q.staged[:0]; q.destroyed {
		q.empty()
	}
	q.dispatch()
}

// setPolicy applies a changed spec to the messages that are waiting.
func (q *queue) setPolicy(spec *model.Queue) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.policy = newPolicy(spec)
	q.recall()
	q.reprieve()
	for _, f := range q.flows {
		Signal(f.wake) // its obstacle may have changed
	}
	now := time.Now()
	for i, d := range q.delayed {
		if limit := now.Add(q.policy.redeliveryDelay(d.failures)); limit.Before(d.due) {
			q.delayed[i].due = limit
		}
	}
	slices.SortStableFunc(q.delayed, func(a, b delayedEntry) int { return a.due.Compare(b.due) })
	q.releaseDue()
}

// stop closes the flows and ends the delays, so that no timer outlives the queue.
func (q *queue) stop(err error) {
	q.closeFlows(func(*Flow) error { return err })
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range q.delayed {
		q.delayed[i].due = time.Time{}
	}
	q.releaseDue()
}

// destroy stops the queue and releases every message.
func (q *queue) destroy() {
	q.destroyed = true
	q.stop(ErrNoQueue)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.empty()
}

// closeFlows closes each flow for which check returns an error. Its messages return without a failure counted.
func (q *queue) closeFlows(check func(*Flow) error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, f := range slices.Clone(q.flows) {
		if err := check(f); err != nil {
			f.detach(err, false)
		}
	}
	q.dispatch()
}

func (q *queue) count() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.messages
}

// absent returns those of the IDs whose messages are not in the queue.
func (q *queue) absent(ids ...DeliveryID) []DeliveryID {
	q.mu.Lock()
	defer q.mu.Unlock()
	unready := q.unready()
	slices.SortFunc(unready, byPosition)
	return slices.DeleteFunc(slices.Clone(ids), func(id DeliveryID) bool {
		position := store.Position(id.Position)
		_, held := slices.BinarySearchFunc(unready, entry{position: position}, byPosition)
		return id.Queue == q.number && (held || q.ready.has(position))
	})
}

// The methods below, and those in redelivery.go, need q.mu.

func (q *queue) push(en entry) {
	q.ready.push(en)
	q.messages++
	q.bytes += int64(en.size)
	q.expectExpiry(en)
}

// forget takes a message out of the queue's counts, and returns the settlement that releases it.
func (q *queue) forget(en entry) settlement {
	q.messages--
	q.dequeued++
	q.bytes -= int64(en.size)
	q.charge(-int64(en.size))
	return settlement{position: en.position, queue: q.number, done: true}
}

func (q *queue) remove(entries ...entry) {
	var scratch [64]settlement
	for chunk := range slices.Chunk(entries, len(scratch)) {
		for i, en := range chunk {
			scratch[i] = q.forget(en)
		}
		q.settlements.add(scratch[:len(chunk)]...)
	}
}

// empty removes every message, also those that flows have taken, and returns how many there were.
func (q *queue) empty() int {
	count := q.messages
	q.recall()
	for _, chunk := range q.ready.chunks {
		q.remove(chunk...)
	}
	q.remove(q.unready()...)
	for _, f := range q.flows {
		clear(f.unacked)
	}
	q.ready, q.delayed, q.dying, q.damaged, q.nextExpiry = backlog{}, nil, nil, nil, 0
	q.releaseDue()
	return count
}

// unready returns the messages that are not in ready, in no order.
func (q *queue) unready() []entry {
	entries := slices.Clone(q.damaged)
	for _, d := range q.delayed {
		entries = append(entries, d.entry)
	}
	for _, d := range q.dying {
		entries = append(entries, d.entry)
	}
	for _, f := range q.flows {
		entries = slices.AppendSeq(append(entries, f.assigned...), maps.Values(f.unacked))
	}
	return entries
}

// restore makes entries that had been taken out of ready deliverable again, in their original order.
func (q *queue) restore(entries []entry) {
	for _, en := range entries {
		q.expectExpiry(en)
	}
	q.ready.restore(entries)
}

// recall takes back what flows were assigned but have not taken, for when something older must go first.
func (q *queue) recall() {
	for _, f := range q.flows {
		f.trim(0)
	}
}

// dispatch assigns ready messages to the flows that have room.
func (q *queue) dispatch() {
	// An exclusive queue keeps its order, so nothing passes a message that waits to be redelivered.
	if !q.policy.EgressEnabled || q.policy.exclusive() && len(q.delayed) > 0 {
		return
	}
	for !q.ready.empty() {
		f := q.nextFlow()
		if f == nil {
			return
		}
		if f.assigned = append(f.assigned, q.ready.pop()); len(f.assigned) == 1 {
			Signal(f.wake)
		}
	}
}

func (q *queue) nextFlow() *Flow {
	candidates := q.flows
	if q.policy.exclusive() {
		candidates = candidates[:min(1, len(candidates))]
	}
	for i := range candidates {
		at := (q.turn + i) % len(candidates)
		if f := candidates[at]; len(f.assigned)+len(f.unacked) < min(f.window, q.policy.MaxUnacked) {
			q.turn = at + 1
			return f
		}
	}
	return nil
}
