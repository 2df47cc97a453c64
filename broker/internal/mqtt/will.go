package mqtt

import (
	"context"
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

func (s *Server) publishWill(w *will) {
	if w.lifetime > 0 {
		w.message.Expires = time.Now().Add(w.lifetime).UnixMilli()
	}
	if err := w.client.Publish(context.Background(), w.message); err != nil {
		s.logger.Warn("a will was refused", "vpn", w.client.VPN(), "topic", w.message.Topic, "error", err)
	}
}

// bequeath publishes a will when its delay is over, its session ends or the server closes, unless the session is
// resumed first. It is called from a goroutine of the server's group.
func (s *Server) bequeath(w *will, fate <-chan bool) {
	if w.delay == 0 {
		s.publishWill(w)
		return
	}
	s.group.Go(func() {
		select {
		case ended := <-fate:
			if !ended {
				return
			}
		case <-time.After(w.delay):
		case <-s.ctx.Done():
		}
		s.publishWill(w)
	})
}
