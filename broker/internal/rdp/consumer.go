package rdp

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"reflect"
	"syscall"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A consumer is one version of a REST consumer, with its connections.
type consumer struct {
	spec        model.RESTConsumer
	password    string
	pending     bool          // it waits for a secret
	connections []*connection // none while it is disabled or waiting
	next        int
	retired     bool
	record      *record // outlives the version
}

func newConsumer(o *model.Object, index int) *consumer {
	c := &consumer{spec: o.Spec.(*model.DeliveryPoint).Consumers[index], record: &record{}}
	c.password, c.pending = o.Secret(model.BlockPath("consumer", index) + "password")
	if c.spec.Enabled && !c.pending {
		for range c.spec.Connections {
			c.connections = append(c.connections, newConnection(c))
		}
	}
	return c
}

// succeededBy returns the consumer to go on with: this one if next is the same, or else next.
func (c *consumer) succeededBy(next *consumer) *consumer {
	if reflect.DeepEqual(c.spec, next.spec) && c.password == next.password && c.pending == next.pending {
		return c
	}
	next.record = c.record
	return next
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

func newConnection(c *consumer) *connection {
	dialer := &net.Dialer{Timeout: c.spec.Timeout.Value(), Control: checkAddress}
	return &connection{consumer: c, transport: &http.Transport{
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    c.spec.Timeout.Value(),
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}}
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
	if rest > 0 {
		c.restUntil = time.Now().Add(rest)
	}
	if c.consumer.retired {
		c.transport.CloseIdleConnections()
	}
}

var errLinkLocal = errors.New("link-local addresses are refused")

// checkAddress keeps webhooks away from cloud metadata services. It judges the address being dialled, so no DNS name
// can hide one.
func checkAddress(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("check the address: %w", err)
	}
	if ip := target.Addr().Unmap(); ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() {
		return errLinkLocal
	}
	return nil
}
