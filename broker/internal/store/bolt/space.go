package bolt

import (
	"fmt"
	"os"

	"go.etcd.io/bbolt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// The file is given its blocks before bolt needs them, so that a full disk is known before a commit and not in the
// middle of it. Bolt needs free pages even to delete, and so the file keeps a reserve: messages may use none of it, new
// and growing sessions a quarter, configuration half, sessions that come and go three quarters, and settlements all.
const (
	reserveBytes = 8 << 20
	// The file grows by an eighth, within these limits.
	minGrowth, maxGrowth = 1 << 20, 64 << 20
)

// demand returns roughly what a batch takes, and how much it must leave.
func demand(tx *bbolt.Tx, batch store.Batch) (need, floor int64) {
	for _, w := range batch {
		if w.Value == nil {
			continue
		}
		need += int64(len(w.Key) + len(w.Value) + min(len(w.Value), pageBytes)) // pages are not filled
		switch w.Table {
		case store.Segments, store.Retained:
			floor = reserveBytes
		case store.Sessions:
			const timeBytes = 64 // of when it disconnected
			b := tx.Bucket([]byte(w.Table))
			if floor = max(floor, reserveBytes/4); len(w.Value) > len(unbox(b, w.Key, b.Get(w.Key)))+timeBytes {
				floor = max(floor, reserveBytes*3/4)
			}
		case store.Ledgers, store.Intakes:
		default:
			floor = max(floor, reserveBytes/2)
		}
	}
	return need, floor
}

// claimTail takes the end of the file as the reserve. A copy of a file may have a hole there.
func (s *Store) claimTail() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) error {
		if s.allocated = tx.Size(); info.Size() > s.allocated && allocate(s.file, s.allocated, info.Size()) == nil {
			s.allocated = info.Size()
		}
		return nil
	})
}

// makeRoom grows the file for a batch if it must, or refuses the batch.
func (s *Store) makeRoom(tx *bbolt.Tx, batch store.Batch) error {
	need, floor := demand(tx, batch)
	used := tx.Size()
	if s.allocated = max(s.allocated, used); s.allocated-used >= need+reserveBytes {
		return nil
	}
	size := used + need + reserveBytes + min(max(used/8, minGrowth), maxGrowth)
	err := allocate(s.file, s.allocated, size)
	if err == nil {
		s.allocated = size
		return nil
	}
	_ = s.file.Truncate(s.allocated) // gives back what it did get
	// The count is from the end of the last transaction, which may be a refused one: it is right by the second try.
	free := int64(s.db.Stats().FreePageN) * pageBytes
	if floor == 0 || s.allocated-used+free >= need+floor {
		return nil
	}
	return fmt.Errorf("%w: %w", store.ErrNotWritten, cause(err))
}

// writeZeros gives a part of a file its blocks where the system has no better way.
func writeZeros(f *os.File, from, to int64) error {
	zeros := make([]byte, minGrowth)
	for ; from < to; from += minGrowth {
		if _, err := f.WriteAt(zeros[:min(minGrowth, to-from)], from); err != nil {
			return err
		}
	}
	return nil
}
