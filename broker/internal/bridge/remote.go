package bridge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A remote is one remote block of one version of a bridge, with its secrets.
type remote struct {
	*model.Remote
	bridge *model.Bridge
	index  int
	into   string // the bridge's own VPN

	password, clientKey string
	pending             bool
	// patient tells that every remote has failed, so that this one is worth keeping even without its queue.
	patient bool

	// spurned is an inbound link on which the login failed, so that the url is dialled instead. The bridge's goroutine
	// changes it only while there is no pull.
	spurned *source
	spurn   error
}

func remotesOf(o *model.Object) []*remote {
	spec := o.Spec.(*model.Bridge)
	remotes := make([]*remote, len(spec.Remotes))
	for i := range remotes {
		r := &remote{Remote: &spec.Remotes[i], bridge: spec, index: i, into: spec.VPN}
		var passwordPending, keyPending bool
		r.password, passwordPending = o.Secret(model.BlockPath("remote", i) + "password")
		r.clientKey, keyPending = o.Secret(model.BlockPath("remote", i) + "client_key")
		r.pending, remotes[i] = passwordPending || keyPending, r
	}
	return remotes
}

func (r *remote) label() string {
	switch label := fmt.Sprintf("remote VPN %q", r.VPN); {
	case r.URL != "":
		return label + " at " + r.URL
	case r.Broker != "":
		return fmt.Sprintf("%s of broker %q", label, r.Broker)
	default:
		return label
	}
}

// checkPeer reports why the broker at the other end of a link is not the one that is meant.
func (r *remote) checkPeer(peer helloBody, e *engine.Engine) error {
	switch {
	case r.Broker != "" && peer.Broker != r.Broker:
		return fmt.Errorf("the broker there calls itself %q, not %q", peer.Broker, r.Broker)
	case peer.BrokerID == e.BrokerID() && r.VPN == r.into:
		return errors.New("that is the bridge's own VPN, on this broker or on a copy of it")
	}
	return nil
}

// lender returns the newest of the guests whose link the bridge may share. Otherwise it returns why it may not share
// that of a guest from the remote broker, if there is one. The peer is the broker at the url, if that is known.
func (r *remote) lender(guests []*source, peer *helloBody) (lender *source, obstacle error) {
	for _, g := range slices.Backward(guests) {
		if peer != nil && g.link.peer != *peer || peer == nil && (r.Broker == "" || g.link.peer.Broker != r.Broker) {
			continue
		}
		err := r.checkGuest(g)
		if err == nil {
			return g, nil
		}
		if obstacle == nil || g.login.Into == r.VPN {
			obstacle = err
		}
	}
	return nil, obstacle
}

// checkGuest reports why the bridge may not log in over a guest's link. All that a guest says of itself is its own
// claim, but for its username.
func (r *remote) checkGuest(g *source) error {
	l := g.link
	l.mu.Lock()
	taken := l.pull != nil
	l.mu.Unlock()
	switch secure := l.tls != nil; {
	case g.login.Into != r.VPN:
		return fmt.Errorf("the inbound link is from VPN %q, not %q", g.login.Into, r.VPN)
	case g.username != r.Peer():
		return fmt.Errorf("the inbound link is logged in as %q, and peer_username is %q", g.username, r.Peer())
	case r.URL != "" && secure != r.Secure():
		return errors.New("only one of the inbound link and url uses TLS")
	case r.ClientCert != "":
		return errors.New("client_cert cannot be presented on an inbound link")
	case r.CipherSuites != nil && !slices.Contains(r.CipherSuites, tls.CipherSuiteName(l.tls.CipherSuite)):
		return fmt.Errorf("the inbound link uses %s, which is not among cipher_suites", tls.CipherSuiteName(l.tls.CipherSuite))
	case g == r.spurned:
		return fmt.Errorf("the login failed on the inbound link: %w", r.spurn)
	case taken:
		return errLinkTaken
	}
	return r.checkPeer(l.peer, l.engine)
}

var errMoving = errors.New("moving to the inbound link")

// yields reports whether a pull on its own link should move to an inbound one. When both sides have dialled, the link
// that remains is that of the side whose name in paths sorts first.
func (p *pull) yields() bool {
	l, r := p.link, p.remote
	lender, _ := r.lender(l.hub.guestsOf(r.into), &l.peer)
	return lender != nil && l.peer.hop(r.VPN) < l.hub.self(l.engine).hop(r.into)
}

func (p *pull) whyNotShared() string {
	switch lender, obstacle := p.remote.lender(p.link.hub.guestsOf(p.remote.into), &p.link.peer); {
	case obstacle != nil:
		return obstacle.Error()
	case lender != nil:
		return "it is the other side's turn to move to this connection, and its status says why it has not"
	}
	return ""
}
