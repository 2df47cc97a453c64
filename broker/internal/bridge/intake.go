package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// budgetBytes is the most that waits for the commit loop. Past it the link is not read.
const budgetBytes = 16 << 20

type wanted = topic.Index[struct{}]

// An intake is the part of a pull that publishes what arrives into the bridge's own VPN. It belongs to the link's reader.
type intake struct {
	// Each kind has a client of its own, so that direct messages do not wait for the commits of the others.
	guaranteed, direct *engine.Client
	// source names the remote queue, by whichever address it is reached. A broker's ID is only its own claim, so the
	// bridge's name keeps its remotes from speaking for those of another.
	source string
	hop    string
	budget *semaphore.Weighted
	wanted atomic.Pointer[wanted]

	round uint64
	// routing ends when a message of the round is refused, so that none passes it.
	routing     context.Context
	stopRouting context.CancelFunc
}

func (p *pull) prepareIntake() {
	in, r, l := &p.intake, p.remote, p.link
	in.guaranteed, in.direct, in.budget = l.engine.Trusted(r.into), l.engine.Trusted(r.into), semaphore.NewWeighted(budgetBytes)
	in.source, in.hop = strings.Join([]string{r.bridge.Name, l.peer.BrokerID, r.VPN, r.Queue}, "\x00"), l.peer.hop(r.VPN)
	in.wanted.Store(&wanted{})
	in.routing, in.stopRouting = context.WithCancel(p.ctx)
}

func (p *pull) take(f frame) error {
	if f.kind == settled {
		ids, err := f.ids()
		if err == nil {
			_ = p.guaranteed.Forget(p.ctx, p.source, ids) // or else the next pull asks again
		}
		return err
	}
	b, size, err := f.batch()
	if err != nil {
		return err
	}
	for _, m := range b.messages {
		m.Path = append(m.Path, p.hop)
	}
	if f.kind == deliveries {
		p.takeGuaranteed(b, size)
		return nil
	}
	for _, m := range b.messages {
		p.takeDirect(m)
	}
	return nil
}

// submit publishes within the budget. Once the pull has ended, it does nothing.
func (p *pull) submit(ctx context.Context, client *engine.Client, publication engine.Publication, size int, done func(engine.Result)) {
	weight := int64(min(size, budgetBytes))
	if p.budget.Acquire(p.ctx, weight) == nil {
		client.Submit(ctx, publication, func(result engine.Result) {
			p.budget.Release(weight)
			done(result)
		})
	}
}

func (p *pull) takeGuaranteed(b batch, size int) {
	if b.round != p.round {
		p.stopRouting()
		p.round = b.round
		p.routing, p.stopRouting = context.WithCancel(p.ctx)
	}
	for _, m := range b.messages {
		if m.Mode == model.Direct {
			m.Mode = model.NonPersistent // it has been stored once, and must not be dropped now
		}
	}
	publication := engine.Publication{
		Messages: b.messages, Source: p.source, IDs: b.ids, Refused: p.stopRouting, RejectUnrouted: p.remote.bridge.Unrouted == model.UnroutedHold,
	}
	p.submit(p.routing, p.guaranteed, publication, size, func(result engine.Result) {
		if errors.Is(result.Err, context.Canceled) {
			return // it was behind one that was refused
		}
		p.bridge.forwarded.Add(int64(result.Accepted - result.Unrouted - result.Duplicates))
		p.bridge.duplicates.Add(int64(result.Duplicates))
		p.bridge.discards.AddMany("unrouted", result.Unrouted)
		if result.Err != nil && result.Accepted < len(b.messages) {
			result.Err = fmt.Errorf("a message on %q: %w", b.messages[result.Accepted].Topic, result.Err)
		}
		p.update(func() {
			p.stored += result.Accepted
			p.blocked, p.refused = result.Err, p.refused || result.Err != nil
		})
	})
}

func (p *pull) takeDirect(m *model.Message) {
	var scratch [4]struct{}
	if !topic.Bridgeable(m.Topic) || len(p.wanted.Load().Match(scratch[:0], m.Topic)) == 0 {
		p.bridge.discards.Add("unsubscribed")
		return
	}
	m.Mode = model.Direct
	p.submit(p.ctx, p.direct, engine.Publication{Messages: []*model.Message{m}}, m.Size(), func(result engine.Result) {
		switch {
		case result.Err != nil:
			p.bridge.discards.Add("refused")
		case result.Unrouted > 0:
			p.bridge.discards.Add("unrouted")
		default:
			p.bridge.forwardedDirect.Add(1)
		}
	})
}
