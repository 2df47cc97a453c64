package engine

import (
	"cmp"
	"crypto/rand"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	// whether they were committed. Both are called on the commit loop. The faults name no VPN outside the scope.
	Prepare(transitions []*model.Transition, scope model.Scope) (finish func(committed bool), faults model.Faults)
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
	tokens   map[tokenHash]*model.Token

	settlements settlements
	loop        loop
	throttle    *throttle
	trouble     atomic.Pointer[trouble]
	uploads     *uploads

	// These belong to the commit loop.
	spool     spool
	journal   journal
	lastQueue uint64                // the highest queue number that the store may mention
	unsaved   map[*Session]struct{} // those that the open commit must write
	intakes   unsavedIntakes
	// mustStore tells that the edit in progress has changed what the store holds.
	mustStore     bool
	lastComplaint time.Time // of a refused commit
	// nextExpiry is no later than the first expiry of a session or a retained message, or zero if there is none.
	nextExpiry time.Time
}

// Open loads what the store holds and starts the engine. The store stays the caller's, to close after the engine.
func Open(s store.Store, options Options) (*Engine, error) {
	e := newEngine(s, options)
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

// Inspect loads what a store holds without starting anything, and counts it. A new store gets its identity.
func Inspect(s store.Store) (model.Contents, error) {
	e := newEngine(s, Options{})
	if err := e.load(); err != nil {
		return model.Contents{}, err
	}
	contents := model.Contents{BrokerID: e.brokerID, Revision: e.revision, Objects: len(e.config.Objects())}
	for _, v := range e.vpns {
		status := v.status(model.Health{})
		contents.Messages += status.Messages + status.SessionMessages
	}
	return contents, nil
}

func newEngine(s store.Store, options Options) *Engine {
	options.HistoryLimit = cmp.Or(options.HistoryLimit, DefaultHistoryLimit)
	options.SessionMaxSpool = cmp.Or(options.SessionMaxSpool, DefaultSessionMaxSpool)
	options.SessionExpiry = cmp.Or(options.SessionExpiry, DefaultSessionExpiry)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &Engine{
		options: options, store: s, config: model.NewConfig(nil), vpns: map[string]*vpn{}, unsaved: map[*Session]struct{}{},
		workers:     workers{running: map[model.Key]*runningWorker{}},
		tokens:      map[tokenHash]*model.Token{},
		settlements: settlements{ready: make(chan struct{}, 1)},
		intakes:     unsavedIntakes{map[*intake]struct{}{}, map[*intake]struct{}{}},
		loop:        newLoop(),
		spool:       newSpool(s),
		throttle:    newThrottle(),
		uploads:     newUploads(),
	}
}

func newID() string { return strings.ToLower(rand.Text()) }

// Close stops the workers, commits what is outstanding and stops. It returns the store's error, if that failed.
func (e *Engine) Close() error {
	e.stopWorkers()
	e.loop.requestStop()
	<-e.loop.done
	return e.loop.err
}

// Done is closed when the engine has stopped, by Close or because its store failed.
func (e *Engine) Done() <-chan struct{} { return e.loop.done }

// BrokerID returns the identity of the broker's data, which is drawn when the store is first opened.
func (e *Engine) BrokerID() string { return e.brokerID }

// Backup writes all that the store holds at one moment, while the engine goes on.
func (e *Engine) Backup(w io.Writer) error { return store.WriteBackup(w, e.store) }

// Listing returns the configuration of the VPNs in a scope, at one revision.
func (e *Engine) Listing(scope model.Scope) *model.Listing {
	e.mu.RLock()
	objects, revision := e.config.Objects(), e.revision
	e.mu.RUnlock()
	objects = slices.DeleteFunc(objects, func(o *model.Object) bool { return !scope.Covers(o.VPN()) })
	return &model.Listing{BrokerID: e.brokerID, BrokerName: e.options.Name, Revision: revision, Scope: scope, Objects: model.SortObjects(objects)}
}

// VPNs returns the VPNs, by name.
func (e *Engine) VPNs() []*model.Object {
	e.mu.RLock()
	defer e.mu.RUnlock()
	objects := make([]*model.Object, 0, len(e.vpns))
	for name := range e.vpns {
		objects = append(objects, e.config.Get(model.NewKey(model.KindVPN, name)))
	}
	return model.SortObjects(objects)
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
