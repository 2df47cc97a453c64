package storetest

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

type memory struct {
	mu     sync.RWMutex
	tables tables
}

// NewMemory returns an empty store, which keeps its records when it is closed.
func NewMemory() store.Store { return &memory{tables: newTables()} }

func newTables() tables {
	t := tables{}
	for _, table := range store.Tables {
		t[table] = map[string][]byte{}
	}
	return t
}

func (m *memory) Commit(batch store.Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range batch {
		if m.tables[w.Table][string(w.Key)] = bytes.Clone(w.Value); w.Value == nil {
			delete(m.tables[w.Table], string(w.Key))
		}
	}
	return nil
}

func (m *memory) View(table store.Table, key []byte, read func([]byte) error) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if value, ok := m.tables[table][string(key)]; ok {
		return read(value)
	}
	return store.ErrNotFound
}

func (m *memory) Scan(table store.Table, read func(key, value []byte) error) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, key := range slices.Sorted(maps.Keys(m.tables[table])) {
		if err := read([]byte(key), m.tables[table][key]); err != nil {
			return err
		}
	}
	return nil
}

func (m *memory) Snapshot(read func(store.Write) error) error {
	var all store.Batch
	m.mu.RLock()
	for _, table := range store.Tables {
		for _, key := range slices.Sorted(maps.Keys(m.tables[table])) {
			all.Put(table, []byte(key), m.tables[table][key])
		}
	}
	m.mu.RUnlock()
	for _, w := range all {
		if err := read(w); err != nil {
			return err
		}
	}
	return nil
}

func (m *memory) Close() error { return nil }
