package ports

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// acceptDelay is the rest after a failure to accept, such as having no file descriptor left.
const acceptDelay = 100 * time.Millisecond

// A port is a listening socket with the connections that came through it.
type port struct {
	socket net.Listener
	host   string // as it was asked for

	mu    sync.Mutex
	use   use
	conns map[net.Conn]struct{}
}

func listen(address string) (*port, error) {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	return &port{socket: socket, host: host, conns: map[net.Conn]struct{}{}}, nil
}

func (p *port) close() { _ = p.socket.Close() }

// assign changes what the port is for, cuts the connections of its earlier use, and reports whether it had one.
func (p *port) assign(u use) (wasInUse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		_ = conn.Close()
	}
	wasInUse, p.use = p.use != use{}, u
	return wasInUse
}

// accept puts a port to a use.
func (s *Set) accept(p *port, u use) {
	if p.assign(u) {
		return
	}
	s.group.Go(func() {
		for {
			socket, err := s.limit.Accept(p.socket)
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				s.logger.Warn("cannot accept a connection", "error", err)
				time.Sleep(acceptDelay)
				continue
			}
			p.mu.Lock()
			u := p.use
			p.conns[socket] = struct{}{}
			p.mu.Unlock()

			conn := &Conn{Conn: socket, VPN: u.vpn, socket: socket, port: p}
			if s.tls != nil {
				conn.Conn = tls.Server(socket, s.tls)
			}
			if serve := s.servers[u.protocol]; serve != nil {
				serve(conn)
			} else {
				conn.Abort() // the port has just been closed
			}
		}
	})
}

// A Conn is a client's connection. With TLS, its first read makes the handshake.
type Conn struct {
	net.Conn
	// VPN is the one whose own port it came to, if it did.
	VPN string

	socket net.Conn
	port   *port
}

// Credentials returns what the connection itself says of who the client is, given the VPN that it names, if any. A
// browser presents its certificate whichever page asks, so a request from a page cannot use it.
func (c *Conn) Credentials(vpn string, fromPage bool) (engine.Credentials, error) {
	credentials := engine.Credentials{VPN: cmp.Or(c.VPN, vpn)}
	if address, ok := c.RemoteAddr().(*net.TCPAddr); ok {
		credentials.Source = address.AddrPort().Addr()
	}
	if vpn != "" && vpn != credentials.VPN {
		return credentials, fmt.Errorf("%w: this port belongs to another VPN", engine.ErrLogin)
	}
	if state := c.TLS(); state != nil && !fromPage {
		credentials.Certificates = state.PeerCertificates
	}
	return credentials, nil
}

// TLS returns the state of the connection's TLS, or nil if it is plain text.
func (c *Conn) TLS() *tls.ConnectionState {
	if secured, ok := c.Conn.(*tls.Conn); ok {
		return new(secured.ConnectionState())
	}
	return nil
}

// CloseWrite lets net/http end its side first, so that a client can read the error for a request that was cut short.
func (c *Conn) CloseWrite() error { return c.Conn.(interface{ CloseWrite() error }).CloseWrite() }

// Close ends the connection in good order.
func (c *Conn) Close() error {
	defer c.Abort()
	return c.Conn.Close()
}

// Abort ends the connection without waiting for anything.
func (c *Conn) Abort() {
	_ = c.socket.Close()
	c.port.mu.Lock()
	defer c.port.mu.Unlock()
	delete(c.port.conns, c.socket)
}
