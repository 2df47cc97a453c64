package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

type profile struct {
	*model.ClientProfile
	publish []topic.Filter
}

var defaultProfile = newProfile(model.DefaultClientProfile())

func newProfile(spec *model.ClientProfile) *profile {
	p := &profile{ClientProfile: spec}
	for _, text := range spec.PublishTopics {
		f, _ := topic.Parse(text)
		p.publish = append(p.publish, f)
	}
	return p
}

func (p *profile) mayPublish(name string) bool {
	return p.PublishTopics == nil || slices.ContainsFunc(p.publish, func(f topic.Filter) bool { return f.Matches(name) })
}

type user struct {
	*model.ClientUsername
	// password is replaced when the password changes or the username is created again, which ends earlier logins.
	password *password
}

func newUser(o *model.Object, before *user) *user {
	hash, _ := o.Secret(model.PasswordPath)
	u := &user{ClientUsername: o.Spec.(*model.ClientUsername), password: &password{hash: hash}}
	if before != nil && before.password.hash == hash {
		u.password = before.password
	}
	return u
}

// Credentials are what a client logs in with. Without a username it is anonymous.
type Credentials struct {
	VPN, Username, Password string
	// Bridge tells that the client is a bridge, which its profile must allow.
	Bridge bool
}

// A Client is an identity in a VPN. It holds no resources, and each use is checked against the configuration of that
// moment. It is safe for concurrent use.
type Client struct {
	engine   *Engine
	vpn      string
	username string
	password *password // the one that it logged in with
	bridge   bool
	trusted  bool
}

// Login checks credentials.
func (e *Engine) Login(ctx context.Context, credentials Credentials) (*Client, error) {
	c := &Client{engine: e, vpn: credentials.VPN, username: credentials.Username, bridge: credentials.Bridge}
	if c.username != "" {
		c.password = &password{}
		e.mu.RLock()
		if v := e.vpns[c.vpn]; v != nil && v.users[c.username] != nil {
			c.password = v.users[c.username].password
		}
		e.mu.RUnlock()
		if err := c.password.verify(ctx, credentials.Password); err != nil {
			return nil, err
		}
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if _, _, err := c.authorise(); err != nil {
		return nil, err
	}
	return c, nil
}

// Trusted returns the client with which a bridge or delivery point acts in its own VPN. It needs no permissions.
func (e *Engine) Trusted(vpn string) *Client { return &Client{engine: e, vpn: vpn, trusted: true} }

// authorise checks that the client's login still holds. The caller holds Engine.mu or is the commit loop.
func (c *Client) authorise() (*vpn, *profile, error) {
	v, p := c.engine.vpns[c.vpn], defaultProfile
	if v == nil || c.username == "" && !c.trusted && !v.spec.AllowAnonymous {
		return nil, nil, ErrLogin
	}
	if c.username != "" {
		u := v.users[c.username]
		switch {
		case u == nil || u.password != c.password:
			return nil, nil, ErrLogin
		case !u.Enabled:
			return nil, nil, ErrUserDisabled
		case u.ClientProfile != "":
			if p = v.profiles[u.ClientProfile]; p == nil {
				return nil, nil, ErrNoProfile
			}
		}
	}
	switch {
	case !v.spec.Enabled:
		return nil, nil, ErrVPNDisabled
	case c.bridge && !p.AllowBridgeConnections:
		return nil, nil, ErrBridgeDenied
	}
	return v, p, nil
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
