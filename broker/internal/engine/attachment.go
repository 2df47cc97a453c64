package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// SessionOptions say which session a connection wants.
type SessionOptions struct {
	ClientID string
	// Clean discards the session that exists.
	Clean bool
	// Expiry is how long the session is to outlive the connection. The broker's limit may shorten it.
	Expiry time.Duration
	// Wake is signalled when there are direct messages to take. It needs room for one value.
	Wake chan struct{}
}

// An Attachment is a connection's hold on a session.
type Attachment struct {
	// Resumed tells that the session existed.
	Resumed bool
	// Expiry is what the broker granted.
	Expiry time.Duration

	// Fate delivers, once, what became of the session after this attachment: true if it ended, false if it was resumed.
	Fate <-chan bool

	session    *Session
	connection *Connection
	mailbox
}

// Attach opens a session, once that is on disk. The caller has closed any earlier attachment with the client ID.
func (c *Connection) Attach(options SessionOptions) (*Attachment, error) {
	e, v := c.client.engine, c.vpn
	a := &Attachment{Expiry: min(options.Expiry, e.options.SessionExpiry), connection: c, mailbox: mailbox{wake: options.Wake}}
	err := e.edit(func() error {
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		s := v.sessions[options.ClientID]
		if s != nil && (s.expired(time.Now()) || s.owner != "" && v.users[s.owner] == nil) {
			s.end()
			s = nil
		}
		switch {
		case s != nil && s.owner != c.client.username:
			return ErrSessionOwned
		case s != nil && !options.Clean && s.attachment == nil:
			a.Resumed = true
		case s == nil && len(v.sessions) >= maxSessions:
			return fmt.Errorf("%w: the VPN has %d sessions", ErrLimit, maxSessions)
		default:
			if s != nil {
				s.end()
			}
			e.lastQueue++
			s = e.newSession(v, store.SessionRecord{ClientID: options.ClientID, Username: c.client.username, Inbox: v.newInboxTopic(), Queue: e.lastQueue})
		}
		s.decide(false)
		s.fate = make(chan bool, 1)
		a.Fate = s.fate
		a.session, s.attachment, s.disconnected, s.expiry = s, a, time.Time{}, a.Expiry
		s.save()
		return nil
	})
	if err != nil {
		if a.Resumed { // the store has refused it
			a.Close(a.Expiry)
		} else if a.session != nil {
			a.Close(0)
		}
		return nil, err
	}
	return a, nil
}

// Inbox returns the topic under which only this session may subscribe.
func (a *Attachment) Inbox() string { return a.session.inbox }

// Consume returns the flow of the session's guaranteed messages.
func (a *Attachment) Consume(options FlowOptions) (*Flow, error) {
	return a.connection.client.attach(a.session.queue, options)
}

// Discard counts a message that the session's client will not get.
func (a *Attachment) Discard(reason string) { a.session.discard(reason) }

// Release forgets the packet ID of a publication that was to be stored once, and calls done when that is on disk.
func (a *Attachment) Release(packetID uint16, done func(error)) {
	work := func() error {
		delete(a.session.received, packetID)
		a.session.save()
		return nil
	}
	if err := a.session.engine.loop.submit(context.Background(), edit{work, done}); err != nil {
		done(err)
	}
}

// Close lets go of the session, which then lasts for expiry, within the broker's limit. Its flow is closed first.
func (a *Attachment) Close(expiry time.Duration) {
	s := a.session
	_ = s.engine.edit(func() error { // if this is never stored, the next start does the same
		if s.attachment != a {
			return nil
		}
		s.attachment, s.disconnected, s.expiry = nil, time.Now(), min(expiry, s.engine.options.SessionExpiry)
		if s.expiry == 0 {
			s.end()
		} else {
			s.save()
			s.engine.expectExpiry(s.expires())
		}
		return nil
	})
}
