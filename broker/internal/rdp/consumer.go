package rdp

import (
	"crypto/tls"
	"net/http"
	"reflect"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A consumer is one version of a REST consumer, with its connections.
type consumer struct {
	spec        model.RESTConsumer
	secrets     secrets
	tokens      *tokenCache   // nil without OAuth
	unusable    error         // why it cannot send, though it may be enabled
	connections []*connection // none while it is disabled or unusable
	next        int
	retired     bool
	record      *record // outlives the version
}

func newConsumer(o *model.Object, index int, guard outbound.Guard) *consumer {
	c := &consumer{spec: o.Spec.(*model.DeliveryPoint).Consumers[index], record: &record{}}
	if c.secrets, c.unusable = readSecrets(o, index); c.unusable != nil || !c.spec.Enabled {
		return c
	}
	var config *tls.Config
	if config, c.unusable = outbound.TLSConfig(c.spec.TLS, c.secrets.clientKey); c.unusable != nil {
		return c
	}
	for range c.spec.Connections {
		c.connections = append(c.connections, &connection{consumer: c, transport: c.newTransport(guard, config)})
	}
	if c.spec.OAuthTokenURL != "" {
		// The token endpoint is another server, so the consumer's trusted names and cipher suites are not about it.
		c.tokens = newTokenCache(c, c.newTransport(guard, &tls.Config{RootCAs: config.RootCAs, Certificates: config.Certificates, MinVersion: tls.VersionTLS12}))
	}
	return c
}

func (c *consumer) newTransport(guard outbound.Guard, config *tls.Config) *http.Transport {
	return &http.Transport{
		DialContext:            guard.Dialer(c.spec.LocalAddress, c.spec.Timeout.Value()).DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    c.spec.Timeout.Value(),
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}
}

// succeededBy returns the consumer to go on with: this one if next is the same, or else next.
func (c *consumer) succeededBy(next *consumer) *consumer {
	if reflect.DeepEqual(c.spec, next.spec) && c.secrets == next.secrets && c.unusable == nil && next.unusable == nil {
		return c
	}
	next.record = c.record
	return next
}

// pause rests every connection, since Retry-After speaks for the whole server.
func (c *consumer) pause(d time.Duration) {
	until := time.Now().Add(d)
	for _, conn := range c.connections {
		if conn.restUntil.Before(until) {
			conn.restUntil = until
		}
	}
}

func (c *consumer) claim(now time.Time) *connection {
	for range c.connections {
		conn := c.connections[c.next%len(c.connections)]
		c.next++
		if conn.free(now) {
			conn.busy = true
			return conn
		}
	}
	return nil
}

// retire closes the connections, each as soon as its request has finished.
func (c *consumer) retire() {
	c.retired = true
	for _, conn := range c.connections {
		conn.transport.CloseIdleConnections()
	}
}

// A connection carries one request at a time. It has a transport of its own, so that it is one TCP connection.
type connection struct {
	consumer  *consumer
	transport *http.Transport
	busy      bool
	restUntil time.Time
}

// free reports whether the connection can take a request, and ends its rest if that is over.
func (c *connection) free(now time.Time) bool {
	if !c.restUntil.After(now) {
		c.restUntil = time.Time{}
	}
	return !c.busy && c.restUntil.IsZero()
}

func (c *connection) release(rest time.Duration) {
	c.busy = false
	if until := time.Now().Add(rest); rest > 0 && c.restUntil.Before(until) {
		c.restUntil = until
	}
	if c.consumer.retired {
		c.transport.CloseIdleConnections()
	}
}
