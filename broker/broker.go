// Package broker runs a Pontoon broker inside a Go program. The command `pontoon serve` is a thin wrapper around it.
//
//	b, err := broker.Start(broker.Config{DataDir: dir, AdminListen: "127.0.0.1:0", RESTListen: "127.0.0.1:0"})
//	if err != nil { ... }
//	defer b.Close()
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/admin"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/bridge"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/rdp"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/rest"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/bolt"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The defaults of [Config].
const (
	DefaultAdminListen  = "127.0.0.1:8080"
	DefaultRESTListen   = "127.0.0.1:9000"
	DefaultHistoryLimit = engine.DefaultHistoryLimit
)

// Config says how to run a broker. Only DataDir is required.
type Config struct {
	// DataDir is the folder for the broker's data. It is created if need be.
	DataDir string
	// Name is what the broker calls itself. The default is the host's name.
	Name string
	// AdminListen and RESTListen are TCP addresses. Port 0 picks a free port.
	AdminListen, RESTListen string
	// AdminToken is the operator's token. The default is what admin.token in DataDir holds, generated when missing.
	AdminToken string
	// HistoryLimit is how many changesets the history keeps.
	HistoryLimit int
	// Logger receives the broker's log. The default discards it.
	Logger *slog.Logger
}

func (c *Config) complete() (err error) {
	switch {
	case c.DataDir == "":
		return errors.New("a data folder is required")
	case c.HistoryLimit < 0:
		return fmt.Errorf("the history limit must be positive, not %d", c.HistoryLimit)
	case c.Name == "":
		c.Name, err = os.Hostname()
	}
	c.AdminListen = cmp.Or(c.AdminListen, DefaultAdminListen)
	c.RESTListen = cmp.Or(c.RESTListen, DefaultRESTListen)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return err
}

// A Broker is a running broker.
type Broker struct {
	token       string
	store       store.Store
	engine      *engine.Engine
	admin, rest *listener
	close       func() error
}

// Start opens the data folder and starts to serve. When it returns, the listeners accept connections.
func Start(config Config) (*Broker, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	b := &Broker{}
	b.close = sync.OnceValue(b.shutDown)
	if err := b.start(config); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	config.Logger.Info("serving", "name", config.Name, "broker_id", b.ID(), "admin", b.AdminURL(), "rest", b.RESTURL())
	return b, nil
}

func (b *Broker) start(config Config) error {
	if err := makeDataDir(config.DataDir); err != nil {
		return err
	}
	path := filepath.Join(config.DataDir, databaseFile)
	s, err := bolt.Open(path)
	if err != nil {
		return err
	}
	b.store = s
	if b.token, err = adminToken(config); err != nil {
		return err
	}
	if err := syncDir(config.DataDir); err != nil {
		return err
	}
	// The ports come before the engine, whose workers start to deliver at once.
	if b.admin, err = listen("admin", config.AdminListen); err != nil {
		return err
	}
	if b.rest, err = listen("REST", config.RESTListen); err != nil {
		return err
	}
	b.engine, err = engine.Open(s, engine.Options{
		Name: config.Name, HistoryLimit: config.HistoryLimit, Logger: config.Logger,
		Workers: map[model.Kind]func(*engine.Engine, *model.Object) engine.Worker{
			model.KindBridge:        bridge.New,
			model.KindDeliveryPoint: rdp.New,
		},
	})
	if err != nil {
		return fmt.Errorf("load %s: %w", path, err)
	}
	b.admin.serve(admin.Handler(b.engine, b.token), config.Logger)
	b.rest.serve(rest.Handler(b.engine), config.Logger)
	return nil
}

// ID returns the identity of the broker's data, which Terraform state records as broker_id.
func (b *Broker) ID() string { return b.engine.BrokerID() }

// AdminURL returns the URL of the admin API.
func (b *Broker) AdminURL() string { return b.admin.url() }

// RESTURL returns the URL to which clients publish.
func (b *Broker) RESTURL() string { return b.rest.url() }

// AdminToken returns the operator's token.
func (b *Broker) AdminToken() string { return b.token }

// Done is closed when the broker has stopped working, which it does by itself if its disk fails. Close tells why.
func (b *Broker) Done() <-chan struct{} { return b.engine.Done() }

// Close lets requests in flight finish, stops the broker and closes its data. It may be called more than once.
func (b *Broker) Close() error { return b.close() }

func (b *Broker) shutDown() error {
	var errs []error
	for _, l := range []*listener{b.rest, b.admin} {
		if l != nil {
			errs = append(errs, l.close())
		}
	}
	if b.engine != nil {
		errs = append(errs, b.engine.Close())
	}
	if b.store != nil {
		errs = append(errs, b.store.Close())
	}
	return errors.Join(errs...)
}
