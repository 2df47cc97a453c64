package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func (e *Engine) load() error {
	meta, err := store.ReadMeta(e.store)
	if errors.Is(err, store.ErrNotFound) {
		meta, err = e.initialise()
	}
	if err != nil {
		return err
	}
	e.brokerID, e.revision = meta.BrokerID, meta.Revision

	records, err := store.ReadObjects(e.store)
	if err != nil {
		return fmt.Errorf("read objects: %w", err)
	}
	// Those of each kind are in order already, which makes this quick.
	slices.SortStableFunc(records, func(a, b store.ObjectRecord) int { return a.Object.Compare(b.Object.Key) })
	objects := make([]*model.Object, len(records))
	for i, r := range records {
		objects[i] = r.Object
	}
	e.config = model.NewConfig(objects)
	queues := map[uint64]*queue{}
	for _, r := range records {
		o := r.Object
		if parent, ok := o.Parent(); ok && e.config.Get(parent) == nil {
			return fmt.Errorf("%w: %s is missing", store.ErrCorrupt, parent.Label())
		}
		e.install(o, r.Queue)
		if o.Kind == model.KindQueue {
			queues[r.Queue] = e.queue(o.Key)
			e.lastQueue = max(e.lastQueue, r.Queue)
		}
	}
	if err := e.loadSessions(queues); err != nil {
		return fmt.Errorf("read sessions: %w", err)
	}
	if err := e.loadRetained(); err != nil {
		return fmt.Errorf("read retained messages: %w", err)
	}
	if err := e.loadTokens(); err != nil {
		return fmt.Errorf("read tokens: %w", err)
	}
	if err := e.loadIntakes(); err != nil {
		return fmt.Errorf("read intakes: %w", err)
	}
	if err := e.loadMessages(queues); err != nil {
		return fmt.Errorf("read ledgers: %w", err)
	}
	return e.journal.load(e.store)
}

// initialise gives a new store its identity, but never one that has lost it.
func (e *Engine) initialise() (store.Meta, error) {
	for _, table := range store.Tables {
		err := e.store.Scan(table, func(_, _ []byte) error {
			return fmt.Errorf("%w: there are %s but no meta record", store.ErrCorrupt, table)
		})
		if err != nil {
			return store.Meta{}, err
		}
	}
	meta := store.Meta{BrokerID: newID()}
	var batch store.Batch
	batch.PutMeta(meta.BrokerID, 0)
	return meta, e.store.Commit(batch)
}

func (e *Engine) loadMessages(queues map[uint64]*queue) error {
	return store.ScanLedgers(e.store, func(segment uint64, ledger *store.Ledger) {
		if e.spool.lastSegment = segment; ledger.Sparse() {
			e.spool.sparse[segment] = time.Time{}
		}
		for _, c := range ledger.Claims {
			position := store.At(segment, c.Slot)
			e.lastQueue = max(e.lastQueue, c.Queue)
			if q := queues[c.Queue]; q != nil {
				q.add(entry{position: position, expires: c.Expires, size: c.Size, failures: c.Failures})
			} else {
				// The broker stopped between deleting a queue and releasing its messages.
				e.settlements.add(settlement{position: position, queue: c.Queue, done: true})
			}
		}
	})
}
