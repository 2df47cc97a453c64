package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const (
	maxSessions = 100000 // in a VPN
	// sessionUnacked is the most messages that a session's client may hold unacknowledged.
	sessionUnacked = 1024
)

// A Session is the subscriptions of a client ID, and the guaranteed messages that wait for it. It belongs to the
// username that created it. Only the commit loop changes it, holding Engine.mu.
type Session struct {
	engine *Engine
	vpn    *vpn
	id     string
	owner  string
	inbox  string
	queue  *queue

	profile       *profile // the owner's, or nil if there is none
	subscriptions map[string]*subscription
	received      map[uint16]struct{}
	expiry        time.Duration // how long it outlives its connection; it is stored unless that is 0
	stored        bool
	attachment    *Attachment // nil while it is not connected
	disconnected  time.Time
	ended         bool
	fate          chan bool // of the last attachment, until it is known
}

func (e *Engine) newSession(v *vpn, r store.SessionRecord) *Session {
	s := &Session{
		engine: e, vpn: v, id: r.ClientID, owner: r.Username, inbox: r.Inbox, profile: v.profileOf(r.Username),
		subscriptions: map[string]*subscription{}, received: map[uint16]struct{}{},
		queue: &queue{number: r.Queue, vpn: v, settlements: &e.settlements, ofSession: true, policy: policy{
			Queue: sessionQueueSpec, maxSpool: e.options.SessionMaxSpool, maxMessageSize: model.MaxPayloadBytes,
		}},
	}
	v.sessions[s.id] = s
	return s
}

var sessionQueueSpec = &model.Queue{AccessType: model.Exclusive, IngressEnabled: true, EgressEnabled: true, MaxUnacked: sessionUnacked}

func (s *Session) discard(reason string) {
	s.queue.discards.Add(reason)
	s.vpn.discards.Add(reason)
}

func (s *Session) expires() time.Time {
	if s.attachment != nil {
		return time.Time{}
	}
	return s.disconnected.Add(s.expiry)
}

func (s *Session) expired(now time.Time) bool { return s.attachment == nil && !now.Before(s.expires()) }

// end deletes the session with its messages, and disconnects its client.
func (s *Session) end() {
	if s.attachment != nil {
		s.attachment.connection.end(ErrSessionEnded)
	}
	for filter := range s.subscriptions {
		s.unsubscribe(filter)
	}
	s.vpn.discards.AddMany("session_ended", s.queue.count()+len(s.queue.staged))
	s.queue.destroy()
	s.attachment, s.ended = nil, true
	s.decide(true)
	delete(s.vpn.sessions, s.id)
	delete(s.engine.unsaved, s)
	if s.stored {
		s.engine.spool.deletions.DeleteSession(s.vpn.spec.Name, s.id)
		s.engine.mustStore = true
	}
}

func (s *Session) decide(ended bool) {
	if s.fate != nil {
		s.fate <- ended
		s.fate = nil
	}
}

// save has the open commit store the session as it will then be.
func (s *Session) save() {
	if !s.ended && (s.expiry > 0 || s.stored) {
		s.engine.unsaved[s], s.engine.mustStore = struct{}{}, true
	}
}

func saveSessions(batch *store.Batch, sessions map[*Session]struct{}) {
	for s := range sessions {
		r := store.SessionRecord{
			VPN: s.vpn.spec.Name, ClientID: s.id, Username: s.owner, Inbox: s.inbox, Queue: s.queue.number,
			Expiry: s.expiry, Disconnected: s.disconnected, Received: slices.Collect(maps.Keys(s.received)),
		}
		for _, sub := range s.subscriptions {
			r.Subscriptions = append(r.Subscriptions, sub.Subscription)
		}
		batch.PutSession(r)
		s.stored = true
	}
}

func (e *Engine) loadSessions(queues map[uint64]*queue) error {
	return store.ScanSessions(e.store, func(r store.SessionRecord) error {
		v := e.vpns[r.VPN]
		if v == nil {
			return fmt.Errorf("%w: a session's VPN %q is missing", store.ErrCorrupt, r.VPN)
		}
		s := e.newSession(v, r)
		s.stored, s.expiry, s.disconnected = true, min(r.Expiry, e.options.SessionExpiry), r.Disconnected
		if s.disconnected.IsZero() { // the broker stopped under it
			s.disconnected = time.Now()
			s.save()
		}
		for _, id := range r.Received {
			s.received[id] = struct{}{}
		}
		for _, stored := range r.Subscriptions {
			sub, err := s.parse(stored)
			if err != nil {
				return fmt.Errorf("%w: %w", store.ErrCorrupt, err)
			}
			s.subscribe(sub)
		}
		queues[r.Queue], e.lastQueue = s.queue, max(e.lastQueue, r.Queue)
		e.expectExpiry(s.expires())
		return nil
	})
}

func (e *Engine) expireSessions(v *vpn, now time.Time) {
	for _, s := range v.sessions {
		if s.expired(now) {
			s.end()
		} else if s.attachment == nil {
			e.expectExpiry(s.expires())
		}
	}
}

func (v *vpn) sessionMessages() (n int) {
	for _, s := range v.sessions {
		n += s.queue.count()
	}
	return n
}

// deleteClientData adds the deletion of the VPN's sessions, intakes and retained messages to the batch that deletes the VPN.
func (v *vpn) deleteClientData(batch *store.Batch) {
	for _, s := range v.sessions {
		batch.DeleteSession(v.spec.Name, s.id)
	}
	for source := range v.intakes {
		batch.PutIntake(v.spec.Name, source, nil)
	}
	for name := range v.retained.topics {
		batch.DeleteRetained(v.spec.Name, name)
	}
}

// Sessions lists the sessions of the VPNs in a scope.
func (e *Engine) Sessions(scope model.Scope) *model.Sessions {
	list := []model.Session{}
	e.mu.RLock()
	for name, v := range e.vpns {
		if scope.Covers(name) {
			for _, s := range v.sessions {
				list = append(list, s.describe())
			}
		}
	}
	e.mu.RUnlock()
	slices.SortFunc(list, func(a, b model.Session) int {
		return cmp.Or(cmp.Compare(a.VPN, b.VPN), cmp.Compare(a.ClientID, b.ClientID))
	})
	return &model.Sessions{Sessions: list}
}

func (s *Session) describe() model.Session {
	status := s.queue.status(model.Health{})
	return model.Session{
		VPN: s.vpn.spec.Name, ClientID: s.id, Username: s.owner, Connected: s.attachment != nil, Expires: s.expires().UTC().Truncate(time.Second),
		Subscriptions: append([]string{}, slices.Sorted(maps.Keys(s.subscriptions))...),
		Messages:      status.Messages, Bytes: status.Bytes, Discards: status.Discards,
	}
}

// DeleteSession deletes a session with its messages, and returns it as it was, or nil if there is none.
func (e *Engine) DeleteSession(vpn, clientID string) (deleted *model.Session, err error) {
	err = e.edit(func() error {
		if v := e.vpns[vpn]; v != nil && v.sessions[clientID] != nil {
			deleted = new(v.sessions[clientID].describe())
			v.sessions[clientID].end()
		}
		return nil
	})
	return deleted, err
}
