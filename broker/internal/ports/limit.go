package ports

import (
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// writeTimeout is how long a peer may leave the broker unable to write to it.
const writeTimeout = 2 * time.Minute

// A Limit is the most connections that some listeners may have together.
type Limit struct {
	max      int64
	open     atomic.Int64
	complain func()
}

// NewLimit returns a limit that names the listeners when it is reached.
func NewLimit(listeners string, limit int, logger *slog.Logger) *Limit {
	sometimes := &rate.Sometimes{Interval: time.Minute}
	return &Limit{max: int64(limit), complain: func() {
		sometimes.Do(func() { logger.Warn("connections are being refused", "listeners", listeners, "limit", limit) })
	}}
}

// Open counts the connections.
func (l *Limit) Open() int64 { return l.open.Load() }

// Accept returns the next connection for which there is room, and closes the others at once.
func (l *Limit) Accept(from net.Listener) (net.Conn, error) {
	for {
		conn, err := from.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Add(1) <= l.max {
			return &socket{TCPConn: conn.(*net.TCPConn), limit: l}, nil
		}
		l.open.Add(-1)
		_ = conn.Close()
		l.complain()
	}
}

// Listener returns a listener that accepts within the limit.
func (l *Limit) Listener(from net.Listener) net.Listener { return limited{from, l} }

type limited struct {
	net.Listener
	limit *Limit
}

func (l limited) Accept() (net.Conn, error) { return l.limit.Accept(l.Listener) }

// A socket counts against a limit until it is closed, and gives each write a deadline.
type socket struct {
	*net.TCPConn
	limit  *Limit
	closed atomic.Bool
}

func (s *socket) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(writeTimeout))
	return s.TCPConn.Write(p)
}

func (s *socket) Close() error {
	if !s.closed.Swap(true) {
		s.limit.open.Add(-1)
	}
	return s.TCPConn.Close()
}
