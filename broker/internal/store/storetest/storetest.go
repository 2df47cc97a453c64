// Package storetest is the conformance suite of the storage contract, and a store in memory for tests
// that make more commits than a disk would sync in time.
package storetest

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

type tables map[store.Table]map[string][]byte

// Run compares a backend with maps, under seeded random batches and restarts. Each call of open must return a store
// on the same data, which is empty at first.
func Run(t *testing.T, open func() store.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{0, 0, 1, 100, 16<<10 - 1, 16 << 10, 300 << 10}
	want := newTables()
	s := open()
	for round := range 60 {
		compare(t, s, want)
		before := newTables()
		for table := range want {
			maps.Copy(before[table], want[table])
		}
		var batch store.Batch
		for range 1 + random.IntN(12) {
			table, key := store.Tables[random.IntN(len(store.Tables))], store.NumberKey(random.Uint64N(keys))
			if size := sizes[random.IntN(len(sizes))]; size == 0 {
				batch.Delete(table, key)
				delete(want[table], string(key))
			} else {
				value := bytes.Repeat([]byte{byte(random.IntN(256))}, size)
				batch.Put(table, key, value)
				want[table][string(key)] = value
			}
		}
		commitDuringBackup(t, s, batch, before)
		if round%10 == 9 {
			if err := s.Close(); err != nil {
				t.Fatal(err)
			}
			s = open()
		}
	}
	compare(t, s, want)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}

// commitDuringBackup commits a batch while a snapshot is being read, which must have none of it.
func commitDuringBackup(t *testing.T, s store.Store, batch store.Batch, want tables) {
	t.Helper()
	commit := sync.OnceValue(func() error {
		done := make(chan error)
		go func() { done <- s.Commit(batch) }()
		return <-done
	})
	copied := NewMemory()
	err := store.Fill(copied, func(read func(store.Write) error) error {
		return s.Snapshot(func(w store.Write) error { return errors.Join(commit(), read(w)) })
	})
	if err = errors.Join(err, commit()); err != nil {
		t.Fatal(err)
	}
	compare(t, copied, want)
}

const keys = 4

func compare(t *testing.T, s store.Store, want tables) {
	t.Helper()
	for table, records := range want {
		var order []string
		err := s.Scan(table, func(key, value []byte) error {
			order = append(order, string(key))
			if !bytes.Equal(value, records[string(key)]) {
				t.Errorf("scan of %s: wrong value at %x", table, key)
			}
			return nil
		})
		if err != nil || !slices.Equal(order, slices.Sorted(maps.Keys(records))) {
			t.Fatalf("scan of %s: keys %x, error %v", table, order, err)
		}
		for n := range uint64(keys) {
			var got []byte
			err := s.View(table, store.NumberKey(n), func(value []byte) error {
				got = bytes.Clone(value)
				return nil
			})
			value, exists := records[string(store.NumberKey(n))]
			if !bytes.Equal(got, value) || errors.Is(err, store.ErrNotFound) == exists {
				t.Fatalf("view of %s %d: %d bytes and error %v, want %d bytes", table, n, len(got), err, len(value))
			}
		}
	}
}
