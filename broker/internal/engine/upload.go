package engine

import "context"

const (
	// LargeBytes is the size past which messages on their way in share largeBudget. The others are bounded by
	// maxSubmitted and by the number of connections.
	LargeBytes  = 64 << 10
	largeBudget = 256 << 20
)

// Expect waits until there is memory for a message of a size, which the caller is about to read from a client. The
// caller gives that a deadline, and calls release once the message is answered.
func (e *Engine) Expect(ctx context.Context, size int64) (release func(), err error) {
	if size <= LargeBytes {
		return func() {}, nil
	}
	if err := e.large.Acquire(ctx, size); err != nil {
		return nil, err
	}
	return func() { e.large.Release(size) }, nil
}
