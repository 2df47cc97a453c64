package engine

import (
	"slices"
	"time"
)

type delayedEntry struct {
	entry
	due time.Time
}

// fail counts a failed delivery of each entry, and has it delivered again or declared dead.
func (q *queue) fail(entries []entry, cause string) {
	slices.SortFunc(entries, byPosition)
	var again []entry
	for _, en := range entries {
		en.failures++
		q.settlements.add(settlement{position: en.position, queue: q.number, failures: en.failures})
		switch delay := q.policy.redeliveryDelay(en.failures); {
		case q.policy.exhausted(en):
			q.kill(death{entry: en, reason: reasonExhausted, cause: cause})
		case delay > 0:
			d := delayedEntry{en, time.Now().Add(delay)}
			i, _ := slices.BinarySearchFunc(q.delayed, d, func(a, b delayedEntry) int { return a.due.Compare(b.due) })
			q.delayed = slices.Insert(q.delayed, i, d)
			q.expectExpiry(en)
		default:
			again = append(again, en)
		}
	}
	if q.policy.exclusive() {
		q.recall()
	}
	q.restore(again)
	q.releaseDue()
}

// releaseDue ends the delays that are over, sets the timer for the next one, and dispatches.
func (q *queue) releaseDue() {
	var due []entry
	for now := time.Now(); len(q.delayed) > 0 && !q.delayed[0].due.After(now); q.delayed = q.delayed[1:] {
		due = append(due, q.delayed[0].entry)
	}
	q.restore(due)
	if q.timer != nil {
		q.timer.Stop()
	}
	if len(q.delayed) > 0 {
		q.timer = time.AfterFunc(time.Until(q.delayed[0].due), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			q.releaseDue()
		})
	}
	q.dispatch()
}
