package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// Limits on the retained messages of a VPN.
const (
	maxRetained      = 100000
	maxRetainedBytes = 1 << 30
)

// A retainedSet indexes a VPN's retained messages, which are themselves only in the store.
type retainedSet struct {
	topics  map[string]retainedMessage
	bytes   int
	changes uint64 // counts the messages that have been retained
}

type retainedMessage struct {
	size    int
	expires int64
	change  uint64
}

// retains reports whether a message changes its topic's retained one. Private topics have none.
func retains(m *model.Message) bool { return m.Retain && !topic.Private(m.Topic) }

func (r *retainedSet) checkRoom(m *model.Message) error {
	old, exists := r.topics[m.Topic]
	if len(m.Payload) > 0 && (!exists && len(r.topics) >= maxRetained || r.bytes-old.size+m.Size() > maxRetainedBytes) {
		return fmt.Errorf("%w: the VPN has no room for another retained message", ErrLimit)
	}
	return nil
}

func (r *retainedSet) remove(name string) {
	r.bytes -= r.topics[name].size
	delete(r.topics, name)
}

func (r *retainedSet) matching(f topic.Filter) []string {
	if name, literal := f.Literal(); literal {
		if _, ok := r.topics[name]; ok {
			return []string{name}
		}
		return nil
	}
	var names []string
	for name := range r.topics {
		if f.Matches(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (e *Engine) indexRetained(v *vpn, m *model.Message) {
	if v.retained.topics == nil {
		v.retained.topics = map[string]retainedMessage{}
	}
	v.retained.changes++
	// The topic may share its memory with the payload.
	v.retained.topics[strings.Clone(m.Topic)] = retainedMessage{m.Size(), m.Expires, v.retained.changes}
	v.retained.bytes += m.Size()
	if m.Expires != 0 {
		e.expectExpiry(time.UnixMilli(m.Expires))
	}
}

// retain adds the replacement or removal of a topic's retained message to the open commit.
func (e *Engine) retain(v *vpn, m *model.Message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	old, existed := v.retained.topics[m.Topic]
	e.spool.undo = append(e.spool.undo, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if v.retained.remove(m.Topic); existed {
			v.retained.topics[strings.Clone(m.Topic)], v.retained.bytes = old, v.retained.bytes+old.size
		}
	})
	if v.retained.remove(m.Topic); len(m.Payload) == 0 {
		e.spool.retained.DeleteRetained(v.spec.Name, m.Topic)
		return
	}
	e.indexRetained(v, m)
	e.spool.retained.PutRetained(v.spec.Name, m)
	e.spool.bytes += m.Size()
}

func (e *Engine) loadRetained() error {
	return store.ScanRetained(e.store, func(vpn string, m *model.Message) error {
		if e.vpns[vpn] == nil {
			return fmt.Errorf("%w: a retained message's VPN %q is missing", store.ErrCorrupt, vpn)
		}
		e.indexRetained(e.vpns[vpn], m)
		return nil
	})
}

func (e *Engine) expireRetained(v *vpn, now time.Time) {
	for name, m := range v.retained.topics {
		if m.expires > now.UnixMilli() {
			e.expectExpiry(time.UnixMilli(m.expires))
		} else if m.expires != 0 {
			v.retained.remove(name)
			e.spool.deletions.DeleteRetained(v.spec.Name, name)
		}
	}
}

// A Replay fetches the retained messages of a new subscription, when its client is ready for them. One that has been
// replaced since is left out: its successor came to the subscription live.
type Replay struct {
	session *Session
	filter  topic.Filter
	change  uint64
}

// Topics returns the topics that have a retained message, sorted.
func (r *Replay) Topics() []string {
	r.session.engine.mu.RLock()
	defer r.session.engine.mu.RUnlock()
	return r.session.vpn.retained.matching(r.filter)
}

// Message returns a topic's retained message, or nil if there is none to send.
func (r *Replay) Message(name string) (*model.Message, error) {
	s := r.session
	s.engine.mu.RLock()
	vpn := s.vpn.spec.Name
	s.engine.mu.RUnlock()
	m, err := store.ReadRetained(s.engine.store, vpn, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case errors.Is(err, store.ErrCorrupt):
		s.engine.options.Logger.Error("a retained message is damaged, and is left out until it is replaced", "vpn", vpn, "topic", name)
		return nil, nil
	case err != nil:
		return nil, err
	}
	s.engine.mu.RLock()
	defer s.engine.mu.RUnlock()
	if now, ok := s.vpn.retained.topics[name]; !ok || now.change > r.change || !s.mayHave(name) || m.Expired() {
		return nil, nil
	}
	return m, nil
}
