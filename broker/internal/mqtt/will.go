package mqtt

import (
	"context"
	"maps"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A will is the message that is published for a client that goes without saying so.
type will struct {
	client   *engine.Client
	message  *model.Message
	lifetime time.Duration // counts from its publication
	delay    time.Duration
}

type delayedWill struct {
	*will
	timer *time.Timer
}

func (s *Server) publishWill(w *will) {
	if w.lifetime > 0 {
		w.message.Expires = time.Now().Add(w.lifetime).UnixMilli()
	}
	if err := w.client.Publish(context.Background(), w.message); err != nil {
		s.logger.Warn("a will was refused", "vpn", w.client.VPN(), "topic", w.message.Topic, "error", err)
	}
}

// bequeath publishes a will when its delay is over or the session ends, whichever is first.
func (s *Server) bequeath(key clientKey, w *will, sessionExpiry time.Duration) {
	delay := min(w.delay, sessionExpiry)
	if delay == 0 {
		s.publishWill(w)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d := &delayedWill{will: w}
	d.timer = time.AfterFunc(delay, func() {
		s.spawn(func() {
			if s.takeWill(key, d) != nil {
				s.publishWill(w)
			}
		})
	})
	s.wills[key] = d
}

// takeWill removes and returns the delayed will of a client ID, if it is the one expected or none is.
func (s *Server) takeWill(key clientKey, expected *delayedWill) *delayedWill {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.wills[key]
	if d == nil || expected != nil && d != expected {
		return nil
	}
	delete(s.wills, key)
	d.timer.Stop()
	return d
}

// endDelay publishes a client ID's delayed will now, or never.
func (s *Server) endDelay(key clientKey, publish bool) {
	if d := s.takeWill(key, nil); d != nil && publish {
		s.publishWill(d.will)
	}
}

func (s *Server) pendingWills() map[clientKey]*delayedWill {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.wills)
}
