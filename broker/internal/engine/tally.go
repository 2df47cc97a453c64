package engine

import (
	"maps"
	"sync"
)

// A Tally counts discarded messages by reason. The zero value is empty, and it is safe for concurrent use.
type Tally struct {
	mu     sync.Mutex
	counts map[string]int64
}

// Add counts one message.
func (t *Tally) Add(reason string) { t.AddMany(reason, 1) }

// AddMany counts a number of messages.
func (t *Tally) AddMany(reason string, n int) {
	if n == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int64{}
	}
	t.counts[reason] += int64(n)
}

// Take returns the counts, which may be nil, and starts again from none.
func (t *Tally) Take() map[string]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.counts
	t.counts = nil
	return counts
}

// Counts returns a copy of the counts, which is never nil.
func (t *Tally) Counts() map[string]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := make(map[string]int64, len(t.counts))
	maps.Copy(counts, t.counts)
	return counts
}
