// Package broker runs a Pontoon broker inside a Go program. The command `pontoon serve` is a thin wrapper around it.
//
//	b, err := broker.Start(broker.Config{DataDir: dir})
//	if err != nil { ... }
//	defer b.Close()
package broker

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/admin"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/console"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/metrics"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
)

// A Broker is a running broker or, on JetStream, one of its processes.
type Broker struct {
	config      Config
	token       string
	data        *dataDir     // may be nil on JetStream
	certificate *certificate // nil without TLS
	metrics     *metrics.Metrics
	admin       net.Listener
	limit       *ports.Limit
	// addresses are those of the client ports, once they have been bound.
	addresses map[ports.Protocol]string

	// service is the latest, or nil if the process has only stood by.
	service atomic.Pointer[service]
	done    <-chan struct{}

	closers closers
	close   func() error
}

// closers undo the steps of starting, last first.
type closers []func() error

func (c *closers) add(closer func()) {
	*c = append(*c, func() error {
		closer()
		return nil
	})
}

func (c *closers) run() error {
	var errs []error
	for _, closer := range slices.Backward(*c) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Start opens the data and starts to serve. When it returns, the listeners accept connections. On JetStream the process
// may stand by instead, with only the admin listener open: see [Broker.Serving].
func Start(config Config) (*Broker, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	b := &Broker{config: config, metrics: metrics.New()}
	b.close = sync.OnceValue(b.closers.run)
	start := b.startAlone
	if config.JetStream != nil {
		start = b.join
	}
	if err := start(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// startAlone serves the data in the folder.
func (b *Broker) startAlone() error {
	if err := b.lockData(); err != nil {
		return err
	}
	database, err := b.data.openDatabase()
	if err != nil {
		return err
	}
	b.closers = append(b.closers, database.Close)
	b.metrics.Gauge("pontoon_store_bytes", "Size of the data file, its free space included.", func() float64 { return float64(b.data.databaseBytes()) })
	clients, err := b.listen(rand.Text())
	if err != nil {
		return err
	}
	s, err := b.newService(database, clients)
	if err != nil {
		return fmt.Errorf("load %s: %w", b.data.file(databaseFile), err)
	}
	b.closers, b.done = append(b.closers, s.closers.run), s.engine.Done()
	if err := b.data.remember(s.engine.BrokerID()); err != nil {
		return err
	}
	b.serve(s)
	b.serveAdmin()
	return nil
}

func (b *Broker) lockData() (err error) {
	if b.data, err = lockDataDir(b.config.DataDir); err != nil {
		return err
	}
	b.closers = append(b.closers, b.data.unlock)
	return b.data.makePrivate(b.config.Logger)
}

// listen settles on the operator's token, which is the fresh one if there is no other, and binds every port.
func (b *Broker) listen(freshToken string) (clients *ports.Set, err error) {
	c := &b.config
	if c.AdminToken != "" {
		b.token, err = checkedToken(c.AdminToken, "the admin token")
	} else {
		b.token, err = b.data.adminToken(freshToken, c.Logger)
	}
	if err != nil {
		return nil, err
	}
	if c.TLSCertFile != "" {
		if b.certificate, err = loadCertificate(*c); err != nil {
			return nil, err
		}
		b.metrics.Gauge("pontoon_certificate_expiry_timestamp_seconds", "When the broker's certificate expires.",
			func() float64 { return float64(b.certificate.current().Leaf.NotAfter.Unix()) })
	}

	if b.admin, err = net.Listen("tcp", c.AdminListen); err != nil {
		return nil, fmt.Errorf("admin listener: %w", err)
	}
	if b.admin = ports.NewLimit("admin", maxAdminConnections, c.Logger).Listener(b.admin); b.certificate != nil {
		b.admin = tls.NewListener(b.admin, b.certificate.serverConfig(tls.NoClientCert))
	}
	b.closers.add(func() { _ = b.admin.Close() }) // its server does that too, if it gets to run

	b.limit = ports.NewLimit("REST and MQTT", c.MaxConnections, c.Logger)
	b.metrics.Gauge("pontoon_connections", "Connections to the REST and MQTT ports.", func() float64 { return float64(b.limit.Open()) })
	b.metrics.Gauge("pontoon_max_connections", "The limit of those.", func() float64 { return float64(c.MaxConnections) })
	if clients, err = b.listenForClients(c.RESTListen, c.MQTTListen); err == nil {
		b.addresses = map[ports.Protocol]string{ports.REST: clients.Address(ports.REST), ports.MQTT: clients.Address(ports.MQTT)}
	}
	return clients, err
}

func (b *Broker) listenForClients(rest, mqtt string) (*ports.Set, error) {
	// Which authorities count for a client's certificate depends on the VPN, which is not known until it logs in.
	return ports.Listen(rest, mqtt, b.certificate.serverConfig(tls.RequestClientCert), b.limit, b.config.Logger)
}

// serveAdmin is the last step of starting. At the end, requests of all kinds get the same time to finish.
func (b *Broker) serveAdmin() {
	standby := admin.Standby()
	server := serveHTTP(&http.Server{Handler: console.Beside(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s := b.serving(); s != nil {
			s.admin.ServeHTTP(w, r)
		} else {
			standby.ServeHTTP(w, r)
		}
	}))}, b.admin, b.config.Logger)
	b.closers = append(b.closers, func() error {
		closed := make(chan error)
		go func() { closed <- server.close() }()
		if s := b.service.Load(); s != nil {
			_ = s.dismiss() // closing the service returns that again
		}
		return <-closed
	})
}

func (b *Broker) serving() *service {
	if s := b.service.Load(); s != nil && (s.lease == nil || s.lease.Err() == nil) {
		return s
	}
	return nil
}

// Serving reports whether this process serves clients, which on JetStream only one at a time does.
func (b *Broker) Serving() bool {
	select {
	case <-b.done:
		return false
	default:
		return b.serving() != nil
	}
}

// ID returns the identity of the broker's data, which Terraform state records as broker_id. It is empty while the
// process has only stood by.
func (b *Broker) ID() string {
	if s := b.service.Load(); s != nil {
		return s.engine.BrokerID()
	}
	return ""
}

func (b *Broker) url(scheme, address string) string {
	if b.config.TLSCertFile != "" {
		scheme += "s"
	}
	return scheme + "://" + address
}

// AdminURL returns the URL of the admin API.
func (b *Broker) AdminURL() string { return b.url("http", b.admin.Addr().String()) }

// RESTURL returns the URL for REST clients, which is also that for MQTT over WebSocket.
func (b *Broker) RESTURL() string { return b.url("http", b.addresses[ports.REST]) }

// MQTTURL returns the URL for MQTT clients, with the scheme mqtt or mqtts.
func (b *Broker) MQTTURL() string { return b.url("mqtt", b.addresses[ports.MQTT]) }

// AdminToken returns the operator's token.
func (b *Broker) AdminToken() string { return b.token }

// Done is closed when the broker has stopped working, which it does by itself if its disk fails or its stream cannot be
// read. Close tells why. A process that loses its lease stands by, and is not done.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Close lets requests in flight finish, stops the broker and closes its data. It may be called more than once.
func (b *Broker) Close() error { return b.close() }
