package bridge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/outbound"
)

// dialTimeout covers connecting, TLS and the upgrade.
const dialTimeout = 10 * time.Second

// pipe returns both ends of a transport within this broker.
func pipe() (near, far transport) {
	end := func(c net.Conn) transport {
		return transport{ReadWriter: c, way: internal, abort: func() { _ = c.Close() },
			credentials: func(vpn string) (engine.Credentials, error) { return engine.Credentials{VPN: vpn}, nil }}
	}
	a, b := net.Pipe()
	return end(a), end(b)
}

func (h *Hub) tlsConfig(r *remote) (*tls.Config, error) {
	config, err := outbound.TLSConfig(r.TLS, r.clientKey)
	if err == nil && r.ClientCert == "" && r.password == "" && h.options.Certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return h.options.Certificate(), nil }
	}
	return config, err
}

// dial connects to a remote's url.
func (h *Hub) dial(ctx context.Context, r *remote) (transport, error) {
	config, err := h.tlsConfig(r)
	if err != nil {
		return transport{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var raw atomic.Pointer[net.Conn]
	client := &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			TLSClientConfig: config, TLSHandshakeTimeout: dialTimeout,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := h.options.Guard.Dialer("", dialTimeout).DialContext(ctx, network, address)
				raw.Store(&conn)
				return conn, err
			},
		},
	}
	defer client.CloseIdleConnections()
	options := &websocket.DialOptions{HTTPClient: client, Subprotocols: []string{subprotocol}}
	socket, response, err := websocket.Dial(ctx, strings.TrimSuffix(r.URL, "/")+Path, options) //nolint:bodyclose // Dial does
	if err != nil {
		return transport{}, explainDial(response, err)
	}
	t := transport{
		ReadWriter: websocket.NetConn(context.Background(), socket, websocket.MessageBinary), way: outgoing, tls: response.TLS,
		abort: func() {
			_ = (*raw.Load()).Close() // first, since closing TLS writes
			_ = socket.CloseNow()
		},
	}
	t.credentials = func(vpn string) (engine.Credentials, error) {
		credentials := engine.Credentials{VPN: vpn, Source: (*raw.Load()).RemoteAddr().(*net.TCPAddr).AddrPort().Addr()}
		if vpn != r.into {
			return credentials, fmt.Errorf("%w: this link belongs to another VPN", engine.ErrLogin)
		}
		if t.tls != nil {
			credentials.Certificates = t.tls.PeerCertificates
		}
		return credentials, nil
	}
	if socket.Subprotocol() != subprotocol {
		t.abort()
		return transport{}, errVersion
	}
	return t, nil
}

var errVersion = errors.New("the remote does not speak the link protocol " + subprotocol)

func explainDial(response *http.Response, err error) error {
	switch failure, ok := errors.AsType[*url.Error](err); {
	case response != nil && response.StatusCode == http.StatusUpgradeRequired:
		return errVersion
	case response != nil && response.StatusCode != http.StatusSwitchingProtocols:
		return fmt.Errorf("the server answered %d: url must be a broker's REST listener, with https if that speaks TLS", response.StatusCode)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer came within %s", dialTimeout)
	case ok:
		return failure.Err
	}
	return err
}
