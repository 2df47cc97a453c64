// Package bridge runs VPN bridges. A bridge logs in to a remote VPN as an ordinary client, and publishes what it gets
// there into its own VPN. docs/bridges.md has the behaviour, and docs/bridge-protocol.md what goes over the wire.
//
// A link is one end of a connection: a WebSocket between brokers, or a pipe within one. On it, a pull is a bridge's
// login, and a source is what serves that at the other end. A link lasts as long as the pull of the bridge that dialled
// it. Meanwhile a bridge at the other end may borrow it for the opposite direction.
//
// # Goroutines
//
// A link has three: a reader, one for heartbeats, and one for its source, whose feed has one more. A bridge's worker
// writes for its pull, and owns the link that it dials. The [Hub] owns the links that come in.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

type bridge struct {
	hub    *Hub
	engine *engine.Engine
	key    model.Key

	subscriptionsChanged, guestCame chan struct{}

	connects, forwarded, forwardedDirect, duplicates atomic.Int64
	discards                                         engine.Tally

	mu         sync.Mutex
	object     *model.Object
	restart    context.CancelFunc // ends the work on the previous version of the object
	index      int                // of the remote in use, or last tried
	reason     string             // why it is down, if it has no open pull
	pull       *pull
	complained time.Time // when the log last said that it is down
	owesNews   bool      // and has not said since that it is back
}

// Worker returns the worker of a bridge.
func (h *Hub) Worker(e *engine.Engine, o *model.Object) engine.Worker {
	b := &bridge{
		hub: h, engine: e, key: o.Key, restart: func() {},
		subscriptionsChanged: make(chan struct{}, 1), guestCame: make(chan struct{}, 1),
	}
	b.Update(o)
	return b
}

func (b *bridge) Update(o *model.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.restart()
	b.object, b.index, b.reason = o, 0, "connecting"
	if !o.Spec.(*model.Bridge).Enabled {
		b.reason = "the bridge is disabled"
	}
}

func (b *bridge) ChildrenChanged() { engine.Signal(b.subscriptionsChanged) }

func (b *bridge) Status() model.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &model.BridgeStatus{
		Health: model.Health{State: model.Down, Reason: b.reason},
		Remote: b.object.Spec.(*model.Bridge).Remotes[b.index].VPN, RemoteIndex: b.index, Connects: b.connects.Load(),
		Forwarded: b.forwarded.Load(), ForwardedDirect: b.forwardedDirect.Load(), Duplicates: b.duplicates.Load(), Discards: b.discards.Counts(),
	}
	if b.pull != nil {
		b.pull.describe(s)
	}
	return s
}

// report changes the status, unless ctx has ended and so belongs to an earlier version of the object.
func (b *bridge) report(ctx context.Context, change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() == nil {
		change()
	}
}

func (b *bridge) Run(ctx context.Context) {
	defer b.hub.enrol(b)()
	for ctx.Err() == nil {
		version, restart := context.WithCancel(ctx)
		b.mu.Lock()
		o := b.object
		b.restart = restart
		b.mu.Unlock()
		if o.Spec.(*model.Bridge).Enabled && b.engine.Trusted(b.key.VPN()).Check() == nil {
			b.cycle(version, remotesOf(o))
		}
		<-version.Done()
		restart()
	}
}

// cycle tries the remotes in order, for ever. After a link that has lasted, it starts again from the first at once.
func (b *bridge) cycle(ctx context.Context, remotes []*remote) {
	tries, delay := remotes[0].bridge.RetryCount+1, remotes[0].bridge.RetryDelay.Value()
	var try int
	// use reports whether to wait before the next try.
	use := func(r *remote) bool {
		began := time.Now()
		r.patient = try >= tries*len(remotes)
		worked, err := b.attempt(ctx, r)
		b.report(ctx, func() { b.failed(r, err) })
		if worked {
			try = -1
		}
		return !worked || time.Since(began) <= delay
	}
	for ; ctx.Err() == nil; try++ {
		if !use(remotes[try/tries%len(remotes)]) {
			continue
		}
		// A remote that comes by itself is not kept waiting, and takes no other's turn.
		for deadline := time.Now().Add(delay); pause(ctx, time.Until(deadline), b.guestCame) && time.Now().Before(deadline); {
			guests := b.hub.guestsOf(remotes[0].into)
			if i := slices.IndexFunc(remotes, func(r *remote) bool { lender, _ := r.lender(guests, nil); return lender != nil }); i >= 0 {
				use(remotes[i])
			}
		}
	}
}

