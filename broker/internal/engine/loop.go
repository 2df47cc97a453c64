package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

const (
	// settleDelay is how long settlements wait for a commit that they can ride on.
	settleDelay = 20 * time.Millisecond
	// sweepInterval is how often queues look for expired messages and retry the dead ones that could not move.
	sweepInterval = 250 * time.Millisecond
	// commitBytes is the size past which a commit takes no further messages.
	commitBytes = 16 << 20
	// maxSubmitted is how many operations may wait for the loop before submitting blocks.
	maxSubmitted = 4096
)

// An operation is a piece of work for the commit loop. Exactly one of its methods is called.
type operation interface {
	// perform adds the work to the open commit, or commits it on its own. An error stops the engine.
	perform(e *Engine) error
	// abandon tells the submitter that the engine has stopped.
	abandon()
}

type loop struct {
	submitted chan operation
	// gate is held for reading while submitting, so that the loop can tell when nothing more will come.
	gate     sync.RWMutex
	stopping chan struct{}
	stopOnce sync.Once
	done     chan struct{}
	err      error // set before done is closed
}

func newLoop() loop {
	return loop{submitted: make(chan operation, maxSubmitted), stopping: make(chan struct{}), done: make(chan struct{})}
}

func (l *loop) requestStop() { l.stopOnce.Do(func() { close(l.stopping) }) }

// submit queues an operation. If it returns nil, one of the operation's methods will be called.
func (l *loop) submit(ctx context.Context, op operation) error {
	l.gate.RLock()
	defer l.gate.RUnlock()
	select {
	case <-l.stopping:
		return ErrStopped
	default:
	}
	select {
	case l.submitted <- op: // much cheaper than the same case below
		return nil
	default:
	}
	select {
	case l.submitted <- op:
		return nil
	case <-l.stopping:
		return ErrStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run is the commit loop. If nobody knows what a failed commit has left on the disk, the only safe course is to stop.
func (e *Engine) run() {
	l := &e.loop
	if err := e.serve(); err != nil {
		l.err = fmt.Errorf("commit: %w", err)
		e.options.Logger.Error("the store failed; stopping", "error", err)
	}
	l.requestStop()
	l.gate.Lock()
	close(l.submitted)
	l.gate.Unlock()
	for op := range l.submitted {
		op.abandon()
	}
	e.spool.rollBack()
	e.spool.finish(outcome{messages: ErrStopped, rest: ErrStopped})
	for _, v := range e.vpns {
		for _, q := range v.queues {
			q.stop(ErrStopped)
		}
		v.revokeConnections(func(*Connection) error { return ErrStopped })
	}
	close(l.done)
}

func (e *Engine) serve() error {
	sweep := time.NewTicker(sweepInterval)
	defer sweep.Stop()
	var settle <-chan time.Time
	for {
		select {
		case op := <-e.loop.submitted:
			if err := e.gather(op); err != nil {
				return err
			}
		case <-e.settlements.ready:
			if settle == nil {
				settle = time.After(settleDelay)
			}
			continue
		case <-settle:
		case now := <-sweep.C:
			for _, q := range e.settlements.takeWatched() {
				q.sweep(now)
			}
			e.expire(now)
			e.intakes.sweep()
			if err := e.spool.thin(now); err != nil {
				return err
			}
		case <-e.loop.stopping:
			_, err := e.commit()
			return err
		}
		settle = nil
		if _, err := e.commit(); err != nil {
			return err
		}
	}
}

// gather performs an operation and those that were waiting behind it.
func (e *Engine) gather(op operation) error {
	for waiting := len(e.loop.submitted); ; waiting-- {
		if err := op.perform(e); err != nil {
			return err
		}
		if waiting == 0 || e.spool.bytes >= commitBytes {
			return nil
		}
		op = <-e.loop.submitted
	}
}

// expectExpiry makes sure that expire looks for sessions and retained messages at a time.
func (e *Engine) expectExpiry(at time.Time) {
	if e.nextExpiry.IsZero() || at.Before(e.nextExpiry) {
		e.nextExpiry = at
	}
}

func (e *Engine) expire(now time.Time) {
	if e.nextExpiry.IsZero() || now.Before(e.nextExpiry) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.nextExpiry = time.Time{}
	for _, v := range e.vpns {
		e.expireSessions(v, now)
		e.expireRetained(v, now)
	}
}

// An edit is work on what clients hold, such as sessions and taps, as part of the open commit and with Engine.mu held.
// If the store refuses the commit, the edit holds all the same, and fails only if its work has set Engine.mustStore.
type edit struct {
	work func() error
	done func(error)
}

func (op edit) perform(e *Engine) error {
	e.mu.Lock()
	e.mustStore = false
	err := op.work()
	mustStore := e.mustStore
	e.mu.Unlock()
	e.spool.waiting = append(e.spool.waiting, func(o outcome) {
		if mustStore || errors.Is(o.rest, ErrStopped) {
			err = cmp.Or(o.rest, o.sessions, err)
		}
		op.done(err)
	})
	return nil
}

func (op edit) abandon() { op.done(ErrStopped) }

// edit runs work as part of the open commit, and waits for that. An error from work is only its caller's.
func (e *Engine) edit(work func() error) error {
	done := make(chan error, 1)
	if err := e.loop.submit(context.Background(), edit{work, func(err error) { done <- err }}); err != nil {
		return err
	}
	return <-done
}

// A soloOperation runs between two commits, when the store and the queues agree.
type soloOperation struct {
	work func() error
	done chan error
}

func (op soloOperation) perform(e *Engine) error {
	o, err := e.commit()
	if err = cmp.Or(err, o.rest); err == nil {
		err = op.work()
	}
	switch {
	case errors.Is(err, store.ErrNotWritten):
		op.done <- e.noteRefusal(err)
	case err != nil:
		op.abandon()
		return err
	default:
		op.done <- nil
	}
	return nil
}

func (op soloOperation) abandon() { op.done <- ErrStopped }

// solo runs work on the commit loop and waits for it. An error from work stops the engine, unless it wraps
// [store.ErrNotWritten].
func (e *Engine) solo(ctx context.Context, work func() error) error {
	op := soloOperation{work, make(chan error, 1)}
	if err := e.loop.submit(ctx, op); err != nil {
		return err
	}
	return <-op.done
}
