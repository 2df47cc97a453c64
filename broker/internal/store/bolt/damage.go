package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// Bolt trusts its file: given a damaged one it panics, faults, or quietly goes back one commit. These checks come first.

func damage(format string, args ...any) error {
	return fmt.Errorf("%w: %s", store.ErrCorrupt, fmt.Sprintf(format, args...))
}

func (s *Store) openChecked(path string, size int64) (err error) {
	freelistSaved, err := checkMetaPages(path, size)
	if err != nil {
		return err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = damage("%v", p)
		}
	}()
	// To open a file for writing, bolt walks it on a goroutine of its own, whose panic nobody can recover from.
	if err := checkTables(path); err != nil {
		return err
	}
	if err := s.open(path, size); err != nil || !freelistSaved {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) (err error) {
		for fault := range tx.Check() {
			err = damage("%v", fault)
		}
		return err
	})
}

// checkMetaPages requires both of them to be whole. Each record is within one sector, which a power loss does not tear.
func checkMetaPages(path string, size int64) (freelistSaved bool, err error) {
	const header, freelistAt, pagesAt, transactionAt, checksumAt = 16, 32, 40, 48, 56
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	var pages [2 * pageBytes]byte
	if size < int64(len(pages)) {
		return false, errors.Join(damage("the file is cut short, at %d bytes", size), f.Close())
	}
	_, err = f.ReadAt(pages[:], 0)
	if err = errors.Join(err, f.Close()); err != nil {
		return false, err
	}
	var latest uint64
	for i := range 2 {
		meta := pages[i*pageBytes+header:]
		field := func(at int) uint64 { return binary.NativeEndian.Uint64(meta[at:]) }
		hash := fnv.New64a()
		hash.Write(meta[:checksumAt])
		switch want := int64(field(pagesAt)) * pageBytes; {
		case hash.Sum64() != field(checksumAt):
			return false, damage("meta page %d fails its checksum", i)
		case size < want:
			return false, damage("the file is cut short, at %d of %d bytes", size, want)
		case field(transactionAt) >= latest:
			latest, freelistSaved = field(transactionAt), field(freelistAt) != ^uint64(0)
		}
	}
	return freelistSaved, nil
}

func checkTables(path string) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	return db.View(func(tx *bbolt.Tx) error {
		for _, table := range store.Tables {
			b := tx.Bucket([]byte(table))
			if b == nil {
				return damage("the table %s is missing", table)
			}
			var sum uint64
			err := scan(tx, table, func(key, value []byte) error {
				if sum += keyDigest(key); len(value) == 0 {
					return damage("a record in %s is empty", table)
				}
				runtime.KeepAlive(value[len(value)-1]) // faults if its length is wrong by much
				return nil
			})
			if err != nil {
				return err
			}
			if sum != b.Sequence() {
				return damage("records are missing from the table %s", table)
			}
		}
		return nil
	})
}
