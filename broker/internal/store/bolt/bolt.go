// Package bolt keeps a broker's tables in one bolt file, a bucket for each.
package bolt

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// A value of boxedBytes or more gets a bucket of its own, under its key. Bolt rewrites a whole leaf to change one key
// in it, so a large value would otherwise be written again each time that a neighbour came or went.
const boxedBytes = 16 << 10

var boxedKey = []byte("v")

// A Store is an open bolt file.
type Store struct {
	db *bbolt.DB
	// dirty tells that the file no longer has its list of free pages.
	dirty bool
}

var _ store.Store = (*Store)(nil)

// Open opens the file, or creates it. The caller syncs the folder of a new file.
func Open(path string) (*Store, error) {
	options := &bbolt.Options{
		Timeout: time.Second,
		// Writing the list of free pages with each commit is slow on a file that has been large. Close writes it, and
		// after a crash Open works it out again.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
		PageSize:       4096,
		NoStatistics:   true,
	}
	// Growing the map stalls readers, and address space is free, except on Windows, which grows the file to match.
	if runtime.GOOS != "windows" && strconv.IntSize == 64 {
		options.InitialMmapSize = 1 << 30
	}
	db, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another process", path)
	} else if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &Store{db: db}, nil
}

// Commit implements [store.Store].
func (s *Store) Commit(batch store.Batch) error {
	err := s.db.Update(func(tx *bbolt.Tx) error {
		buckets := make(map[store.Table]*bbolt.Bucket, len(store.Tables))
		for _, w := range batch {
			b := buckets[w.Table]
			if b == nil {
				var err error
				if b, err = tx.CreateBucketIfNotExists([]byte(w.Table)); err != nil {
					return err
				}
				if w.Table == store.Segments || w.Table == store.Ledgers || w.Table == store.History {
					b.FillPercent = 1 // these only grow at the end
				}
				buckets[w.Table] = b
			}
			if err := write(b, w); err != nil {
				return fmt.Errorf("write to %s: %w", w.Table, err)
			}
		}
		return nil
	})
	s.dirty = err == nil
	return err
}

func write(b *bbolt.Bucket, w store.Write) error {
	if b.Bucket(w.Key) != nil {
		if err := b.DeleteBucket(w.Key); err != nil {
			return err
		}
	}
	if w.Value != nil && len(w.Value) < boxedBytes {
		return b.Put(w.Key, w.Value)
	}
	if err := b.Delete(w.Key); err != nil || w.Value == nil {
		return err
	}
	box, err := b.CreateBucket(w.Key)
	if err != nil {
		return err
	}
	return box.Put(boxedKey, w.Value)
}

func unbox(b *bbolt.Bucket, key, value []byte) []byte {
	if value == nil {
		if box := b.Bucket(key); box != nil {
			return box.Get(boxedKey)
		}
	}
	return value
}

// View implements [store.Store].
func (s *Store) View(table store.Table, key []byte, read func(value []byte) error) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		if b := tx.Bucket([]byte(table)); b != nil {
			if value := unbox(b, key, b.Get(key)); value != nil {
				return read(value)
			}
		}
		return store.ErrNotFound
	})
}

// Scan implements [store.Store].
func (s *Store) Scan(table store.Table, read func(key, value []byte) error) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		b := tx.Bucket([]byte(table))
		if b == nil {
			return nil
		}
		return b.ForEach(func(key, value []byte) error { return read(key, unbox(b, key, value)) })
	})
}

// Close saves the list of free pages, which makes the next Open quick and the file readable by any bolt, and closes
// the file. It writes nothing if there was no commit or the last one failed.
func (s *Store) Close() error {
	var err error
	if s.dirty {
		s.db.NoFreelistSync = false
		err = s.db.Update(func(*bbolt.Tx) error { return nil })
	}
	return errors.Join(err, s.db.Close())
}
