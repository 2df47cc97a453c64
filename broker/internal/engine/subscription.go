package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

const maxSubscriptions = 10000 // of a session

// A Subscription is what a session asks for.
type Subscription = store.Subscription

type subscription struct {
	Subscription
	session *Session
	filter  topic.Filter
	// served is the VPN's count when this one was last chosen among several, so that the longest unserved is next.
	served atomic.Uint64
}

// A FilterError tells that a subscription's filter is malformed.
type FilterError struct{ error }

// A Grant is the answer to one subscription.
type Grant struct {
	Err error
	// Guaranteed is false if that was not asked for, or the profile does not allow it.
	Guaranteed bool
	Existed    bool
	// Replay is for fetching the retained messages that it starts with. It is nil for a kind that has none.
	Replay *Replay
}

// Subscribe adds subscriptions, or replaces those with the same filters, and returns when they are live and on disk.
func (a *Attachment) Subscribe(wanted []Subscription) ([]Grant, error) {
	s, grants := a.session, make([]Grant, len(wanted))
	return grants, a.edit(func() {
		for i, w := range wanted {
			w.Guaranteed = w.Guaranteed && s.profile.AllowGuaranteedReceive
			sub, err := s.parse(w)
			_, existed := s.subscriptions[w.Filter]
			var replay *Replay
			switch {
			case err != nil:
			case !sub.permitted(s.profile):
				err = ErrSubscribeDenied
			case !existed && len(s.subscriptions) >= maxSubscriptions:
				err = fmt.Errorf("%w: the session has %d subscriptions", ErrLimit, maxSubscriptions)
			default:
				if s.subscribe(sub); sub.Queue == "" && sub.filter.Share == "" {
					replay = &Replay{s, sub.filter, s.vpn.retained.changes}
				}
			}
			grants[i] = Grant{Err: err, Guaranteed: w.Guaranteed, Existed: existed, Replay: replay}
		}
	})
}

// Unsubscribe removes subscriptions, and reports of each whether it existed.
func (a *Attachment) Unsubscribe(filters []string) ([]bool, error) {
	existed := make([]bool, len(filters))
	return existed, a.edit(func() {
		for i, filter := range filters {
			existed[i] = a.session.unsubscribe(filter)
		}
	})
}

// edit changes the session and saves it, unless the connection has lost it.
func (a *Attachment) edit(work func()) error {
	return a.session.engine.edit(func() error {
		if a.session.attachment != a {
			return ErrSessionEnded
		}
		if err := a.connection.client.check(); err != nil {
			return err
		}
		work()
		a.session.save()
		return nil
	})
}

// Queues returns the subscriptions that consume durable queues.
func (a *Attachment) Queues() []Subscription {
	a.session.engine.mu.RLock()
	defer a.session.engine.mu.RUnlock()
	var queues []Subscription
	for _, sub := range a.session.subscriptions {
		if sub.Queue != "" {
			queues = append(queues, sub.Subscription)
		}
	}
	return queues
}

// Screen says how to pass on a message that was stored for the session: whether its owner may still have it, and
// whether to show the retain flag.
func (a *Attachment) Screen(m *model.Message) (allowed, retain bool) {
	s := a.session
	s.engine.mu.RLock()
	defer s.engine.mu.RUnlock()
	if m.Retain {
		for _, sub := range s.subscriptions {
			retain = retain || sub.KeepRetain && sub.Queue == "" && sub.filter.Matches(m.Topic)
		}
	}
	return s.profile != nil && s.profile.AllowGuaranteedReceive && s.mayHave(m.Topic), retain
}

func (s *Session) parse(stored Subscription) (*subscription, error) {
	sub := &subscription{Subscription: stored, session: s}
	if stored.Queue != "" {
		return sub, nil
	}
	var err error
	if sub.filter, err = topic.ParseMQTT(stored.Filter); err != nil {
		return nil, FilterError{fmt.Errorf("the filter %w", err)}
	}
	return sub, nil
}

func (s *Session) subscribe(sub *subscription) {
	s.unsubscribe(sub.Filter)
	if s.subscriptions[sub.Filter] = sub; sub.Queue == "" {
		s.vpn.subscribers.Add(sub.filter, sub)
	}
}

func (s *Session) unsubscribe(filter string) bool {
	sub, existed := s.subscriptions[filter]
	if delete(s.subscriptions, filter); existed && sub.Queue == "" {
		s.vpn.subscribers.Remove(sub.filter, sub)
	}
	return existed
}

// permitted reports whether a profile allows the subscription. A durable queue's flow is checked by itself.
func (sub *subscription) permitted(p *profile) bool {
	switch {
	case p == nil || sub.Guaranteed && !p.AllowGuaranteedReceive:
		return false
	case sub.Queue != "":
		return true
	case sub.filter.Private():
		// A wildcard in the text would make it differ from the inbox, which has none.
		return topic.Under(sub.filter.String(), sub.session.inbox)
	}
	return p.subscribe.covers(sub.filter)
}

// mayHave is checked for every message, so that a subscription from before a change of profile gets nothing forbidden.
func (s *Session) mayHave(name string) bool {
	if topic.Private(name) {
		return topic.Under(name, s.inbox)
	}
	return s.profile != nil && s.profile.subscribe.allows(name)
}

// reauthorise takes up the owner's new profile, and disconnects a client that has lost a subscription by it.
func (s *Session) reauthorise() {
	before := s.profile
	if s.profile = s.vpn.profileOf(s.owner); s.profile == before || s.attachment == nil {
		return
	}
	for _, sub := range s.subscriptions {
		if sub.permitted(before) && !sub.permitted(s.profile) {
			s.attachment.connection.end(ErrSubscribeDenied)
			return
		}
	}
}
