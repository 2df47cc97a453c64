// Package mqtt serves MQTT 3.1.1 and 5 clients, over TCP, TLS and WebSocket.
//
// A connection has two goroutines. The one that reads never waits for a commit, so many publications are in flight at
// once. The one that writes sends their acknowledgements and the client's messages. A delayed will has one too.
// [Server.Close] ends them all.
package mqtt

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
)

// A Server holds the MQTT connections of a broker.
type Server struct {
	engine *engine.Engine
	logger *slog.Logger
	ctx    context.Context // ends when the server is closed
	cancel context.CancelCauseFunc
	group  sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	clients map[clientKey]*conn
}

type clientKey struct{ vpn, id string }

// New returns a server with no connections.
func New(e *engine.Engine, logger *slog.Logger) *Server {
	s := &Server{engine: e, logger: logger, clients: map[clientKey]*conn{}}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// A transport is how a client is connected.
type transport struct {
	net.Conn
	socket *ports.Conn
	// vpn and fromPage are what a WebSocket's request said.
	vpn      string
	fromPage bool
}

// Serve takes over a connection, and returns at once.
func (s *Server) Serve(c *ports.Conn) { s.start(transport{Conn: c, socket: c}) }

// Upgrade takes over a request for a WebSocket.
func (s *Server) Upgrade(w http.ResponseWriter, r *http.Request, c *ports.Conn) {
	// A page of any origin may connect, since it must log in itself: nothing that the browser adds counts.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mqtt"}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	_ = c.SetDeadline(time.Time{}) // the HTTP server's
	s.start(transport{
		Conn: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket: c,
		vpn: r.Header.Get("Pontoon-Vpn"), fromPage: r.Header.Get("Origin") != "",
	})
}

func (s *Server) start(t transport) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		t.socket.Abort()
	} else {
		s.group.Go(newConn(s, t).serve)
	}
}

// claim makes a connection the only one with its client ID, once the one that had it has ended.
func (s *Server) claim(c *conn) error {
	for {
		s.mu.Lock()
		holder := cmp.Or(s.clients[c.key], c)
		s.clients[c.key] = holder
		s.mu.Unlock()
		switch {
		case holder == c:
			return nil
		case holder.client.Username() != c.client.Username():
			return engine.ErrSessionOwned
		}
		holder.end(errTakenOver)
		<-holder.released
	}
}

func (s *Server) release(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients[c.key] == c {
		delete(s.clients, c.key)
	}
	close(c.released)
}

// Close disconnects every client, publishes their wills, and waits for that.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.cancel(engine.ErrStopped)
	s.group.Wait()
}
