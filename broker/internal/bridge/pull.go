package bridge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// patience is how long a bridge stays with a remote whose queue it cannot consume, once the others have failed too.
const patience = 30 * time.Second

// A pull is a bridge's login on a link. The bridge's goroutine does its writing, and the link's reader its publishing.
type pull struct {
	bridge *bridge
	remote *remote
	link   *link
	number uint32
	intake

	// ctx ends with the pull, and its cause is the reason.
	ctx    context.Context
	end    context.CancelCauseFunc
	wake   chan struct{}
	giveUp *time.Timer // belongs to the link's reader

	mu       sync.Mutex
	accepted bool
	// condition is nil until the source has opened the pull.
	condition *condition
	blocked   error
	// These are yet to be sent.
	stored  int
	refused bool
}

// A dismissal is the remote's reason to refuse or end a login.
type dismissal string

func (d dismissal) Error() string { return string(d) }

var errLinkTaken = errors.New("another bridge of this VPN already shares the link")

// newPull takes the link's one place for a pull.
func (l *link) newPull(ctx context.Context, b *bridge, r *remote) (*pull, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pull != nil {
		return nil, errLinkTaken
	}
	l.pulls++
	p := &pull{bridge: b, remote: r, link: l, number: l.pulls, wake: make(chan struct{}, 1)}
	p.ctx, p.end = context.WithCancelCause(ctx)
	p.prepareIntake()
	l.pull = p
	return p, nil
}

// run returns why the pull has ended.
func (p *pull) run() error {
	l, r := p.link, p.remote
	defer context.AfterFunc(l.ctx, func() { p.end(context.Cause(l.ctx)) })()
	timeout := time.AfterFunc(loginTimeout, func() { p.end(fmt.Errorf("the login got no answer within %s", loginTimeout)) })
	defer timeout.Stop()
	l.send(jsonFrame(login, p.number, loginBody{VPN: r.VPN, Username: r.Username, Password: r.password, Into: r.into}))

	var changed, guestCame <-chan struct{} // not heeded before the pull is open
	for p.ctx.Err() == nil {
		select {
		case <-p.wake:
			if p.answer() && changed == nil {
				timeout.Stop()
				p.open()
				changed, guestCame = p.bridge.subscriptionsChanged, p.bridge.guestCame
			}
		case <-changed:
			l.send(jsonFrame(subscribe, p.number, p.subscriptions()))
		case <-guestCame:
			if l.way == outgoing && p.yields() {
				p.end(errMoving)
			}
		case <-p.ctx.Done():
		}
	}
	if l.way == incoming {
		l.send(frame{kind: logout, pull: p.number})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pull = nil
	return context.Cause(p.ctx)
}

// answer sends what has become of the messages so far, and reports whether the login has been accepted.
func (p *pull) answer() bool {
	p.mu.Lock()
	count, refusal, accepted := p.stored, p.refused, p.accepted
	p.stored, p.refused = 0, false
	p.mu.Unlock()
	if count > 0 {
		p.link.send(frame{kind: stored, pull: p.number, body: binary.AppendUvarint(nil, uint64(count))})
	}
	if refusal {
		p.link.send(frame{kind: refused, pull: p.number})
	}
	return accepted
}

func (p *pull) open() {
	remembered, err := p.guaranteed.Remembered(p.source)
	if err != nil {
		p.end(err)
		return
	}
	spec, r := p.remote.bridge, p.remote
	p.bridge.connected(r)
	p.link.send(jsonFrame(open, p.number, openBody{
		Queue: r.Queue, Window: r.Window, RetryMillis: spec.RetryDelay.Value().Milliseconds(), MaxHops: spec.MaxHops,
		Priority: spec.DeliveryPriority, Compression: r.Compression, Remembered: record.AppendIDs(nil, remembered), subscribeBody: p.subscriptions(),
	}))
}

// subscriptions reads the bridge's own, and lets what matches them in from now on.
func (p *pull) subscriptions() subscribeBody {
	body, filters := subscribeBody{Subscriptions: []engine.TapSubscription{}}, &wanted{}
	for _, o := range p.link.engine.Children(p.bridge.key) {
		spec := o.Spec.(*model.Subscription)
		body.Subscriptions = append(body.Subscriptions, engine.TapSubscription{Topic: spec.Topic, Always: spec.DeliverAlways})
		filters.Add(spec.Filter(), struct{}{})
	}
	p.wanted.Store(filters)
	return body
}

// handle runs on the link's reader.
func (p *pull) handle(f frame) error {
	switch f.kind {
	case accepted:
		p.update(func() { p.accepted = true })
	case ended:
		body, err := decodeJSON[endedBody](f)
		if err != nil {
			return err
		}
		p.end(dismissal(printable(body.Reason)))
	case state:
		body, err := decodeJSON[stateBody](f)
		if err != nil {
			return err
		}
		p.takeState(body)
	case deliveries, directs, settled:
		return p.take(f)
	default:
	}
	return nil
}

func (p *pull) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	engine.Signal(p.wake)
}

func (p *pull) takeState(body *stateBody) {
	c := &body.condition
	c.Denied, c.Detached, c.Obstacle = printable(c.Denied), printable(c.Detached), printable(c.Obstacle)
	for _, reason := range []string{engine.ReasonLoop, engine.ReasonMaxHops, engine.ReasonSlowLink} {
		p.bridge.discards.AddMany(reason, int(max(0, body.Discards[reason])))
	}
	// Without its queue, a pull is still good for the direct messages and for the other direction.
	detached := fmt.Errorf("queue %q: %s", p.remote.Queue, c.Detached)
	switch {
	case c.Detached == "" && p.giveUp != nil:
		p.giveUp.Stop()
		p.giveUp = nil
	case c.Detached == "" || len(p.remote.bridge.Remotes) == 1 || p.giveUp != nil:
	case p.remote.patient:
		p.giveUp = time.AfterFunc(patience, func() { p.end(detached) })
	default:
		p.end(detached)
		return
	}
	p.update(func() { p.condition = c })
}

// printable makes what the other end says fit for a terminal.
func printable(text string) string {
	const limit = 1000
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), limit)])
}

// describe fills in what a status has of the pull, unless that is not open yet.
func (p *pull) describe(s *model.BridgeStatus) {
	p.mu.Lock()
	c, blocked := p.condition, p.blocked
	p.mu.Unlock()
	if c == nil || p.ctx.Err() != nil {
		return
	}
	s.RemoteBroker, s.Connection, s.Subscriptions = p.link.peer.Broker, string(p.link.way), c.Subscriptions
	if s.Shared = p.link.serving(); !s.Shared && p.link.way == outgoing {
		s.NotShared = p.whyNotShared()
	}
	s.State = model.Degraded
	switch {
	case c.Detached != "":
		if s.Reason = fmt.Sprintf("%s: queue %q: %s", p.remote.label(), p.remote.Queue, c.Detached); c.Subscriptions == 0 {
			s.State = model.Down
		}
	case blocked != nil:
		s.Reason = "blocked: " + blocked.Error()
	case c.Obstacle != "":
		s.Reason = fmt.Sprintf("%s: queue %q: %s", p.remote.label(), p.remote.Queue, c.Obstacle)
	case c.Denied != "":
		s.Reason = p.remote.label() + ": " + c.Denied
	default:
		s.Health = model.Health{State: model.Up}
	}
}
