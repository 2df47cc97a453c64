package bridge

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
)

// loginTimeout is how long an inbound link may take to log in, and a bridge waits for the answer to its own.
const loginTimeout = 30 * time.Second

// Options are what bridges need to know of their broker.
type Options struct {
	Name   string
	Guard  outbound.Guard
	Logger *slog.Logger
	// Certificate returns the broker's own. It is nil without TLS.
	Certificate func() *tls.Certificate
}

// A Hub is what the bridges of a broker have in common: it takes the links that come in, and lends them out.
type Hub struct {
	options Options
	ctx     context.Context // ends when the hub is closed
	cancel  context.CancelCauseFunc
	group   sync.WaitGroup

	mu     sync.Mutex
	closed bool
	// guests has the sources of the inbound links by the VPN that they are logged in to, oldest first.
	guests map[string][]*source
	// bridges are told when their VPN gets a guest.
	bridges map[*bridge]struct{}
}

// NewHub returns a hub with no links.
func NewHub(options Options) *Hub {
	h := &Hub{options: options, guests: map[string][]*source{}, bridges: map[*bridge]struct{}{}}
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	return h
}

func (h *Hub) self(e *engine.Engine) helloBody { return helloBody{h.options.Name, e.BrokerID()} }

// Upgrade takes over a request for a link.
func (h *Hub) Upgrade(e *engine.Engine, w http.ResponseWriter, r *http.Request, c *ports.Conn) {
	offered := strings.FieldsFunc(strings.Join(r.Header.Values("Sec-Websocket-Protocol"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	if !slices.Contains(offered, subprotocol) {
		http.Error(w, "this broker speaks the link protocol "+subprotocol, http.StatusUpgradeRequired)
		return
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}})
	if err != nil {
		return // Accept has answered
	}
	_ = c.SetDeadline(time.Time{}) // the HTTP server's
	fromPage := r.Header.Get("Origin") != ""
	t := transport{
		ReadWriter: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), way: incoming, abort: c.Abort, tls: c.TLS(),
		credentials: func(vpn string) (engine.Credentials, error) { return c.Credentials(vpn, fromPage) },
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		c.Abort()
		return
	}
	h.group.Go(func() {
		l := h.newLink(h.ctx, e, t)
		if pause(l.ctx, loginTimeout, nil) && !l.known.Load() {
			l.end(fmt.Errorf("no login came within %s", loginTimeout))
		}
		l.group.Wait()
		_ = socket.CloseNow()
	})
}

// host offers the link of a source that has logged in to the bridges of its VPN, until the source ends.
func (h *Hub) host(s *source) {
	vpn := s.login.VPN
	h.mu.Lock()
	defer h.mu.Unlock()
	h.guests[vpn] = append(h.guests[vpn], s)
	for b := range h.bridges {
		if b.key.VPN() == vpn {
			engine.Signal(b.guestCame)
		}
	}
	context.AfterFunc(s.ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.guests[vpn] = slices.DeleteFunc(h.guests[vpn], func(other *source) bool { return other == s }); len(h.guests[vpn]) == 0 {
			delete(h.guests, vpn)
		}
	})
}

func (h *Hub) guestsOf(vpn string) []*source {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.guests[vpn]), func(s *source) bool { return s.ctx.Err() != nil })
}

// enrol has a bridge told of guests, until it calls leave.
func (h *Hub) enrol(b *bridge) (leave func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bridges[b] = struct{}{}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.bridges, b)
	}
}

// Close ends the inbound links, and waits for that. The others end with their bridges.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.cancel(engine.ErrStopped)
	h.group.Wait()
}
