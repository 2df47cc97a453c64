// Package rdp runs REST delivery points, which send the messages of queues to HTTP servers.
//
// One goroutine, the one in Run, owns a delivery point's bindings and consumers and decides what is sent where. It
// starts as many more as it has had requests in flight, and ends them all before it returns.
package rdp

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// drainTime is how long requests in flight get to finish once a delivery point is deleted or the broker stops.
const drainTime = 5 * time.Second

// queuedAttempts is how many attempts can pass to and from the senders without either side waiting for the other.
const queuedAttempts = 64

type point struct {
	client            *engine.Client
	guard             outbound.Guard
	logger            *slog.Logger
	wake              chan struct{}
	attempts, results chan *attempt

	// These belong to the goroutine in Run.
	applied      *model.Object
	inFlight     int
	senders      int
	group        sync.WaitGroup // of the senders
	ordered      *attempt       // the one in flight, if it began when there was only one connection
	retired      []*binding     // no longer in the spec, and closed when their requests have finished
	nextBinding  int
	nextConsumer int
	complained   time.Time

	// mu guards latest, and what Status reads: the two lists and the records in them. Only Run changes those.
	mu        sync.Mutex
	latest    *model.Object
	bindings  []*binding
	consumers []*consumer
}

// Workers returns the function that makes the worker of a delivery point.
func Workers(guard outbound.Guard, logger *slog.Logger) func(*engine.Engine, *model.Object) engine.Worker {
	return func(e *engine.Engine, o *model.Object) engine.Worker {
		p := &point{client: e.Trusted(o.VPN()), guard: guard, logger: logger, latest: o, wake: make(chan struct{}, 1), attempts: make(chan *attempt, queuedAttempts), results: make(chan *attempt, queuedAttempts)}
		p.configure(o) // so that its status is whole from the start
		return p
	}
}

func (p *point) Update(o *model.Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = o
	engine.Signal(p.wake)
}

func (p *point) current() *model.Object {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

func (p *point) Run(ctx context.Context) {
	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		if o := p.current(); o != p.applied {
			p.configure(o)
		}
		p.attach()
		p.dispatch(ctx, requests)
		timer.Reset(time.Until(p.nextDue()))
		select {
		case a := <-p.results:
			p.finish(a)
			p.finishOthers()
		case <-p.wake:
		case <-timer.C:
		case <-ctx.Done():
		}
	}

	p.setWindows(0)
	defer time.AfterFunc(drainTime, abort).Stop()
	for p.inFlight > 0 {
		p.finish(<-p.results)
	}
	close(p.attempts)
	p.group.Wait()
	for _, b := range p.bindings {
		b.close()
	}
	for _, c := range p.consumers {
		c.retire()
	}
}

// configure moves to a new version of the object. It keeps the bindings and consumers that have not changed.
func (p *point) configure(o *model.Object) {
	spec := o.Spec.(*model.DeliveryPoint)
	var bindings []*binding
	var consumers []*consumer
	if spec.Enabled {
		for i, wanted := range spec.Consumers {
			c := newConsumer(o, i, p.guard)
			if i := slices.IndexFunc(p.consumers, func(c *consumer) bool { return c.spec.Name == wanted.Name }); i >= 0 {
				c = p.consumers[i].succeededBy(c)
			}
			consumers = append(consumers, c)
		}
	}
	// With nowhere to send, it must not keep an exclusive queue from its other consumers.
	if slices.ContainsFunc(consumers, func(c *consumer) bool { return len(c.connections) > 0 }) {
		for _, wanted := range spec.Bindings {
			b := &binding{obstacle: "starting"}
			if i := slices.IndexFunc(p.bindings, func(b *binding) bool { return b.spec.Queue == wanted.Queue }); i >= 0 {
				b = p.bindings[i]
			}
			bindings = append(bindings, b)
		}
	}
	for _, b := range p.bindings {
		if !slices.Contains(bindings, b) {
			b.setWindow(0)
			p.retired = append(p.retired, b)
		}
	}
	for _, c := range p.consumers {
		if !slices.Contains(consumers, c) {
			c.retire()
		}
	}
	p.closeRetired()

	p.mu.Lock()
	defer p.mu.Unlock()
	for i, b := range bindings {
		b.spec, b.route, b.retryAt, b.restUntil = spec.Bindings[i], newRoute(spec.Bindings[i]), time.Time{}, time.Time{}
	}
	for _, c := range consumers {
		// How an earlier version fared says nothing of this one.
		c.record.failing = c.record.failing && slices.Contains(p.consumers, c)
	}
	p.applied, p.bindings, p.consumers = o, bindings, consumers
}

func (p *point) closeRetired() {
	p.retired = slices.DeleteFunc(p.retired, func(b *binding) bool {
		if b.inFlight == 0 {
			b.close()
		}
		return b.inFlight == 0
	})
}

// attach gives a flow to each binding that has none, or has lost it.
func (p *point) attach() {
	for _, b := range p.bindings {
		attempted, err := b.attach(p.client, engine.FlowOptions{Way: string(model.KindDeliveryPoint), Name: p.applied.Name(), Wake: p.wake})
		var obstacle string
		if b.flow != nil {
			obstacle = b.flow.Obstacle()
		}
		p.mu.Lock()
		if b.obstacle = obstacle; attempted {
			b.record.setError(err)
		}
		p.mu.Unlock()
	}
}

// nextDue is when a resting connection or a detached binding next needs attention.
func (p *point) nextDue() time.Time {
	now := time.Now()
	due := now.Add(time.Hour)
	for _, b := range p.bindings {
		if b.flow == nil && b.retryAt.Before(due) {
			due = b.retryAt
		}
		if !b.restUntil.IsZero() && b.restUntil.Before(due) {
			due = b.restUntil
		}
	}
	for _, c := range p.consumers {
		for _, conn := range c.connections {
			if !conn.restUntil.IsZero() && conn.restUntil.Before(due) {
				due = conn.restUntil
			}
		}
	}
	return due
}
