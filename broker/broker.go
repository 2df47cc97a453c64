// Package broker runs a Pontoon broker inside a Go program. The command `pontoon serve` is a thin wrapper around it.
//
//	b, err := broker.Start(broker.Config{DataDir: dir})
//	if err != nil { ... }
//	defer b.Close()
package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/admin"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/bridge"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/metrics"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/mqtt"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/rdp"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/rest"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Broker is a running broker.
type Broker struct {
	config  Config
	token   string
	data    *dataDir
	metrics *metrics.Metrics
	engine  *engine.Engine
	admin   net.Listener
	ports   *ports.Set
	bridges *bridge.Hub

	// closers undo the steps of starting, last first.
	closers []func() error
	close   func() error
}

// Start opens the data folder and starts to serve. When it returns, the listeners accept connections.
func Start(config Config) (*Broker, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	b := &Broker{config: config, metrics: metrics.New()}
	b.close = sync.OnceValue(func() error {
		var errs []error
		for _, closer := range slices.Backward(b.closers) {
			errs = append(errs, closer())
		}
		return errors.Join(errs...)
	})
	if err := b.start(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	config.Logger.Info("serving", "name", config.Name, "broker_id", b.ID(), "admin", b.AdminURL(), "rest", b.RESTURL(), "mqtt", b.MQTTURL())
	return b, nil
}

func (b *Broker) onClose(closer func()) {
	b.closers = append(b.closers, func() error {
		closer()
		return nil
	})
}

func (b *Broker) start() error {
	s, err := b.openData()
	if err != nil {
		return err
	}
	// The ports come before the engine, whose workers start to deliver at once.
	if err := b.listen(); err != nil {
		return err
	}
	c := &b.config
	b.engine, err = engine.Open(s, engine.Options{
		Name: c.Name, HistoryLimit: c.HistoryLimit, SessionMaxSpool: c.SessionMaxSpool, SessionExpiry: c.SessionExpiry,
		Ports: b.ports, Logger: c.Logger,
		Workers: map[model.Kind]func(*engine.Engine, *model.Object) engine.Worker{
			model.KindBridge:        b.bridges.Worker,
			model.KindDeliveryPoint: rdp.Workers(outbound.Guard(c.DenyOutbound), c.Logger),
		},
	})
	if err != nil {
		return fmt.Errorf("load %s: %w", b.data.file(databaseFile), err)
	}
	b.closers = append(b.closers, b.engine.Close)
	if err := b.data.remember(b.ID()); err != nil {
		return err
	}
	b.serve()
	return nil
}

func (b *Broker) openData() (s store.Store, err error) {
	if b.data, err = lockDataDir(b.config.DataDir); err != nil {
		return nil, err
	}
	b.closers = append(b.closers, b.data.unlock)
	if err := b.data.makePrivate(b.config.Logger); err != nil {
		return nil, err
	}
	if s, err = b.data.openDatabase(); err != nil {
		return nil, err
	}
	b.closers = append(b.closers, s.Close)
	b.metrics.Gauge("pontoon_store_bytes", "Size of the data file, its free space included.", func() float64 { return float64(b.data.databaseBytes()) })
	b.token, err = b.data.adminToken(b.config)
	return b.metrics.Watch(s), err
}

func (b *Broker) listen() (err error) {
	c := &b.config
	options := bridge.Options{Name: c.Name, Guard: c.DenyOutbound, Logger: c.Logger}
	var own *certificate
	if c.TLSCertFile != "" {
		if own, err = loadCertificate(*c); err != nil {
			return err
		}
		options.Certificate = own.current
		b.metrics.Gauge("pontoon_certificate_expiry_timestamp_seconds", "When the broker's certificate expires.",
			func() float64 { return float64(own.current().Leaf.NotAfter.Unix()) })
	}
	b.bridges = bridge.NewHub(options)

	if b.admin, err = net.Listen("tcp", c.AdminListen); err != nil {
		return fmt.Errorf("admin listener: %w", err)
	}
	if b.admin = ports.NewLimit("admin", maxAdminConnections, c.Logger).Listener(b.admin); own != nil {
		b.admin = tls.NewListener(b.admin, own.serverConfig(tls.NoClientCert))
	}
	b.onClose(func() { _ = b.admin.Close() }) // its server does that too, if it gets to run

	limit := ports.NewLimit("REST and MQTT", c.MaxConnections, c.Logger)
	b.metrics.Gauge("pontoon_connections", "Connections to the REST and MQTT ports.", func() float64 { return float64(limit.Open()) })
	b.metrics.Gauge("pontoon_max_connections", "The limit of those.", func() float64 { return float64(c.MaxConnections) })
	// Which authorities count for a client's certificate depends on the VPN, which is not known until it logs in.
	if b.ports, err = ports.Listen(c.RESTListen, c.MQTTListen, own.serverConfig(tls.RequestClientCert), limit, c.Logger); err != nil {
		return err
	}
	b.onClose(b.ports.Close)
	return nil
}

func (b *Broker) serve() {
	logger := b.config.Logger
	mqttServer := mqtt.New(b.engine, logger)
	b.onClose(mqttServer.Close)
	b.onClose(b.bridges.Close)

	upgrade := func(w http.ResponseWriter, r *http.Request, c *ports.Conn) {
		if r.URL.Path == bridge.Path {
			b.bridges.Upgrade(b.engine, w, r, c)
		} else {
			mqttServer.Upgrade(w, r, c)
		}
	}
	restServer, restConns := rest.New(b.engine, upgrade), newFunnel()
	b.onClose(restServer.Close)
	restHTTP := serveHTTP(&http.Server{Handler: restServer, ConnContext: rest.ConnContext}, restConns, logger)

	b.ports.Serve(map[ports.Protocol]func(*ports.Conn){
		ports.REST: func(c *ports.Conn) { restConns.add(rest.Adopt(c)) },
		ports.MQTT: mqttServer.Serve,
	}, b.engine.Listing(model.Everything).Objects)

	// Last, so that no changeset comes before the VPNs' ports are open.
	adminHTTP := serveHTTP(&http.Server{Handler: admin.Handler(b.engine, b.metrics, b.token)}, b.admin, logger)
	b.closers = append(b.closers, func() error {
		var servers errgroup.Group
		servers.Go(adminHTTP.close)
		b.ports.Close()
		restServer.Interrupt()
		servers.Go(restHTTP.close)
		return servers.Wait()
	})
}

// ID returns the identity of the broker's data, which Terraform state records as broker_id.
func (b *Broker) ID() string { return b.engine.BrokerID() }

func (b *Broker) url(scheme, address string) string {
	if b.config.TLSCertFile != "" {
		scheme += "s"
	}
	return scheme + "://" + address
}

// AdminURL returns the URL of the admin API.
func (b *Broker) AdminURL() string { return b.url("http", b.admin.Addr().String()) }

// RESTURL returns the URL for REST clients, which is also that for MQTT over WebSocket.
func (b *Broker) RESTURL() string { return b.url("http", b.ports.Address(ports.REST)) }

// MQTTURL returns the URL for MQTT clients, with the scheme mqtt or mqtts.
func (b *Broker) MQTTURL() string { return b.url("mqtt", b.ports.Address(ports.MQTT)) }

// AdminToken returns the operator's token.
func (b *Broker) AdminToken() string { return b.token }

// Done is closed when the broker has stopped working, which it does by itself if its disk fails. Close tells why.
func (b *Broker) Done() <-chan struct{} { return b.engine.Done() }

// Close lets requests in flight finish, stops the broker and closes its data. It may be called more than once.
func (b *Broker) Close() error { return b.close() }
