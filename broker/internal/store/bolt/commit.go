package bolt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// Commit implements [store.Store].
func (s *Store) Commit(batch store.Batch) error {
	if len(batch) == 0 {
		return nil
	} else if s.failure != nil && time.Now().Before(s.restUntil) {
		return s.failure
	}
	tx, err := s.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit
	if err := s.makeRoom(tx, batch); err != nil {
		return err
	}
	buckets := make(map[store.Table]*bbolt.Bucket, len(store.Tables))
	for _, i := range keyOrder(batch) {
		w := batch[i]
		b := buckets[w.Table]
		if b == nil {
			b = tx.Bucket([]byte(w.Table))
			// Room in a leaf is of no use in tables that only grow at the end, and doubles what a bulk load writes.
			if buckets[w.Table] = b; w.Table == store.Segments || w.Table == store.Ledgers || w.Table == store.History || len(batch) >= bulkWrites {
				b.FillPercent = 1
			}
		}
		if err := write(b, w); err != nil {
			return fmt.Errorf("write to %s: %w", w.Table, err)
		}
	}
	id, began := tx.ID(), time.Now()
	err = tx.Commit()
	if s.dirty, s.failure = err == nil, nil; err == nil {
		return s.checkInPlace()
	} else if !s.leftAsItWas(err, id) {
		return err
	}
	// Bolt walks the whole file to recover from a failed commit.
	s.failure, s.restUntil = fmt.Errorf("%w: %w", store.ErrNotWritten, cause(err)), time.Now().Add(4*time.Since(began))
	return s.failure
}

// keyOrder returns the indexes of a batch by key, with the writes to one key in their order. Bolt splits no leaf until
// the commit, so the time to fill one in any other order grows with the square of the number of keys.
func keyOrder(batch store.Batch) []int {
	order := make([]int, len(batch))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(bytes.Compare(batch[a].Key, batch[b].Key), a-b) })
	return order
}

// checkInPlace fails if the next start would not find what has just been committed.
func (s *Store) checkInPlace() error {
	info, err := os.Stat(s.file.Name())
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, s.identity) {
		return fmt.Errorf("%s has been deleted or replaced", s.file.Name())
	}
	return nil
}

// leftAsItWas tells a failed write, which harms nothing, from a failed sync, after which the kernel may have dropped
// pages that it still shows.
func (s *Store) leftAsItWas(err error, id int) (same bool) {
	failed, ok := errors.AsType[*fs.PathError](err)
	if ok && failed.Op == "write" || strings.HasPrefix(err.Error(), "file resize error") {
		_ = s.db.View(func(tx *bbolt.Tx) error {
			same = tx.ID() < id
			return nil
		})
	}
	return same
}

// cause leaves out the file's path, which is not for the clients who are told.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	steps := strings.Split(err.Error(), ": ") // bolt has flattened this one
	return errors.New(steps[len(steps)-1])
}
