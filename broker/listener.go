package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = 2 * time.Minute
	idleTimeout    = 5 * time.Minute
	// closeTimeout is how long requests in flight get to finish when the broker stops.
	closeTimeout = 10 * time.Second
)

// A listener is a bound port and, once serve is called, the HTTP server on it.
type listener struct {
	socket net.Listener
	server *http.Server
	served chan error

	mu    sync.Mutex
	fresh map[net.Conn]struct{} // connections that have not sent a request yet
}

func listen(name, address string) (*listener, error) {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s listener: %w", name, err)
	}
	return &listener{socket: socket, fresh: map[net.Conn]struct{}{}}, nil
}

func (l *listener) url() string { return "http://" + l.socket.Addr().String() }

func (l *listener) serve(handler http.Handler, logger *slog.Logger) {
	l.server = &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ConnState:         l.track,
	}
	l.served = make(chan error, 1)
	go func() { l.served <- l.server.Serve(l.socket) }()
	l.server.RegisterOnShutdown(l.closeFresh)
}

func (l *listener) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state == http.StateNew {
		l.fresh[conn] = struct{}{}
	} else {
		delete(l.fresh, conn)
	}
}

// closeFresh ends the connections that clients opened ahead of need, which Shutdown would wait five seconds for.
func (l *listener) closeFresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.fresh {
		_ = conn.Close()
	}
}

func (l *listener) close() error {
	if l.server == nil {
		return l.socket.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		_ = l.server.Close()
	}
	if err := <-l.served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
