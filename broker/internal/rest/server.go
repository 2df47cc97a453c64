// Package rest serves clients over HTTP: publishing and request/reply in the Solace REST messaging protocol, and pulling
// from queues under /_pontoon/v1.
package rest

import (
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
)

// reserved begins the paths that are not topics.
const reserved = "/_pontoon/"

// A Server is the handler of the REST ports. Its HTTP server must accept what [Adopt] returns, and use [ConnContext].
type Server struct {
	engine *engine.Engine
	// upgrade takes over a request for a WebSocket.
	upgrade func(http.ResponseWriter, *http.Request, *ports.Conn)
	pullers pullers

	stopping context.Context
	stop     context.CancelCauseFunc
}

// New returns a server that passes WebSocket requests to upgrade.
func New(e *engine.Engine, upgrade func(http.ResponseWriter, *http.Request, *ports.Conn)) *Server {
	s := &Server{engine: e, upgrade: upgrade, pullers: pullers{all: map[pullerKey]*puller{}, leases: map[string]lease{}}}
	s.stopping, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Interrupt ends the requests that wait for a message, now and from now on.
func (s *Server) Interrupt() { s.stop(engine.ErrStopped) }

// Close gives back the messages that are leased. No request may be in progress.
func (s *Server) Close() { s.pullers.close() }

// ServeHTTP uses no mux, which would redirect topics with empty levels.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connKey{}).(*conn)
	if r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		conn.leaveHTTP()
		conn.upgraded.Store(true)
		w.Header().Set("Connection", "close") // unless the upgrade succeeds
		s.upgrade(w, r, conn.Conn)
		return
	}
	pulling := strings.HasPrefix(r.URL.Path, reserved)
	if err := s.serve(w, r, conn, pulling); err != nil {
		writeError(w, err, pulling || strings.Contains(r.Header.Get("Accept"), "json"))
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, conn *conn, pulling bool) error {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return refuse(http.StatusMethodNotAllowed, "publish with POST /TOPIC/a/b or POST /QUEUE/name")
	}
	connection, err := conn.login(s.engine, r)
	if err != nil {
		return err
	}
	if pulling {
		return s.pull(w, r, connection)
	}
	return s.publish(w, r, conn, connection)
}

// waiting returns the context of a wait, which ends when the client leaves or loses its login, or the broker stops.
func (s *Server) waiting(r *http.Request, c *engine.Connection) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(r.Context())
	follow := func(other context.Context) func() bool {
		return context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	}
	first, second := follow(s.stopping), follow(c.Context())
	return ctx, func() {
		first()
		second()
		cancel(nil)
	}
}

type connKey struct{}

// ConnContext is for [http.Server].
func ConnContext(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}
