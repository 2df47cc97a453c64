package bridge

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const (
	heartbeatInterval = time.Second
	// silenceLimit is how long an end waits for a byte. If only one direction stalls, the other end waits as long again
	// after this one has given up, so both know within twice the limit.
	silenceLimit = 5 * time.Second
	// readBytes is the most that one read waits for, and so with silenceLimit sets the slowest link that works.
	readBytes = 16 << 10
)

var (
	errSilent = fmt.Errorf("the link is stalled: nothing has come over it for %s", silenceLimit)
	errClosed = errors.New("the connection was closed")
)

// A way is how a link came to be, as a status names it.
type way string

const (
	internal way = "internal"
	outgoing way = "outbound"
	incoming way = "inbound"
)

// A transport is a stream of bytes to another broker, or to this one.
type transport struct {
	io.ReadWriter
	way way
	// abort ends it without waiting for anything.
	abort func()
	// tls is nil for plain text.
	tls *tls.ConnectionState
	// credentials returns what the transport itself says of a login to a VPN.
	credentials func(vpn string) (engine.Credentials, error)
}

// A link is one end of a connection. It carries at most one pull in each direction.
type link struct {
	transport
	hub    *Hub
	engine *engine.Engine

	// ctx ends with the link, and its cause is the reason.
	ctx   context.Context
	end   context.CancelCauseFunc
	group sync.WaitGroup

	greeted chan struct{} // closed when peer is set
	peer    helloBody
	// known tells that the other end was dialled, or has logged in.
	known   atomic.Bool
	sources chan *source

	writeMu sync.Mutex
	out     []byte

	mu     sync.Mutex
	pulls  uint32 // the number of the last
	pull   *pull
	source *source
}

// newLink starts a link, which ends with ctx. The caller must close it.
func (h *Hub) newLink(ctx context.Context, e *engine.Engine, t transport) *link {
	l := &link{transport: t, hub: h, engine: e, greeted: make(chan struct{}), sources: make(chan *source, 1)}
	l.ctx, l.end = context.WithCancelCause(ctx)
	l.known.Store(t.way != incoming)
	l.out = jsonFrame(hello, 0, h.self(e)).append(nil) // goes with the first frame that is sent
	context.AfterFunc(l.ctx, t.abort)
	l.group.Go(func() { l.end(l.read()) })
	l.group.Go(l.beat)
	l.group.Go(l.serve)
	return l
}

func (l *link) close() {
	l.end(errClosed)
	l.group.Wait()
}

// send waits until the transport has taken a frame. It ends the link if that fails.
func (l *link) send(f frame) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.out = f.append(l.out)
	if _, err := l.Write(l.out); err != nil {
		l.end(errClosed)
	}
	if l.out = l.out[:0]; cap(l.out) > 4*batchBytes {
		l.out = nil
	}
}

func (l *link) beat() {
	for l.send(frame{kind: heartbeat}); pause(l.ctx, heartbeatInterval, nil); {
		l.send(frame{kind: heartbeat})
	}
}

// pause waits for a time or a signal, and reports whether ctx still lasts.
func pause(ctx context.Context, d time.Duration, signal <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// serve runs the other end's pulls, one after another.
func (l *link) serve() {
	for {
		select {
		case s := <-l.sources:
			s.run()
		case <-l.ctx.Done():
			return
		}
	}
}

// A watchedReader calls its timer if a read takes too long. The time between reads is not the other end's fault.
type watchedReader struct {
	io.Reader
	timer *time.Timer
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.timer.Reset(silenceLimit)
	defer r.timer.Stop()
	n, err := r.Reader.Read(p[:min(len(p), readBytes)])
	if err != nil {
		err = errClosed
	}
	return n, err
}

// read hands each frame to whom it is for. Neither of those writes to the link from here, so it cannot deadlock.
func (l *link) read() error {
	r := bufio.NewReader(watchedReader{l.transport, time.AfterFunc(silenceLimit, func() { l.end(errSilent) })})
	f, err := readFrame(r, l.frameLimit)
	if err == nil {
		err = l.greet(f)
	}
	for err == nil {
		if f, err = readFrame(r, l.frameLimit); err == nil {
			err = l.dispatch(f)
		}
	}
	return err
}

func (l *link) frameLimit() int {
	if l.known.Load() {
		return maxFrameBytes
	}
	return strangerBytes
}

func (l *link) greet(f frame) error {
	peer, err := decodeJSON[helloBody](f)
	if err != nil || f.kind != hello || peer.BrokerID == "" || model.CheckBrokerName(peer.Broker) != nil || model.CheckBrokerName(peer.BrokerID) != nil {
		return f.malformed()
	}
	l.peer = *peer
	close(l.greeted)
	return nil
}

// dispatch skips a frame that is for an earlier pull, or of a kind that this version does not know.
func (l *link) dispatch(f frame) error {
	l.mu.Lock()
	p, s := l.pull, l.source
	l.mu.Unlock()
	switch {
	case f.kind == login:
		return l.replaceSource(s, f)
	case f.kind > login && f.kind < accepted && s != nil && s.number == f.pull:
		return s.handle(f)
	case f.kind >= accepted && p != nil && p.number == f.pull:
		return p.handle(f)
	}
	return nil
}

func (l *link) replaceSource(old *source, f frame) error {
	body, err := decodeJSON[loginBody](f)
	// Only the end that was dialled may log in again: a link that comes in lasts as long as its one login.
	if err != nil || model.CheckBrokerName(body.Into) != nil || old != nil && l.way != outgoing {
		return f.malformed()
	}
	if old != nil {
		old.end(errClosed)
	}
	s := newSource(l, f.pull, body)
	l.mu.Lock()
	l.source = s
	l.mu.Unlock()
	select {
	case <-l.sources: // the old one had not started
	default:
	}
	l.sources <- s
	return nil
}

// serving reports whether the other end is logged in.
func (l *link) serving() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.source != nil && l.source.admitted.Load() && l.source.ctx.Err() == nil
}
