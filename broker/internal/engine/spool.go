package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The spool writes messages in segments and keeps their ledgers. It holds the open commit, and nothing for the
// segments that are stored: the queues' entries are the only index. It belongs to the commit loop.
type spool struct {
	store       store.Store
	epoch       uint64
	lastSegment uint64

	// The open commit.
	segments []*openSegment
	spare    []*openSegment
	bytes    int
	writes   store.Batch   // of sessions, intakes and retained messages
	targets  []*queue      // those with staged entries
	waiting  []func(error) // to call with the outcome
}

type openSegment struct {
	number uint64
	writer store.SegmentWriter
	ledger store.Ledger
}

func newSpool(s store.Store) spool { return spool{store: s, epoch: rand.Uint64()} }

// stage adds a message of the given size to the open commit, once, with a claim for each queue.
func (s *spool) stage(m *model.Message, size int, queues []*queue) {
	segment := s.segmentFor(size)
	slot := segment.writer.Append(m)
	s.bytes += size
	for _, q := range queues {
		en := entry{position: store.At(segment.number, slot), size: uint32(size), expires: m.Expires}
		if q.policy.maxTTL > 0 {
			limit := time.Now().Add(q.policy.maxTTL).UnixMilli()
			en.expires = min(limit, cmp.Or(en.expires, limit))
		}
		segment.ledger = append(segment.ledger, store.Claim{Queue: q.number, Slot: slot, Size: en.size, Expires: en.expires})
		if len(q.staged) == 0 {
			s.targets = append(s.targets, q)
		}
		q.staged = append(q.staged, en)
		q.charge(int64(size))
	}
}

func (s *spool) segmentFor(size int) *openSegment {
	if n := len(s.segments); n > 0 && s.segments[n-1].writer.Fits(size) {
		return s.segments[n-1]
	}
	segment := &openSegment{}
	if n := len(s.spare); n > 0 {
		segment, s.spare = s.spare[n-1], s.spare[:n-1]
	}
	s.lastSegment++
	segment.number = s.lastSegment
	s.segments = append(s.segments, segment)
	return segment
}

// commit stores the open commit together with settlements. Only then do queues get its messages, and publishers their
// answers.
func (s *spool) commit(settled []settlement) error {
	batch := s.writes
	s.writes = nil
	if err := s.settle(&batch, settled); err != nil {
		return err
	}
	for _, segment := range s.segments {
		key := store.NumberKey(segment.number)
		batch.Put(store.Segments, key, segment.writer.Finish(s.epoch))
		batch.Put(store.Ledgers, key, segment.ledger.Encode())
	}
	if len(batch) > 0 {
		if err := s.store.Commit(batch); err != nil {
			return err
		}
	}
	for _, q := range s.targets {
		q.admitStaged()
	}
	s.finish(nil)
	return nil
}

// finish answers those who wait for the open commit, and starts the next one.
func (s *spool) finish(err error) {
	for _, answer := range s.waiting {
		answer(err)
	}
	const maxSpare = 8
	for _, segment := range s.segments[:min(len(s.segments), maxSpare-len(s.spare))] {
		segment.writer.Reset()
		segment.ledger = segment.ledger[:0]
		s.spare = append(s.spare, segment)
	}
	clear(s.segments)
	clear(s.targets)
	clear(s.waiting)
	s.segments, s.targets, s.waiting, s.bytes = s.segments[:0], s.targets[:0], s.waiting[:0], 0
}

// settle rewrites each ledger that the settlements touch, once, and drops the segments that no queue holds any more.
func (s *spool) settle(batch *store.Batch, settled []settlement) error {
	slices.SortFunc(settled, func(a, b settlement) int { return cmp.Compare(a.position, b.position) })
	var ledger store.Ledger
	for len(settled) > 0 {
		segment := settled[0].position.Segment()
		key := store.NumberKey(segment)
		err := s.store.View(store.Ledgers, key, func(value []byte) (err error) {
			ledger, err = store.DecodeLedger(ledger, value)
			return err
		})
		if errors.Is(err, store.ErrNotFound) {
			ledger = nil // a count of failures can come after its message has moved to the dead message queue
		} else if err != nil {
			return fmt.Errorf("read ledger %d: %w", segment, err)
		}
		for ; len(settled) > 0 && settled[0].position.Segment() == segment; settled = settled[1:] {
			change := settled[0]
			if i := ledger.Find(change.position.Slot(), change.queue); i >= 0 && change.done {
				ledger[i].Queue = released
			} else if i >= 0 {
				ledger[i].Failures = max(ledger[i].Failures, change.failures)
			}
		}
		if ledger = slices.DeleteFunc(ledger, func(c store.Claim) bool { return c.Queue == released }); len(ledger) > 0 {
			batch.Put(store.Ledgers, key, ledger.Encode())
		} else {
			batch.Delete(store.Ledgers, key)
			batch.Delete(store.Segments, key)
		}
	}
	return nil
}

// released is the number of no queue.
const released = 0

// read fetches the messages of entries, with one look at each run of them that shares a segment.
func (q *queue) read(s store.Store, entries []entry) ([]Delivery, error) {
	deliveries := make([]Delivery, 0, len(entries))
	for len(deliveries) < len(entries) {
		segment := entries[len(deliveries)].position.Segment()
		err := s.View(store.Segments, store.NumberKey(segment), func(data []byte) error {
			for _, en := range entries[len(deliveries):] {
				if en.position.Segment() != segment {
					break
				}
				m, epoch, err := store.ReadMessage(data, en.position.Slot())
				if err != nil {
					return err
				}
				deliveries = append(deliveries, Delivery{Message: m, ID: DeliveryID{Epoch: epoch, Queue: q.number, Position: uint64(en.position)}, Count: int(en.failures) + 1})
			}
			return nil
		})
		if errors.Is(err, store.ErrNotFound) {
			err = fmt.Errorf("%w: %w", store.ErrCorrupt, err)
		}
		if err != nil {
			return nil, fmt.Errorf("read segment %d: %w", segment, err)
		}
	}
	return deliveries, nil
}
