package engine

import (
	"cmp"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// An audience is the clients that one message goes to.
type audience struct {
	listeners []listener // get it as a direct message
	sessions  []*Session // store it
	taps      []*Tap
	inbox     *Inbox
}

type listener struct {
	attachment *Attachment
	keepRetain bool
}

func (a *audience) empty() bool {
	return len(a.listeners)+len(a.sessions)+len(a.taps) == 0 && a.inbox == nil
}

// audience finds who gets a message: each session once, and one member of each shared subscription. The caller holds
// Engine.mu or is the commit loop.
func (v *vpn) audience(m *model.Message, from *Attachment) audience {
	var a audience
	if topic.Private(m.Topic) {
		if inbox, ok := v.inboxes.Load(m.Topic); ok {
			a.inbox = inbox.(*Inbox)
		}
	}
	var rivals []*Tap
	if a.taps, rivals = v.matchTaps(m); len(v.sessions)+len(rivals) == 0 {
		return a
	}
	stores := func(sub *subscription) bool {
		return sub.Guaranteed && m.Mode != model.Direct && sub.session.profile != nil && sub.session.profile.AllowGuaranteedReceive
	}
	var scratch [32]*subscription
	matched := slices.DeleteFunc(v.subscribers.Match(scratch[:0], m.Topic), func(sub *subscription) bool {
		s := sub.session
		return s.attachment == nil && !stores(sub) || sub.NoLocal && from != nil && from.session == s || !s.mayHave(m.Topic)
	})
	if tap := v.winningTap(rivals, matched); tap != nil {
		a.taps = append(a.taps, tap)
		return a
	}
	matched = v.choose(matched, m.DeliverToOne)

	// A session with several matching subscriptions gets the message once, at the best of their qualities.
	type share struct{ stores, keepRetain bool }
	var several map[*Session]share
	add := func(s *Session, share share) {
		if share.stores {
			a.sessions = append(a.sessions, s)
		} else {
			a.listeners = append(a.listeners, listener{s.attachment, share.keepRetain})
		}
	}
	for _, sub := range matched {
		if len(sub.session.subscriptions) == 1 || len(matched) == 1 {
			add(sub.session, share{stores(sub), sub.KeepRetain})
			continue
		}
		if several == nil {
			several = map[*Session]share{}
		}
		sofar := several[sub.session]
		several[sub.session] = share{sofar.stores || stores(sub), sofar.keepRetain || sub.KeepRetain}
	}
	for s, share := range several {
		add(s, share)
	}
	return a
}

// choose keeps one subscription of each shared group or, for deliver-to-one, one of all. It prefers a session that is
// connected, and then the subscription that has gone longest without.
func (v *vpn) choose(matched []*subscription, onlyOne bool) []*subscription {
	var chosen []*subscription
	matched = slices.DeleteFunc(matched, func(sub *subscription) bool {
		if !onlyOne && sub.filter.Share == "" {
			return false
		}
		i := slices.IndexFunc(chosen, func(rival *subscription) bool { return onlyOne || rival.Filter == sub.Filter })
		if i < 0 {
			chosen = append(chosen, sub)
		} else if here, there := sub.session.attachment != nil, chosen[i].session.attachment != nil; here && !there ||
			here == there && sub.served.Load() < chosen[i].served.Load() {
			chosen[i] = sub
		}
		return true
	})
	for _, sub := range chosen {
		sub.served.Store(v.served.Add(1))
	}
	return append(matched, chosen...)
}

// winningTap returns the bridge that gets a deliver-to-one message, or nil if it is a client's turn.
func (v *vpn) winningTap(rivals []*Tap, clients []*subscription) *Tap {
	if len(rivals) == 0 {
		return nil
	}
	best := slices.MinFunc(rivals, func(a, b *Tap) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.served.Load(), b.served.Load()))
	})
	if slices.ContainsFunc(clients, func(sub *subscription) bool {
		return sub.session.attachment != nil && (best.Priority > 1 || sub.served.Load() <= best.served.Load())
	}) {
		return nil
	}
	best.served.Store(v.served.Add(1))
	return best
}

// tell hands a message to those who get it as a direct one. It never waits.
func (a *audience) tell(m *model.Message) {
	size := m.Size()
	for _, l := range a.listeners {
		if !l.attachment.put(Direct{m, m.Retain && l.keepRetain}, size) {
			l.attachment.Discard("slow_subscriber")
		}
	}
	for _, t := range a.taps {
		if !t.put(Direct{Message: m}, size) {
			t.discard(ReasonSlowLink)
		}
	}
	if a.inbox != nil {
		select {
		case a.inbox.reply <- m:
		default: // the first reply is the answer
		}
	}
}