// failed needs b.mu. A bridge that keeps failing is logged once a minute.
func (b *bridge) failed(r *remote, err error) {
	if b.index, b.reason, b.pull = r.index, r.label()+": "+err.Error(), nil; time.Since(b.complained) >= time.Minute {
		b.complained, b.owesNews = time.Now(), true
		b.hub.options.Logger.Warn("a bridge is down", "bridge", b.key.ID, "reason", b.reason)
	}
}

func (b *bridge) connected(r *remote) {
	b.connects.Add(1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.owesNews {
		b.owesNews = false
		b.hub.options.Logger.Info("a bridge has logged in", "bridge", b.key.ID, "remote", r.label())
	}
}

// attempt pulls from a remote for as long as it can. It reports whether the link worked, and why it does not now.
func (b *bridge) attempt(ctx context.Context, r *remote) (worked bool, err error) {
	if r.pending {
		return false, engine.ErrSecretPending
	}
	if r.password == "" && r.ClientCert == "" && (r.Local() || b.hub.options.Certificate == nil) {
		return false, errors.New("the bridge has neither a password nor a certificate to log in with")
	}
	if r.Local() {
		near, far := pipe()
		defer b.hub.newLink(ctx, b.engine, far).close()
		_, worked, err = b.ownLink(ctx, r, near)
		return worked, err
	}
	r.spurned, r.spurn = nil, nil
	lender, obstacle := r.lender(b.hub.guestsOf(r.into), nil)
	for {
		if lender != nil {
			worked, err = b.borrow(ctx, r, lender)
			if _, dismissed := errors.AsType[dismissal](err); worked || !dismissed || r.URL == "" || r.spurned != nil {
				return worked, err
			}
			r.spurned, r.spurn = lender, err
		}
		if r.URL == "" {
			return false, cmp.Or(obstacle, errors.New("waiting for its bridge to connect"))
		}
		t, err := b.hub.dial(ctx, r)
		if err != nil {
			return false, cmp.Or(r.spurn, err)
		}
		if lender, worked, err = b.ownLink(ctx, r, t); lender == nil {
			return worked, err
		}
	}
}

// ownLink pulls over a link of the bridge's own, unless or until it finds a lender.
func (b *bridge) ownLink(ctx context.Context, r *remote, t transport) (lender *source, worked bool, err error) {
	l := b.hub.newLink(ctx, b.engine, t)
	defer l.close()
	select {
	case <-l.greeted:
	case <-l.ctx.Done():
		return nil, false, context.Cause(l.ctx)
	}
	if err := r.checkPeer(l.peer, b.engine); err != nil {
		return nil, false, err
	}
	if t.way == outgoing {
		if lender, _ = r.lender(b.hub.guestsOf(r.into), &l.peer); lender != nil {
			return lender, false, nil
		}
	}
	if worked, err = b.pullOver(ctx, r, l); errors.Is(err, errMoving) {
		lender, _ = r.lender(b.hub.guestsOf(r.into), &l.peer)
	}
	return lender, worked, err
}

// borrow pulls over the link of a guest, for as long as that is logged in.
func (b *bridge) borrow(ctx context.Context, r *remote, lender *source) (worked bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(lender.ctx, func() { cancel(fmt.Errorf("the inbound link has ended: %w", context.Cause(lender.ctx))) })()
	return b.pullOver(ctx, r, lender.link)
}

func (b *bridge) pullOver(ctx context.Context, r *remote, l *link) (worked bool, err error) {
	p, err := l.newPull(ctx, b, r)
	if err != nil {
		return false, err
	}
	b.report(ctx, func() { b.index, b.pull = r.index, p })
	err = p.run()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.condition != nil, err
}
