package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// pollInterval is how often a standby looks at the end of the stream.
const pollInterval = 100 * time.Millisecond

// ErrLeaseLost is wrapped by every error of a lease, and of its store, from the moment that another process may be serving.
var ErrLeaseLost = errors.New("the lease is lost")

var (
	errFenced   = fmt.Errorf("%w: another process has taken over", ErrLeaseLost)
	errLapsed   = fmt.Errorf("%w: it could not be renewed in time", ErrLeaseLost)
	errReleased = fmt.Errorf("%w: it has been released", ErrLeaseLost)
)

// A Lease is the right to write the stream.
type Lease struct {
	stream *Stream
	writer writer
	claim  uint64 // the sequence number of the message that took it

	ctx     context.Context // ends with the lease
	end     context.CancelCauseFunc
	renewed atomic.Pointer[time.Time] // no later than the last write
	lapse   *time.Timer
	renewer sync.WaitGroup

	// writing is held for a whole commit, and guards the rest.
	writing sync.Mutex
	last    uint64       // the stream's last sequence number
	renew   func() error // writes something
}

// Acquire waits until the lease is free, and takes it. Meanwhile it calls waiting, whose error ends the wait, and tells
// it whether the holder has just been seen to write.
func (s *Stream) Acquire(ctx context.Context, waiting func(alive bool) error) (*Lease, error) {
	var head message
	var since time.Time
	for askLeader := false; ; {
		var latest message
		if err := s.persist(ctx, func(ctx context.Context) (err error) { latest, err = s.head(ctx, askLeader); return err }); err != nil {
			return nil, err
		}
		alive := !since.IsZero() && latest.sequence > head.sequence
		if askLeader = false; alive || since.IsZero() {
			head, since = latest, time.Now()
		}
		// An earlier term of this process has stopped serving.
		if head.subject == subjectRelease || head.writer.process == s.self.process || time.Since(since) >= cmp.Or(head.writer.lease, s.self.lease) {
			if l, err := s.claimAfter(ctx, head.sequence); !errors.Is(err, ErrLeaseLost) {
				return l, err
			} else if errors.Is(err, errLapsed) {
				// A lease may be shorter than moveTime, and a server that is cut off goes on answering reads.
				s.move()
			}
			// The stream does not end where it seemed to, and may even be another one.
			askLeader, since = true, time.Time{}
		}
		if err := waiting(alive); err != nil {
			return nil, err
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// head returns the stream's last message, as some replica has it. The leader may know of a later sequence number, whose
// message the replica lacks or has been deleted, and then it returns only that.
func (s *Stream) head(ctx context.Context, askLeader bool) (head message, err error) {
	found, err := s.get(ctx, getRequest{LastFor: s.prefix + subjectAll})
	if len(found) > 0 {
		head = found[0]
	}
	if err != nil || len(found) > 0 && !askLeader {
		return head, err
	}
	switch info, err := s.stream.Info(ctx); {
	case err != nil:
		return head, err
	case info.State.Msgs == 0:
		return message{sequence: info.State.LastSeq, subject: subjectRelease}, nil
	case info.State.LastSeq > head.sequence:
		return message{sequence: info.State.LastSeq, writer: writer{lease: max(head.writer.lease, s.self.lease)}}, nil
	}
	return head, nil
}

func (s *Stream) claimAfter(ctx context.Context, last uint64) (*Lease, error) {
	s.self.term++
	l := &Lease{stream: s, writer: s.self, last: last, claim: last + 1}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.lapse = time.AfterFunc(l.term(), func() { l.end(errLapsed) })
	l.extend(time.Now())
	l.renew = func() error { return l.mark(subjectClaim) }
	defer context.AfterFunc(ctx, func() { l.end(errReleased) })()
	if err := l.renew(); err != nil {
		l.lapse.Stop()
		return nil, err
	}
	l.renewer.Go(l.keep)
	return l, nil
}

// term is how long the holder goes on after a write.
func (l *Lease) term() time.Duration { return l.writer.lease * 9 / 10 }

func (l *Lease) extend(from time.Time) {
	l.renewed.Store(&from)
	l.lapse.Reset(time.Until(from.Add(l.term())))
}

// keep writes whenever nothing else has for a twentieth of the lease.
func (l *Lease) keep() {
	idle := func() time.Duration { return l.writer.lease/20 - time.Since(*l.renewed.Load()) }
	for l.Err() == nil {
		select {
		case <-time.After(idle()):
		case <-l.ctx.Done():
		}
		if l.writing.Lock(); idle() <= 0 {
			_ = l.renew() // a failure ends the lease
		}
		l.writing.Unlock()
	}
}

// Err returns why the lease is over, or nil. It reads the clock, since a process that has been paused may run a request
// before its timers.
func (l *Lease) Err() error {
	if time.Since(*l.renewed.Load()) >= l.term() {
		l.end(errLapsed)
	}
	return context.Cause(l.ctx)
}

func (l *Lease) mark(subject string) error {
	a := appender{lease: l}
	a.add(subject, nil)
	return a.flush()
}

// Release lets a standby take over at once. If that cannot be written soon, the lease runs out by itself.
// It may be called more than once.
func (l *Lease) Release() {
	defer time.AfterFunc(tryTime, func() { l.end(errReleased) }).Stop()
	l.writing.Lock()
	_ = l.mark(subjectRelease)
	l.end(errReleased)
	l.writing.Unlock()
	l.renewer.Wait()
	l.lapse.Stop()
}
