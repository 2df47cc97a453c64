package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A wrong password costs a slow hash, so each address has an allowance of them, and so have all together. Past either,
// a password that the broker does not know yet is refused unseen. One that has been verified never comes here.
const (
	sourceFailures, sourceBurst = 1, 20 // a second, and at once
	totalFailures, totalBurst   = 4, 100
	// throttleDelay holds back the refusal, so that a guesser gets no quicker answers than before.
	throttleDelay = time.Second
	// maxRemembered limits the wrong credentials, and the addresses, that are remembered.
	maxRemembered = 10000
)

type throttle struct {
	complaints rate.Sometimes

	mu      sync.Mutex
	total   *rate.Limiter
	sources map[netip.Prefix]*rate.Limiter
	// wrong has the credentials that have failed, so that a client with an old password does not use up the allowance
	// of its neighbours.
	wrong map[[sha256.Size]byte]struct{}
}

func newThrottle() *throttle {
	return &throttle{
		complaints: rate.Sometimes{Interval: time.Minute}, total: rate.NewLimiter(totalFailures, totalBurst),
		sources: map[netip.Prefix]*rate.Limiter{}, wrong: map[[sha256.Size]byte]struct{}{},
	}
}

// verify is [password.verify] for a login.
func (t *throttle) verify(ctx context.Context, p *password, c Credentials) error {
	if p.knows(c.Password) {
		return nil
	}
	address := c.Source.Unmap()
	source, _ := address.Prefix(min(address.BitLen(), 64)) // one IPv6 host has a whole /64
	digest := sha256.Sum256([]byte(c.VPN + "\x00" + c.Username + "\x00" + p.hash + "\x00" + c.Password))
	err := t.admit(source, digest)
	if err == nil {
		err = withHasher(ctx, func() error {
			if p.knows(c.Password) {
				return nil // another connection proved it while this one waited
			} else if err := t.admit(source, digest); err != nil || p.matches(c.Password) {
				return err
			}
			t.charge(source, digest)
			return ErrLogin
		})
	}
	if errors.Is(err, ErrThrottled) {
		select {
		case <-time.After(throttleDelay):
		case <-ctx.Done():
		}
	}
	return err
}

func (t *throttle) admit(source netip.Prefix, digest [sha256.Size]byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.wrong[digest]; known {
		return ErrLogin
	}
	if own := t.sources[source]; t.total.Tokens() < 1 || own != nil && own.Tokens() < 1 {
		return ErrThrottled
	}
	return nil
}

func (t *throttle) charge(source netip.Prefix, digest [sha256.Size]byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.wrong) >= maxRemembered {
		clear(t.wrong)
		clear(t.sources)
	}
	if t.wrong[digest] = struct{}{}; t.sources[source] == nil {
		t.sources[source] = rate.NewLimiter(sourceFailures, sourceBurst)
	}
	t.sources[source].Reserve()
	t.total.Reserve()
}
