package broker

import (
	"net/http"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/admin"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/bridge"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/console"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/mqtt"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/rdp"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/rest"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/jetstream"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A service is an engine with its ways in and onward. A process has one for its life or, on JetStream, for each lease.
type service struct {
	lease   *jetstream.Lease // nil with a data folder
	engine  *engine.Engine
	ports   *ports.Set
	bridges *bridge.Hub
	admin   http.Handler

	// dismiss stops accepting, and lets REST requests finish. It is the first of the closers, and may be called earlier.
	dismiss func() error
	closers closers
}

// newService loads the data and starts the engine. It takes over the ports, which are bound first since the engine's
// workers start to deliver at once.
func (b *Broker) newService(data store.Store, clients *ports.Set) (_ *service, err error) {
	c := &b.config
	options := bridge.Options{Name: c.Name, Guard: c.DenyOutbound, Logger: c.Logger}
	if b.certificate != nil {
		options.Certificate = b.certificate.current
	}
	s := &service{ports: clients, bridges: bridge.NewHub(options)}
	s.engine, err = engine.Open(b.metrics.Watch(data), engine.Options{
		Name: c.Name, HistoryLimit: c.HistoryLimit, SessionMaxSpool: c.SessionMaxSpool, SessionExpiry: c.SessionExpiry,
		Ports: clients, Logger: c.Logger,
		Workers: map[model.Kind]func(*engine.Engine, *model.Object) engine.Worker{
			model.KindBridge:        s.bridges.Worker,
			model.KindDeliveryPoint: rdp.Workers(outbound.Guard(c.DenyOutbound), c.Logger),
		},
	})
	if err != nil {
		clients.Close()
		return nil, err
	}
	s.closers.add(clients.Close)
	s.closers = append(s.closers, s.engine.Close)
	return s, nil
}

// serve lets clients in.
func (b *Broker) serve(s *service) {
	logger := b.config.Logger
	mqttServer := mqtt.New(s.engine, logger)
	s.closers.add(mqttServer.Close)
	s.closers.add(s.bridges.Close)

	upgrade := func(w http.ResponseWriter, r *http.Request, c *ports.Conn) {
		if r.URL.Path == bridge.Path {
			s.bridges.Upgrade(s.engine, w, r, c)
		} else {
			mqttServer.Upgrade(w, r, c)
		}
	}
	restServer, restConns := rest.New(s.engine, upgrade), newFunnel()
	s.closers.add(restServer.Close)
	restHTTP := serveHTTP(&http.Server{Handler: restServer, ConnContext: rest.ConnContext}, restConns, logger)

	s.ports.Serve(map[ports.Protocol]func(*ports.Conn){
		ports.REST: func(c *ports.Conn) { restConns.add(rest.Adopt(c)) },
		ports.MQTT: mqttServer.Serve,
	}, s.engine.VPNs())
	s.dismiss = sync.OnceValue(func() error {
		s.ports.Close()
		restServer.Interrupt()
		return restHTTP.close()
	})
	s.closers = append(s.closers, s.dismiss)

	// Last, so that no changeset comes before the VPNs' ports are open.
	s.admin = admin.Handler(s.engine, b.metrics, b.token)
	b.service.Store(s)
	logger.Info("serving", "name", b.config.Name, "broker_id", b.ID(), "admin", b.AdminURL(), "rest", b.RESTURL(), "mqtt", b.MQTTURL(),
		"console", b.AdminURL()+console.Path)
}
