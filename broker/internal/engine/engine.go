package engine

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The defaults of [Options].
const (
	DefaultHistoryLimit    = 10000
	DefaultSessionMaxSpool = 100_000_000
	DefaultSessionExpiry   = 7 * 24 * time.Hour
)

// Ports is what a changeset can fail on outside the store.
type Ports interface {
	// Prepare opens the ports that transitions need. Unless it returns faults, finish is then called, once, and told
	// whether they were committed. Both are called on the commit loop.
	Prepare(transitions []*model.Transition) (finish func(committed bool), faults model.Faults)
	// Trouble returns why one of a VPN's ports is not open, or "".
	Trouble(vpn *model.Object) string
}

// Options configure an engine.
type Options struct {
	// Name is what the broker calls itself.
	Name string
	// HistoryLimit is how many changesets the history keeps. Zero means DefaultHistoryLimit.
	HistoryLimit int
	// SessionMaxSpool is the most bytes that one session holds, and SessionExpiry the longest that it outlives its
	// connection. Zero means the default.
	SessionMaxSpool int64
	SessionExpiry   time.Duration
	// Ports, if set, opens the VPNs' own ports.
	Ports Ports
	// Workers has, for each kind of object that does something by itself, the function that makes its worker.
	Workers map[model.Kind]func(*Engine, *model.Object) Worker
	Logger  *slog.Logger
}

// An Engine runs one broker on a store. Its methods may be called from any goroutine.
type Engine struct {
	options  Options
	store    store.Store
	brokerID string

	mu       sync.RWMutex
	revision uint64
	config   *model.Config
	vpns     map[string]*vpn
	workers  workers

	settlements settlements
	loop        loop

	// These belong to the commit loop.
	spool     spool
	journal   journal
	lastQueue uint64                // the highest queue number that the store may mention
	unsaved   map[*Session]struct{} // those that the open commit must write
	intakes   unsavedIntakes
	// nextExpiry is no later than the first expiry of a session or a retained message, or zero if there is none.
	nextExpiry time.Time
}

// Open loads what the store holds and starts the engine. The store stays the caller's, to close after the engine.
func Open(s store.Store, options Options) (*Engine, error) {
	options.HistoryLimit = cmp.Or(options.HistoryLimit, DefaultHistoryLimit)
	options.SessionMaxSpool = cmp.Or(options.SessionMaxSpool, DefaultSessionMaxSpool)
	options.SessionExpiry = cmp.Or(options.SessionExpiry, DefaultSessionExpiry)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	e := &Engine{
		options: options, store: s, config: model.NewConfig(nil), vpns: map[string]*vpn{}, unsaved: map[*Session]struct{}{},
		workers:     workers{running: map[model.Key]*runningWorker{}},
		settlements: settlements{ready: make(chan struct{}, 1)},
		intakes:     unsavedIntakes{map[*intake]struct{}{}, map[*intake]struct{}{}},
		loop:        newLoop(),
		spool:       newSpool(s),
	}
	if err := e.load(); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, o := range e.config.Objects() {
		e.startWorker(o)
	}
	go e.run()
	return e, nil
}

func newID() string { return strings.ToLower(rand.Text()) }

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
	numbers := map[model.Key]uint64{}
	for _, r := range records {
		e.config.Put(r.Object)
		numbers[r.Object.Key] = r.Queue
	}
	queues := map[uint64]*queue{}
	for _, o := range model.SortObjects(e.config.Objects()) {
		if parent, ok := o.Parent(); ok && e.config.Get(parent) == nil {
			return fmt.Errorf("%w: %s is missing", store.ErrCorrupt, parent.Label())
		}
		e.install(o, numbers[o.Key])
		if o.Kind == model.KindQueue {
			queues[numbers[o.Key]] = e.queue(o.Key)
			e.lastQueue = max(e.lastQueue, numbers[o.Key])
		}
	}
	if err := e.loadSessions(queues); err != nil {
		return fmt.Errorf("read sessions: %w", err)
	}
	if err := e.loadRetained(); err != nil {
		return fmt.Errorf("read retained messages: %w", err)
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
	return store.ScanLedgers(e.store, func(segment uint64, ledger store.Ledger) {
		e.spool.lastSegment = segment
		for _, c := range ledger {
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

// Close stops the workers, commits what is outstanding and stops. It returns the store's error, if that failed.
func (e *Engine) Close() error {
	e.stopWorkers()
	e.loop.requestStop()
	<-e.loop.done
	return e.loop.err
}

// Done is closed when the engine has stopped, by Close or because a commit failed.
func (e *Engine) Done() <-chan struct{} { return e.loop.done }

// BrokerID returns the identity of the broker's data, which is drawn when the store is first opened.
func (e *Engine) BrokerID() string { return e.brokerID }

// Listing returns the whole configuration, at one revision.
func (e *Engine) Listing() *model.Listing {
	e.mu.RLock()
	objects, revision := e.config.Objects(), e.revision
	e.mu.RUnlock()
	return &model.Listing{
		BrokerID: e.brokerID, BrokerName: e.options.Name, Revision: revision,
		Scope: []string{model.ScopeAll}, Objects: model.SortObjects(objects),
	}
}

// queue returns the queue with a key, or nil. The caller holds e.mu or is the commit loop.
func (e *Engine) queue(key model.Key) *queue {
	if v := e.vpns[key.VPN()]; v != nil && key.Kind == model.KindQueue {
		return v.queues[key.Name()]
	}
	return nil
}

// Exists reports whether there is an object with a key.
func (e *Engine) Exists(key model.Key) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.config.Get(key) != nil
}
