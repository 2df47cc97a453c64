package rdp

import (
	"context"
	"runtime"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// dispatch starts a request for each pair of a free connection and a message, taking consumers and bindings in turn.
func (p *point) dispatch(ctx, requests context.Context) {
	now := time.Now()
	for _, b := range p.bindings {
		if !now.Before(b.restUntil) {
			b.restUntil = time.Time{}
		}
	}
	free := p.room(now)
	p.setWindows(free)
	for share := max(1, free/max(1, len(p.bindings))); free > 0; {
		b, taken := p.take(min(share, free))
		if len(taken) == 0 {
			break
		}
		// The messages may have been published after a change that this goroutine has not seen.
		if ctx.Err() != nil || p.current() != p.applied {
			for _, d := range taken {
				b.flow.Release(d.ID)
			}
			return
		}
		for _, d := range taken {
			p.start(requests, &attempt{binding: b, flow: b.flow, route: b.route, replies: p.client, delivery: d, connection: p.claimConnection(now)})
		}
		free -= len(taken)
	}
	p.setWindows(free)
}

func (p *point) start(requests context.Context, a *attempt) {
	if p.connections() == 1 {
		p.ordered = a
	}
	a.binding.inFlight++
	p.inFlight++
	if p.senders >= p.inFlight {
		p.attempts <- a
		return
	}
	// Senders are kept, since a new goroutine has to grow its stack to the depth of a request.
	p.senders++
	p.group.Go(func() {
		for ; a != nil; a = <-p.attempts {
			a.send(requests)
			p.results <- a
		}
	})
}

func (p *point) connections() (total int) {
	for _, c := range p.consumers {
		total += len(c.connections)
	}
	return total
}

// room is how many requests can start now. A single connection waits for the one that a change has replaced it for, and
// so keeps the order across the change too.
func (p *point) room(now time.Time) (free int) {
	for _, c := range p.consumers {
		for _, conn := range c.connections {
			if conn.free(now) {
				free++
			}
		}
	}
	if p.ordered != nil && p.connections() == 1 {
		return 0
	}
	return free
}

// setWindows lets each flow hold only what could be sent now, so that a queue's other consumers get the rest.
func (p *point) setWindows(free int) {
	for _, b := range p.bindings {
		if b.restUntil.IsZero() {
			b.setWindow(b.inFlight + free)
		} else {
			b.setWindow(0)
		}
	}
}

// take returns up to limit messages of the next binding that has any.
func (p *point) take(limit int) (*binding, []engine.Delivery) {
	for range p.bindings {
		b := p.bindings[p.nextBinding%len(p.bindings)]
		p.nextBinding++
		if b.flow == nil {
			continue
		}
		if taken, _ := b.flow.Take(limit); len(taken) > 0 { // attach notices a closed flow
			return b, taken
		}
	}
	return nil, nil
}

// claimConnection takes the next free connection of the next consumer that has one. There is room, so one has.
func (p *point) claimConnection(now time.Time) *connection {
	for {
		c := p.consumers[p.nextConsumer%len(p.consumers)]
		p.nextConsumer++
		if conn := c.claim(now); conn != nil {
			return conn
		}
	}
}

// finishOthers takes the results that are ready too, so that one look at the queues serves all of their connections.
func (p *point) finishOthers() {
	for runtime.Gosched(); ; {
		select {
		case a := <-p.results:
			p.finish(a)
		default:
			return
		}
	}
}

func (p *point) finish(a *attempt) {
	a.settle()
	c := a.connection.consumer
	a.connection.release(a.rest)
	if a.retryAfter > 0 && a.rest > 0 {
		c.pause(a.retryAfter)
	}
	a.binding.inFlight--
	p.inFlight--
	if p.ordered == a {
		p.ordered = nil
	}
	if a.verdict != undelivered && a.rest > 0 && a.delivery.Count > len(p.consumers) && len(p.bindings) > 1 {
		// Longer than the connection, so that even a single one has time for the other bindings.
		a.binding.restUntil = time.Now().Add(2 * a.rest)
	}
	p.closeRetired()
	if a.verdict != accepted && time.Since(p.complained) >= time.Minute {
		p.complained = time.Now()
		p.logger.Warn("a webhook request failed", "delivery_point", p.applied.ID, "consumer", c.spec.Name, "error", a.err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	a.binding.record.count(a)
	if c.record.count(a); !c.retired {
		c.record.failing = a.rest > 0
	}
}
