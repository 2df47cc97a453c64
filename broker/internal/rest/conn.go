package rest

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/ports"
)

// A conn is a client's connection, with the login of its last request, which counts against max_connections.
type conn struct {
	*ports.Conn
	speller speller
	// upgraded tells that it carries a WebSocket, in which there are no headers to look for.
	upgraded atomic.Bool

	mu         sync.Mutex
	claim      claim
	connection *engine.Connection
}

// A claim is all that a request's login rests on, but for what is fixed for its connection.
type claim struct {
	vpn, authorization string
	fromPage           bool
}

// Adopt prepares a connection for the HTTP server.
func Adopt(c *ports.Conn) net.Conn { return &conn{Conn: c} }

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.upgraded.Load() {
		c.speller.scan(p[:n])
	}
	return n, err
}

func (c *conn) Close() error {
	c.leaveHTTP()
	return c.Conn.Close()
}

// leaveHTTP gives up what the connection holds as a REST client.
func (c *conn) leaveHTTP() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connection != nil {
		c.connection.Close()
	}
	c.connection = nil
}

// login checks a request's credentials, unless they are those of the connection's last request and that login holds.
func (c *conn) login(e *engine.Engine, r *http.Request) (*engine.Connection, error) {
	claim := claim{r.Header.Get("Pontoon-Vpn"), r.Header.Get("Authorization"), r.Header.Get("Origin") != ""}
	c.mu.Lock()
	connection, same := c.connection, claim == c.claim
	c.mu.Unlock()
	if connection != nil && same && connection.Context().Err() == nil {
		return connection, nil
	}
	c.leaveHTTP()

	credentials, err := c.Credentials(claim.vpn, claim.fromPage)
	if err != nil {
		return nil, err
	}
	if claim.authorization != "" {
		// Request.BasicAuth would refuse a username without a colon, which Solace clients send when they have no password.
		scheme, encoded, _ := strings.Cut(claim.authorization, " ")
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
		if err != nil || !strings.EqualFold(scheme, "Basic") {
			return nil, fmt.Errorf("%w: the Authorization header must use the Basic scheme", engine.ErrLogin)
		}
		credentials.Username, credentials.Password, _ = strings.Cut(string(decoded), ":")
	}
	client, err := e.Login(r.Context(), credentials)
	if err != nil {
		return nil, err
	}
	if connection, err = client.Connect(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.claim, c.connection = claim, connection
	return connection, nil
}
