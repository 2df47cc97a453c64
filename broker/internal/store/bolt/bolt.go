// Package bolt keeps a broker's tables in one bolt file, a bucket for each.
package bolt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

const (
	pageBytes  = 4096
	bulkWrites = 500
)

// A Store is an open bolt file.
type Store struct {
	db       *bbolt.DB
	file     *os.File // bolt's own
	identity fs.FileInfo

	// These belong to the goroutine that commits.
	allocated int64 // how much of the file is known to have blocks on the disk
	// dirty tells that the file no longer has its list of free pages.
	dirty     bool
	failure   error // of the last write, which stands for those that are asked for until restUntil
	restUntil time.Time
}

var _ store.Store = (*Store)(nil)

// Open checks the file and opens it, or creates it. The caller syncs the folder of a new file.
func Open(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	s := &Store{}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.create(path)
	} else if err == nil {
		if err = inspect(path, info.Size()); err == nil {
			err = s.open(path, info.Size())
		}
		if err == nil {
			err = s.confirm()
		}
	}
	if err == nil {
		err = s.claimTail()
	}
	if err == nil {
		s.identity, err = s.file.Stat()
	}
	if err == nil {
		return s, nil
	}
	if s.db != nil {
		_ = s.db.Close()
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another process", path)
	}
	return nil, fmt.Errorf("open %s: %w", path, err)
}

func (s *Store) open(path string, size int64) (err error) {
	options := &bbolt.Options{
		Timeout: time.Second,
		// Writing the list of free pages with each commit is slow on a file that has been large. Close writes it, and
		// after a crash Open works it out again.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
		PageSize:       pageBytes,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			s.file, err = os.OpenFile(name, flag, mode)
			return s.file, err
		},
	}
	// To grow the map, a commit waits for every reader, and a backup is a long one. Address space is free, except on
	// Windows, which grows the file to match.
	if runtime.GOOS != "windows" && strconv.IntSize == 64 {
		options.InitialMmapSize = int(2*size + 64<<30)
	}
	if s.db, err = bbolt.Open(path, 0o600, options); err == nil {
		s.db.AllocSize = 0 // where bolt has to grow the file itself, it must leave no hole
	}
	return err
}

// confirm makes the last commit durable before anybody sees it. If the last process died before its final sync, or
// that sync failed, the commit's meta page is only in the page cache, which may not even know that it has to write it.
func (s *Store) confirm() error {
	pages := make([]byte, 2*pageBytes)
	if _, err := s.file.ReadAt(pages, 0); err != nil {
		return err
	}
	_, err := s.file.WriteAt(pages, 0)
	return errors.Join(err, s.file.Sync())
}

func (s *Store) create(path string) error {
	if err := s.open(path, 0); err != nil {
		return err
	}
	s.dirty = true
	return s.db.Update(func(tx *bbolt.Tx) error {
		for _, table := range store.Tables {
			if _, err := tx.CreateBucket([]byte(table)); err != nil {
				return err
			}
		}
		return nil
	})
}

// View implements [store.Store].
func (s *Store) View(table store.Table, key []byte, read func(value []byte) error) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		b := tx.Bucket([]byte(table))
		if value := unbox(b, key, b.Get(key)); value != nil {
			return read(value)
		}
		return store.ErrNotFound
	})
}

// Scan implements [store.Store].
func (s *Store) Scan(table store.Table, read func(key, value []byte) error) error {
	return s.db.View(func(tx *bbolt.Tx) error { return scan(tx, table, read) })
}

// Snapshot implements [store.Store]. No page is reused while it lasts, so the file grows with the traffic meanwhile.
func (s *Store) Snapshot(read func(store.Write) error) error {
	return s.db.View(func(tx *bbolt.Tx) error {
		for _, table := range store.Tables {
			if err := scan(tx, table, func(key, value []byte) error { return read(store.Write{Table: table, Key: key, Value: value}) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// Close saves the list of free pages, which makes the next Open quick and the file readable by any bolt, and closes
// the file. It writes nothing if there was no commit or the last one failed.
func (s *Store) Close() error {
	var err error
	if s.dirty {
		s.db.NoFreelistSync = false
		var id int
		err = s.db.Update(func(tx *bbolt.Tx) error {
			id = tx.ID()
			return nil
		})
		if err != nil && s.leftAsItWas(err, id) {
			err = nil
		}
	}
	return errors.Join(err, s.db.Close())
}
