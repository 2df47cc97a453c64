package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// TapOptions say what a bridge wants of the VPN that it has logged in to.
type TapOptions struct {
	// Destination is the bridge's own VPN, as a message's path names it.
	Destination string
	MaxHops     int
	// Priority is its rank for deliver-to-one messages, where a client has 1.
	Priority int
	// Queue is the one that it consumes, if any. A guaranteed message that goes there is not also sent as a direct one.
	Queue string
	// Wake is signalled when there are messages to take, or the grant has changed. It needs room for one value.
	Wake chan struct{}
}

// Why a message does not cross a bridge.
const (
	ReasonLoop     = "loop"
	ReasonMaxHops  = "max_hops"
	ReasonSlowLink = "slow_link"
)

// Barrier returns why a message may not cross the bridge, or "".
func (o *TapOptions) Barrier(m *model.Message) string {
	switch {
	case slices.Contains(m.Path, o.Destination):
		return ReasonLoop
	case len(m.Path) >= o.MaxHops:
		return ReasonMaxHops
	}
	return ""
}

// A TapSubscription is one of a bridge's.
type TapSubscription struct {
	Topic  string `json:"topic"`
	Always bool   `json:"always,omitzero"`
}

// A Tap gathers direct messages for a bridge. Only the commit loop changes it, holding Engine.mu.
type Tap struct {
	TapOptions
	// Discards counts the messages that matched and were not gathered.
	Discards Tally
	mailbox

	connection *Connection
	profile    *profile
	wanted     []TapSubscription
	granted    []*tapFilter
	denial     error
	served     atomic.Uint64 // as a subscription's
}

type tapFilter struct {
	tap    *Tap
	filter topic.Filter
	always bool
}

// Tap returns a tap with no subscriptions, which the caller must close.
func (c *Connection) Tap(options TapOptions) *Tap {
	return &Tap{TapOptions: options, mailbox: mailbox{wake: options.Wake}, connection: c}
}

// Subscribe replaces the tap's subscriptions, and returns when those that the profile allows are live.
func (t *Tap) Subscribe(wanted []TapSubscription) error {
	c := t.connection
	return c.client.engine.edit(func() error {
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		t.wanted, c.vpn.taps[t] = wanted, struct{}{}
		t.authorise()
		return nil
	})
}

// Grant returns how many subscriptions are live, and why the first of the others is not.
func (t *Tap) Grant() (live int, denial error) {
	t.connection.client.engine.mu.RLock()
	defer t.connection.client.engine.mu.RUnlock()
	return len(t.granted), t.denial
}

// Close removes the subscriptions.
func (t *Tap) Close() {
	_ = t.connection.client.engine.edit(func() error { // fails only if the engine has stopped
		t.wanted = nil
		t.authorise()
		delete(t.connection.vpn.taps, t)
		return nil
	})
}

// authorise makes those subscriptions live that the client's profile now allows.
func (t *Tap) authorise() {
	v := t.connection.vpn
	for _, f := range t.granted {
		v.tapped.Remove(f.filter, f)
	}
	t.profile, t.granted, t.denial = v.profileOf(t.connection.client.username), nil, nil
	for _, w := range t.wanted {
		filter, err := topic.ParseBridge(w.Topic)
		switch {
		case err != nil:
		case t.profile == nil || t.connection.ctx.Err() != nil || !t.profile.subscribe.covers(filter):
			err = ErrSubscribeDenied
		case len(t.granted) >= maxSubscriptions:
			err = fmt.Errorf("%w: the bridge has %d subscriptions", ErrLimit, maxSubscriptions)
		default:
			f := &tapFilter{t, filter, w.Always}
			t.granted = append(t.granted, f)
			v.tapped.Add(filter, f)
		}
		if err != nil && t.denial == nil {
			t.denial = fmt.Errorf("subscription %q: %w", w.Topic, err)
		}
	}
	Signal(t.Wake)
}

// matchTaps returns the taps that get a message, and those that compete for it if it is for only one.
func (v *vpn) matchTaps(m *model.Message) (sure, rivals []*Tap) {
	// A reply to a client of this VPN is that client's alone.
	if len(v.taps) == 0 || !topic.Bridgeable(m.Topic) || strings.HasPrefix(m.Topic, v.inboxPrefix) {
		return nil, nil
	}
	var scratch [8]*tapFilter
	var barred []*Tap
	for _, f := range v.tapped.Match(scratch[:0], m.Topic) {
		t := f.tap
		switch {
		case slices.Contains(sure, t) || slices.Contains(barred, t) || !t.profile.subscribe.allows(m.Topic):
		case t.Barrier(m) != "":
			t.discard(t.Barrier(m))
			barred = append(barred, t)
		case f.always || !m.DeliverToOne:
			sure = append(sure, t)
		default:
			rivals = append(rivals, t)
		}
	}
	return sure, slices.DeleteFunc(rivals, func(t *Tap) bool { return slices.Contains(sure, t) })
}

func (t *Tap) discard(reason string) {
	t.Discards.Add(reason)
	Signal(t.Wake)
}
