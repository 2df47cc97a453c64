package rest

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// A holder is who may settle a lease: its username, on its queue.
type holder struct{ vpn, username, queue string }

type pullerKey struct {
	holder
	consumer string
}

// A puller is one consumer of a queue. It is attached while it has a request waiting or a message leased.
type puller struct {
	key  pullerKey
	flow *engine.Flow
	turn chan struct{} // held by the one request that may take from the flow

	// These are guarded by pullers.mu.
	requests, leased int
}

// A batch is the messages of one receive, which share a timer.
type batch struct {
	puller *puller
	timer  *time.Timer
	left   int
}

type lease struct {
	batch *batch
	id    engine.DeliveryID
}

// pullers holds the leases of all consumers that pull. Its lock comes before the engine's.
type pullers struct {
	mu     sync.Mutex
	all    map[pullerKey]*puller
	leases map[string]lease // by receipt
}

func (ps *pullers) enter(client *engine.Client, key pullerKey) (*puller, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.all[key]
	if p == nil || p.flow.Err() != nil {
		flow, err := client.Consume(key.queue, engine.FlowOptions{Way: "rest"})
		if err != nil {
			return nil, err
		}
		p = &puller{key: key, flow: flow, turn: make(chan struct{}, 1)}
		ps.all[key] = p
	}
	p.requests++
	return p, nil
}

// retire detaches a puller that has nothing left to do. It needs ps.mu.
func (ps *pullers) retire(p *puller) {
	if p.requests+p.leased == 0 {
		if p.flow.Close(); ps.all[p.key] == p {
			delete(ps.all, p.key)
		}
	}
}

// receive leases the messages that are ready, and waits for some if there are none.
func (ps *pullers) receive(ctx context.Context, client *engine.Client, key pullerKey, r receiveRequest) ([]leasedMessage, error) {
	p, err := ps.enter(client, key)
	if err != nil {
		return nil, err
	}
	deliveries, err := p.take(ctx, r.Max, r.Wait.Value())

	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.requests--
	defer ps.retire(p)
	if len(deliveries) == 0 {
		return nil, err
	}
	b, prefix := &batch{puller: p, left: len(deliveries)}, rand.Text()
	messages, receipts := make([]leasedMessage, len(deliveries)), make([]string, len(deliveries))
	for i, d := range deliveries {
		receipts[i] = fmt.Sprint(prefix, "-", i)
		messages[i] = leasedMessage{receipts[i], d.Queued(d.ID.String(), d.Count)}
		ps.leases[receipts[i]] = lease{b, d.ID}
	}
	p.leased += len(deliveries)
	b.timer = time.AfterFunc(r.Lease.Value(), func() {
		ps.settle(key.holder, receipts, func(f *engine.Flow, ids []engine.DeliveryID) { f.Nack("the lease ran out", ids...) })
	})
	return messages, nil
}

// turnTime is the least that a request waits for its turn, so that two that do not wait for messages both get one.
const turnTime = 100 * time.Millisecond

// take returns nothing, and no error, if no message comes in time.
func (p *puller) take(ctx context.Context, limit int, wait time.Duration) ([]engine.Delivery, error) {
	deadline := time.Now().Add(wait)
	select {
	case p.turn <- struct{}{}:
	case <-time.After(max(wait, turnTime)):
		return nil, nil
	case <-ctx.Done():
		return nil, nil
	}
	defer func() { <-p.turn }()
	p.flow.Grant(limit)
	defer p.flow.SetWindow(0)
	if deliveries, err := p.flow.Take(limit); len(deliveries) > 0 || err != nil {
		return deliveries, err
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	deliveries, err := p.flow.Receive(ctx, limit)
	if ctx.Err() != nil {
		err = nil
	}
	return deliveries, err
}

// settle ends leases with an outcome, and returns the receipts that had none.
func (ps *pullers) settle(h holder, receipts []string, outcome func(*engine.Flow, []engine.DeliveryID)) (expired []string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ids := map[*puller][]engine.DeliveryID{}
	for _, receipt := range receipts {
		l, ok := ps.leases[receipt]
		if !ok || l.batch.puller.key.holder != h {
			expired = append(expired, receipt)
			continue
		}
		p := l.batch.puller
		if p.flow.Err() != nil {
			expired = append(expired, receipt)
		}
		delete(ps.leases, receipt)
		if l.batch.left--; l.batch.left == 0 {
			l.batch.timer.Stop()
		}
		ids[p] = append(ids[p], l.id)
	}
	for p, ids := range ids {
		outcome(p.flow, ids)
		p.leased -= len(ids)
		ps.retire(p)
	}
	return expired
}

// close ends every lease. The consumers did nothing wrong, so it uses up no redeliveries.
func (ps *pullers) close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, l := range ps.leases {
		l.batch.timer.Stop()
	}
	for _, p := range ps.all {
		p.flow.Abandon()
	}
	clear(ps.leases)
	clear(ps.all)
}
