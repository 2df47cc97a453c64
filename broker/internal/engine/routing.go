package engine

import (
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

func (op *publishOperation) route(e *Engine, v *vpn, p *profile, m *model.Message) error {
	guaranteed := m.Mode != model.Direct
	switch {
	case !p.mayPublish(m.Topic):
		return ErrPublishDenied
	case guaranteed && !p.AllowGuaranteedSend:
		return ErrGuaranteedDenied
	case retains(m):
		if err := v.retained.checkRoom(m); err != nil {
			return err
		}
	}
	var scratch [16]string
	names := v.router.Route(scratch[:], m.Topic)
	name, addressed := topic.Queue(m.Topic)
	switch missing := v.queues[name] == nil; {
	case addressed && len(m.Path) > 0:
		// It has crossed a bridge from the queue that it was sent to. One of the same name here is only a guess.
		if subscribers := v.router.Subscribers(nil, m.Topic); len(subscribers) > 0 || missing {
			names = subscribers
		}
	case addressed && missing:
		return ErrNoQueue
	}
	size := m.Size()
	takers, err := v.takers(make([]*queue, 0, 16), names, m, size, op.Source != "")
	if err != nil {
		return err
	}
	a := v.audience(m, op.From)
	if len(names) == 0 && a.empty() && (!retains(m) || op.RejectUnrouted) {
		switch reject := guaranteed && (op.RejectUnrouted || p.RejectUnrouted); {
		case reject && addressed:
			return fmt.Errorf("%w, and there is no queue %q", ErrUnrouted, name)
		case reject:
			return ErrUnrouted
		}
		v.discards.Add("unrouted")
		op.result.Unrouted++
		return nil
	}
	for _, s := range a.sessions {
		if s.queue.accepts(len(m.Payload), size) {
			takers = append(takers, s.queue)
		} else {
			s.discard("session_full") // a client that has gone must not stop the publishers
		}
	}
	if len(takers) > 0 {
		e.spool.stage(m, size, takers)
	}
	if retains(m) {
		e.retain(v, m)
	}
	if guaranteed {
		a.taps = slices.DeleteFunc(a.taps, func(t *Tap) bool { return slices.Contains(takers, v.queues[t.Queue]) })
	}
	if len(a.listeners)+len(a.taps) > 0 || a.inbox != nil {
		op.tell = append(op.tell, announcement{a, m})
	}
	return nil
}

// takers appends those of the named queues that can take a message. It fails if one of the others rejects it, which
// is no discard if the message will be offered again.
func (v *vpn) takers(takers []*queue, names []string, m *model.Message, size int, comesAgain bool) ([]*queue, error) {
	type miss struct {
		queue  *queue
		reason string
	}
	var misses []miss
	for _, name := range names {
		q := v.queues[name]
		reason, err := q.refusal(len(m.Payload), size)
		if err != nil {
			err = fmt.Errorf("queue %q: %w", name, err)
		} else if v.maxSpool > 0 && v.used.Load()+int64(size*(len(takers)+1)) > v.maxSpool {
			reason, err = "vpn_full", fmt.Errorf("VPN %q: %w", v.spec.Name, ErrSpoolFull)
		}
		switch mode := q.policy.RejectOnDiscard; {
		case err == nil:
			takers = append(takers, q)
		case m.Mode == model.Direct, mode == model.RejectNever, mode == model.RejectWhenEnabled && !q.policy.IngressEnabled:
			misses = append(misses, miss{q, reason})
		case comesAgain:
			return nil, err
		default:
			q.discards.Add(reason)
			return nil, err
		}
	}
	for _, miss := range misses {
		miss.queue.discards.Add(miss.reason)
	}
	return takers, nil
}
