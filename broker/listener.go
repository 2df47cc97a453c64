package broker

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxAdminConnections = 1024
	maxHeaderBytes      = 64 << 10
	headerTimeout       = 10 * time.Second
	bodyTimeout         = 2 * time.Minute
	idleTimeout         = 5 * time.Minute
	// closeTimeout is how long requests in flight get to finish when the broker stops.
	closeTimeout = 10 * time.Second
)

// An httpServer serves a listener until it is closed.
type httpServer struct {
	server *http.Server
	served chan error

	mu    sync.Mutex
	fresh map[net.Conn]struct{} // connections that have not sent a request yet
}

// serveHTTP gives a server the broker's limits, and starts it.
func serveHTTP(server *http.Server, listener net.Listener, logger *slog.Logger) *httpServer {
	s := &httpServer{server: server, served: make(chan error, 1), fresh: map[net.Conn]struct{}{}}
	server.MaxHeaderBytes = maxHeaderBytes
	server.ReadHeaderTimeout, server.ReadTimeout, server.IdleTimeout = headerTimeout, bodyTimeout, idleTimeout
	server.ErrorLog = log.New(serverLog{logger}, "", 0)
	server.ConnState = s.track
	server.RegisterOnShutdown(s.closeFresh)
	go func() { s.served <- server.Serve(listener) }()
	return s
}

// A serverLog keeps the failed handshakes of probes and scanners out of the warnings.
type serverLog struct{ *slog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.Contains(text, "TLS handshake error") {
		l.Debug("a TLS handshake failed", "error", text)
	} else {
		l.Warn("an HTTP server failed", "error", text)
	}
	return len(line), nil
}

func (s *httpServer) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == http.StateNew {
		s.fresh[conn] = struct{}{}
	} else {
		delete(s.fresh, conn)
	}
}

// closeFresh ends the connections that clients opened ahead of need, which Shutdown would wait five seconds for.
func (s *httpServer) closeFresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.fresh {
		_ = conn.Close()
	}
}

func (s *httpServer) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close()
	}
	if err := <-s.served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A funnel is a listener whose connections are accepted elsewhere, on any number of ports.
type funnel struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newFunnel() *funnel { return &funnel{conns: make(chan net.Conn), closed: make(chan struct{})} }

func (f *funnel) add(conn net.Conn) {
	select {
	case f.conns <- conn:
	case <-f.closed:
		_ = conn.Close()
	}
}

func (f *funnel) Accept() (net.Conn, error) {
	select {
	case conn := <-f.conns:
		return conn, nil
	case <-f.closed:
		return nil, net.ErrClosed
	}
}

func (f *funnel) Close() error {
	f.once.Do(func() { close(f.closed) })
	return nil
}

func (f *funnel) Addr() net.Addr { return &net.TCPAddr{} }
