package bridge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// lingerTime is how long an inbound link outlives its login, for the other end to read why that is over.
const lingerTime = 2 * time.Second

// A source serves one pull. It is the remote VPN's end of a bridge, and an ordinary client of that VPN.
type source struct {
	link   *link
	number uint32
	login  *loginBody

	// ctx ends with the pull, and its cause is the reason.
	ctx  context.Context
	end  context.CancelCauseFunc
	wake chan struct{}

	// username is set before admitted.
	username string
	admitted atomic.Bool

	mu       sync.Mutex
	requests requests

	// These belong to run. They are nil until the pull is opened, and the feed stays so without a queue.
	tap       *engine.Tap
	feed      *feed
	zip       bool
	direct    []engine.Direct
	buffer    []byte
	announced *condition
}

// requests are what the other end has asked since the source last looked.
type requests struct {
	open      *openBody
	subscribe *subscribeBody
	stored    int
	refused   bool
}

func newSource(l *link, number uint32, body *loginBody) *source {
	s := &source{link: l, number: number, login: body, wake: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancelCause(l.ctx)
	if l.way != outgoing {
		context.AfterFunc(s.ctx, func() {
			pause(l.ctx, lingerTime, nil)
			l.end(context.Cause(s.ctx))
		})
	}
	return s
}

// handle runs on the link's reader.
func (s *source) handle(f frame) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch f.kind {
	case open:
		s.requests.open, err = decodeJSON[openBody](f)
	case subscribe:
		s.requests.subscribe, err = decodeJSON[subscribeBody](f)
	case stored:
		var n int
		n, err = f.count()
		s.requests.stored += n
	case refused:
		s.requests.refused = true
	case logout:
		s.end(errClosed)
	default:
	}
	engine.Signal(s.wake)
	return err
}

func (s *source) run() {
	s.end(s.serve())
	s.link.send(jsonFrame(ended, s.number, endedBody{context.Cause(s.ctx).Error()}))
}

func (s *source) connect() (*engine.Connection, error) {
	if s.login.VPN == "" {
		return nil, engine.ErrLogin
	}
	credentials, err := s.link.credentials(s.login.VPN)
	if err != nil {
		return nil, err
	}
	credentials.Username, credentials.Password, credentials.Bridge = s.login.Username, s.login.Password, true
	client, err := s.link.engine.Login(s.ctx, credentials)
	if err != nil {
		return nil, err
	}
	return client.Connect()
}

func (s *source) serve() error {
	connection, err := s.connect()
	if err != nil {
		return err
	}
	defer connection.Close()
	defer context.AfterFunc(connection.Context(), func() { s.end(context.Cause(connection.Context())) })()
	defer s.release()

	s.username = connection.Client().Username()
	s.admitted.Store(true)
	s.link.known.Store(true)
	s.link.send(frame{kind: accepted, pull: s.number})
	if s.link.way == incoming {
		s.link.hub.host(s)
	}
	for s.ctx.Err() == nil {
		switch more, err := s.round(connection); {
		case err != nil:
			return err
		case !more:
			select {
			case <-s.wake:
			case <-s.ctx.Done():
			}
		}
	}
	return nil
}

func (s *source) release() {
	if s.feed != nil {
		s.feed.close()
	}
	if s.tap != nil {
		s.tap.Close()
	}
}

// round does what was asked, sends some of what is waiting, and reports whether there may be more.
func (s *source) round(connection *engine.Connection) (more bool, err error) {
	s.mu.Lock()
	asked := s.requests
	s.requests = requests{}
	s.mu.Unlock()
	if asked.open != nil && s.tap == nil {
		err = s.open(connection, asked.open)
	}
	if s.tap == nil || err != nil {
		return false, err
	}
	if asked.subscribe != nil {
		if err := s.tap.Subscribe(asked.subscribe.Subscriptions); err != nil {
			return false, err
		}
	}
	var queued *batch
	if s.feed != nil {
		if err := s.feed.settle(asked.stored, asked.refused); err != nil {
			return false, err
		}
		queued, more = s.feed.next()
	}
	s.direct = s.tap.TakeDirect(s.direct)
	if err := context.Cause(connection.Context()); err != nil {
		return false, err // nothing is sent after the commit that ends the login
	}
	s.announce()
	s.sendDirect()
	if queued != nil {
		s.send(deliveries, queued)
	}
	return more, nil
}

func (s *source) open(connection *engine.Connection, o *openBody) error {
	remembered, err := frame{kind: open, body: o.Remembered}.ids()
	if err != nil {
		return err
	}
	s.zip = o.Compression
	s.tap = connection.Tap(engine.TapOptions{
		Destination: s.link.peer.hop(s.login.Into), MaxHops: o.MaxHops, Priority: max(1, o.Priority), Queue: o.Queue, Wake: s.wake,
	})
	if o.Queue != "" {
		s.feed = newFeed(s, connection.Client(), o, remembered)
	}
	return s.tap.Subscribe(o.Subscriptions)
}

// announce sends the state, if there is anything new in it.
func (s *source) announce() {
	now := stateBody{Discards: s.tap.Discards.Take()}
	var denial error
	if now.Subscriptions, denial = s.tap.Grant(); denial != nil {
		now.Denied = denial.Error()
	}
	if s.feed != nil {
		now.Detached, now.Obstacle = s.feed.trouble()
	}
	if s.announced == nil || *s.announced != now.condition || len(now.Discards) > 0 {
		s.announced = &now.condition
		s.link.send(jsonFrame(state, s.number, now))
	}
}

func (s *source) sendDirect() {
	var b batch
	var size int
	for i, d := range s.direct {
		b.messages, size = append(b.messages, d.Message), size+d.Size()
		if size >= batchBytes || len(b.messages) == batchMessages || i == len(s.direct)-1 {
			s.send(directs, &b)
			b.messages, size = b.messages[:0], 0
		}
	}
	clear(s.direct)
}

func (s *source) send(k kind, b *batch) {
	s.buffer = b.append(s.buffer[:0])
	if s.link.send(frame{kind: k, zipped: s.zip, pull: s.number, body: s.buffer}); cap(s.buffer) > 4*batchBytes {
		s.buffer = nil
	}
}
