package engine

import (
	"context"
	"hash/maphash"

	"golang.org/x/sync/semaphore"
)

const (
	// LargeBytes is the size past which bodies on their way in share largeBudget. The others are bounded by
	// maxSubmitted and by the number of connections.
	LargeBytes  = 64 << 10
	largeBudget = 256 << 20
)

// uploads limits the memory of large bodies. No party gets more than half, so that one which stalls holds up no other.
type uploads struct {
	all *semaphore.Weighted
	// Parties are spread over these by a hash, and so need no upkeep.
	shares [1024]*semaphore.Weighted
	seed   maphash.Seed
}

func newUploads() *uploads {
	u := &uploads{all: semaphore.NewWeighted(largeBudget), seed: maphash.MakeSeed()}
	for i := range u.shares {
		u.shares[i] = semaphore.NewWeighted(largeBudget / 2)
	}
	return u
}

// Expect waits until there is memory for a body of a size, which the caller is about to read from a party: a VPN or a
// token. The caller gives that a deadline, and calls release once the body is answered.
func (e *Engine) Expect(ctx context.Context, party string, size int64) (release func(), err error) {
	if size <= LargeBytes {
		return func() {}, nil
	}
	u := e.uploads
	share := u.shares[maphash.String(u.seed, party)%uint64(len(u.shares))]
	if err := share.Acquire(ctx, size); err != nil {
		return nil, err
	}
	if err := u.all.Acquire(ctx, size); err != nil {
		share.Release(size)
		return nil, err
	}
	return func() {
		u.all.Release(size)
		share.Release(size)
	}, nil
}

// Expect is [Engine.Expect] for the connection's VPN.
func (c *Connection) Expect(ctx context.Context, size int64) (release func(), err error) {
	return c.client.engine.Expect(ctx, c.client.vpn, size)
}
