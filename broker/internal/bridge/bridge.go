// Package bridge runs VPN bridges. A bridge logs in to a remote VPN as an ordinary client, consumes a queue there and
// publishes what it takes into its own VPN. It acknowledges a message only when every matching local queue has it.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

type bridge struct {
	engine    *engine.Engine
	forwarded atomic.Int64
	discards  engine.Tally

	mu      sync.Mutex
	object  *model.Object
	restart context.CancelFunc // ends the work on the previous version of the object
	health  model.Health
	remote  string
}

// New returns the worker of a bridge.
func New(e *engine.Engine, o *model.Object) engine.Worker {
	b := &bridge{engine: e, restart: func() {}}
	b.Update(o)
	return b
}

func (b *bridge) Update(o *model.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.restart()
	b.object, b.remote = o, ""
	b.health = model.Health{State: model.Down, Reason: "connecting"}
	if !o.Spec.(*model.Bridge).Enabled {
		b.health.Reason = "the bridge is disabled"
	}
}

func (b *bridge) Status() model.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &model.BridgeStatus{Health: b.health, Remote: b.remote, Forwarded: b.forwarded.Load(), Discards: b.discards.Counts()}
}

// report sets the status, unless ctx has ended and so belongs to an earlier version of the object.
func (b *bridge) report(ctx context.Context, remote string, state model.State, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() == nil {
		b.remote, b.health = remote, model.Health{State: state, Reason: reason}
	}
}

func (b *bridge) Run(ctx context.Context) {
	for ctx.Err() == nil {
		version, restart := context.WithCancel(ctx)
		b.mu.Lock()
		o := b.object
		b.restart = restart
		b.mu.Unlock()
		if o.Spec.(*model.Bridge).Enabled {
			b.cycle(version, o)
		}
		<-version.Done()
		restart()
	}
}

// cycle tries the remotes in order, for ever. A link that was up starts again from the first.
func (b *bridge) cycle(ctx context.Context, o *model.Object) {
	spec := o.Spec.(*model.Bridge)
	for try := 0; ctx.Err() == nil; try++ {
		index := try / (spec.RetryCount + 1) % len(spec.Remotes)
		remote := spec.Remotes[index]
		l, err := b.connect(ctx, o, index)
		if err == nil {
			err = l.pump(ctx)
			try = -1
		}
		b.report(ctx, remote.VPN, model.Down, fmt.Sprintf("remote VPN %q, queue %q: %v", remote.VPN, remote.Queue, err))
		sleep(ctx, spec.RetryDelay.Value())
	}
}

func (b *bridge) connect(ctx context.Context, o *model.Object, index int) (*link, error) {
	spec := o.Spec.(*model.Bridge)
	remote := spec.Remotes[index]
	password, pending := o.Secret(model.BlockPath("remote", index) + "password")
	if pending {
		return nil, engine.ErrSecretPending
	}
	client, err := b.engine.Login(ctx, engine.Credentials{VPN: remote.VPN, Username: remote.Username, Password: password, Bridge: true})
	if errors.Is(err, engine.ErrLogin) {
		return nil, fmt.Errorf("log in as %q: %w", remote.Username, err)
	} else if err != nil {
		return nil, err
	}
	connection, err := client.Connect()
	if err != nil {
		return nil, err
	}
	flow, err := client.Consume(remote.Queue, engine.FlowOptions{Window: remote.Window})
	if err != nil {
		connection.Close()
		return nil, err
	}
	return &link{bridge: b, spec: spec, remote: remote, connection: connection, flow: flow, local: b.engine.Trusted(spec.VPN)}, nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
