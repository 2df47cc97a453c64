package engine

import (
	"context"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Connection is a client's presence in its VPN. It counts against max_connections, and ends at the commit that takes
// its login away.
type Connection struct {
	client *Client
	vpn    *vpn
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// Connect admits the client, if there is room.
func (c *Client) Connect() (*Connection, error) {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	v, _, err := c.authorise()
	if err != nil {
		return nil, err
	}
	v.connectionsMu.Lock()
	defer v.connectionsMu.Unlock()
	if v.spec.MaxConnections > 0 && len(v.connections) >= v.spec.MaxConnections {
		return nil, ErrTooManyClients
	}
	conn := &Connection{client: c, vpn: v}
	conn.ctx, conn.cancel = context.WithCancelCause(context.Background())
	v.connections[conn] = struct{}{}
	return conn, nil
}

// Client returns who is connected.
func (c *Connection) Client() *Client { return c.client }

// Context ends with the connection, and its cause is the reason.
func (c *Connection) Context() context.Context { return c.ctx }

// Close ends the connection.
func (c *Connection) Close() { c.end(nil) }

func (c *Connection) end(reason error) {
	c.vpn.connectionsMu.Lock()
	defer c.vpn.connectionsMu.Unlock()
	delete(c.vpn.connections, c)
	c.cancel(reason)
}

// revokeConnections ends each connection for which check returns an error.
func (v *vpn) revokeConnections(check func(*Connection) error) {
	v.connectionsMu.Lock()
	defer v.connectionsMu.Unlock()
	for c := range v.connections {
		if err := check(c); err != nil {
			delete(v.connections, c)
			c.cancel(err)
		}
	}
}

func (v *vpn) countConnections() int {
	v.connectionsMu.Lock()
	defer v.connectionsMu.Unlock()
	return len(v.connections)
}

// An Inbox is a private topic that waits for one reply.
type Inbox struct {
	Topic string
	Reply <-chan *model.Message

	reply chan *model.Message
	all   *sync.Map
}

// OpenInbox returns a new inbox, which the caller must close.
func (c *Connection) OpenInbox() *Inbox {
	reply := make(chan *model.Message, 1)
	in := &Inbox{Topic: c.vpn.newInboxTopic(), Reply: reply, reply: reply, all: &c.vpn.inboxes}
	in.all.Store(in.Topic, in)
	return in
}

// Close stops waiting.
func (in *Inbox) Close() { in.all.Delete(in.Topic) }

func (v *vpn) newInboxTopic() string { return v.inboxPrefix + newID() }
