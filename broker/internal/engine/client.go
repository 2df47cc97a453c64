package engine

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

type user struct {
	*model.ClientUsername
	uid string
	// password is replaced when the password changes or the username is created again, which ends earlier logins.
	password *password
}

func newUser(o *model.Object, before *user) *user {
	hash, _ := o.Secret(model.PasswordPath)
	u := &user{ClientUsername: o.Spec.(*model.ClientUsername), uid: o.UID, password: &password{hash: hash}}
	if before != nil && before.password.hash == hash {
		u.password = before.password
	}
	return u
}

// Credentials are what a client logs in with. With neither a username nor a certificate it is anonymous.
type Credentials struct {
	// Without a VPN, the username must have the form user@vpn.
	VPN, Username, Password string
	// Certificates is the chain whose key the client has proved to have. It counts if the VPN has a client_ca and the
	// client gives no password.
	Certificates []*x509.Certificate
	// Bridge tells that the client is a bridge, which its profile must allow.
	Bridge bool
	// Source is the address that it comes from, if it has one.
	Source netip.Addr
}

// A Client is an identity in a VPN. It holds no resources, and each use is checked against the configuration of that
// moment. It is safe for concurrent use.
type Client struct {
	engine   *Engine
	vpn      string
	username string
	uid      string
	bridge   bool
	trusted  bool

	// It logged in with one of these.
	password     *password
	certificates []*x509.Certificate
	verifiedBy   atomic.Pointer[x509.CertPool]

	// queued counts its publications that wait for the commit loop, which no direct message may overtake.
	queued atomic.Int32
}

// Login checks credentials.
func (e *Engine) Login(ctx context.Context, credentials Credentials) (*Client, error) {
	c := &Client{engine: e, vpn: credentials.VPN, username: credentials.Username, bridge: credentials.Bridge}
	if c.vpn == "" {
		at := strings.LastIndexByte(c.username, '@')
		if at < 0 {
			return nil, fmt.Errorf("%w: name the VPN in the username, as user@vpn, or in Pontoon-VPN, or use the VPN's own port", ErrLogin)
		}
		c.username, c.vpn = c.username[:at], c.username[at+1:]
	}
	if !c.identify(credentials) {
		return nil, ErrLogin
	}
	if c.password != nil {
		if err := e.throttle.verify(ctx, c.password, credentials); err != nil {
			if errors.Is(err, ErrThrottled) {
				e.throttle.complaints.Do(func() { e.options.Logger.Warn("logins are being throttled", "source", credentials.Source) })
			}
			return nil, err
		}
	}
	if err := c.Check(); err != nil {
		return nil, err
	}
	return c, nil
}

// identify finds what the client must prove. It fails if a username contradicts the certificate.
func (c *Client) identify(credentials Credentials) bool {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	v := c.engine.vpns[c.vpn]
	if v != nil && v.authorities != nil && len(credentials.Certificates) > 0 && credentials.Password == "" {
		name := credentials.Certificates[0].Subject.CommonName
		if name == "" || c.username != "" && c.username != name {
			return false
		}
		c.username, c.certificates = name, credentials.Certificates
	} else if c.username != "" {
		c.password = &password{} // so that an unknown username takes as long to refuse
	}
	if v != nil && v.users[c.username] != nil {
		if c.uid = v.users[c.username].uid; c.password != nil {
			c.password = v.users[c.username].password
		}
	}
	return true
}

// Trusted returns the client with which the broker itself acts in a VPN. It needs no permissions.
func (e *Engine) Trusted(vpn string) *Client { return &Client{engine: e, vpn: vpn, trusted: true} }

// VPN returns the name of the client's VPN.
func (c *Client) VPN() string { return c.vpn }

// Username returns the client's username, which is empty if it is anonymous.
func (c *Client) Username() string { return c.username }

// Check reports why the client's login no longer holds, if it does not.
func (c *Client) Check() error {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	return c.check()
}

func (c *Client) check() error {
	_, _, err := c.authorise()
	return err
}

// MayPublish reports whether the client's profile allows a topic.
func (c *Client) MayPublish(name string) bool {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	_, p, err := c.authorise()
	return err == nil && p.mayPublish(name)
}

// authorise checks that the client's login still holds. The caller holds Engine.mu or is the commit loop.
func (c *Client) authorise() (*vpn, *profile, error) {
	v := c.engine.vpns[c.vpn]
	if v == nil || c.username == "" && !c.trusted && !v.spec.AllowAnonymous {
		return nil, nil, ErrLogin
	}
	if c.username != "" {
		u := v.users[c.username]
		switch {
		case u == nil || u.uid != c.uid || u.password != c.password && !c.certifiedBy(v.authorities):
			return nil, nil, ErrLogin
		case !u.Enabled:
			return nil, nil, ErrUserDisabled
		}
	}
	switch p := v.profileOf(c.username); {
	case p == nil:
		return nil, nil, ErrNoProfile
	case !v.spec.Enabled:
		return nil, nil, ErrVPNDisabled
	case c.bridge && !p.AllowBridgeConnections:
		return nil, nil, ErrBridgeDenied
	default:
		return v, p, nil
	}
}

// certifiedBy verifies the client's certificate, once for each version of the VPN.
func (c *Client) certifiedBy(authorities *x509.CertPool) bool {
	if c.certificates == nil || authorities == nil {
		return false
	}
	if c.verifiedBy.Load() == authorities {
		return true
	}
	usages := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	if c.bridge { // which may present its broker's server certificate
		usages = append(usages, x509.ExtKeyUsageServerAuth)
	}
	if model.VerifyChain(c.certificates, authorities, usages...) != nil {
		return false
	}
	c.verifiedBy.Store(authorities)
	return true
}

// consumable returns a queue if the client may consume it. The caller holds Engine.mu.
func (c *Client) consumable(name string) (*queue, error) {
	v, p, err := c.authorise()
	if err != nil {
		return nil, err
	}
	q := v.queues[name]
	switch {
	case !p.AllowGuaranteedReceive:
		return nil, fmt.Errorf("%w: its profile does not allow receiving guaranteed messages", ErrConsumeDenied)
	case q == nil:
		return nil, ErrNoQueue
	case !c.trusted && q.policy.Consumers != nil && !slices.Contains(q.policy.Consumers, c.username):
		return nil, fmt.Errorf("%w: it is not among the queue's consumers", ErrConsumeDenied)
	case c.bridge && !q.policy.exclusive():
		return nil, ErrNotExclusive
	}
	return q, nil
}
