package engine

import (
	"crypto/x509"
	"sync"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A vpn is a VPN's objects in the form that the data path needs. The plain fields are guarded by Engine.mu.
type vpn struct {
	spec        *model.VPN
	maxSpool    int64          // 0 for no limit
	authorities *x509.CertPool // nil without client_ca
	router      topic.Router
	queues      map[string]*queue
	users       map[string]*user
	profiles    map[string]*profile

	sessions    map[string]*Session // by client ID
	subscribers topic.Index[*subscription]
	retained    retainedSet
	taps        map[*Tap]struct{}
	tapped      topic.Index[*tapFilter]
	intakes     map[string]*intake // by source
	// inboxPrefix begins the reply topics of its clients.
	inboxPrefix string

	connectionsMu sync.Mutex
	connections   map[*Connection]struct{}

	inboxes  sync.Map      // of *Inbox, by topic
	served   atomic.Uint64 // counts the times that one subscriber was chosen among several
	used     atomic.Int64  // the sum of its queues' used
	consumed sync.Map      // the set of *queue that have flows
	discards Tally
}

// install makes a new or changed object live. Its parent already is. The number is for a new queue.
func (e *Engine) install(o *model.Object, number uint64) {
	v := e.vpns[o.VPN()]
	switch spec := o.Spec.(type) {
	case *model.VPN:
		if v == nil {
			v = &vpn{
				queues: map[string]*queue{}, users: map[string]*user{}, profiles: map[string]*profile{},
				sessions: map[string]*Session{}, connections: map[*Connection]struct{}{},
				taps: map[*Tap]struct{}{}, intakes: map[string]*intake{}, inboxPrefix: topic.InboxPrefix(e.brokerID, spec.Name),
			}
			e.vpns[spec.Name] = v
		}
		v.spec, v.maxSpool, v.authorities = spec, spec.MaxSpool.Bytes(), model.CertPool(spec.ClientCA)
	case *model.Queue:
		if q := v.queues[spec.Name]; q != nil {
			q.setPolicy(spec)
		} else {
			v.queues[spec.Name] = &queue{number: number, vpn: v, settlements: &e.settlements, policy: newPolicy(spec)}
		}
	case *model.Subscription:
		if spec.Queue != "" {
			v.router.Add(spec.Filter(), spec.Queue)
		}
	case *model.ClientProfile:
		v.profiles[spec.Name] = newProfile(spec)
	case *model.ClientUsername:
		v.users[spec.Name] = newUser(o, v.users[spec.Name])
	}
}

// uninstall undoes what of an object does not carry over to its successor, if it has one.
func (e *Engine) uninstall(t *model.Transition) {
	v := e.vpns[t.VPN()]
	if v == nil {
		return // deleted by the same changeset
	}
	if spec, ok := t.Before.Spec.(*model.Subscription); ok && spec.Queue != "" {
		v.router.Remove(spec.Filter(), spec.Queue)
	}
	if t.Op() == model.Update {
		return
	}
	switch spec := t.Before.Spec.(type) {
	case *model.VPN:
		// A VPN that is created again keeps the objects in it, but not what its clients left.
		v.revokeConnections(func(*Connection) error { return ErrLogin })
		for _, s := range v.sessions {
			s.stored = false // the changeset has deleted its record
			s.end()
		}
		for _, in := range v.intakes {
			delete(e.intakes.shrunk, in)
		}
		v.retained, v.intakes = retainedSet{}, map[string]*intake{}
		if t.After == nil {
			for _, q := range v.queues {
				q.destroy()
			}
			delete(e.vpns, spec.Name)
		}
	case *model.Queue:
		v.queues[spec.Name].destroy()
		delete(v.queues, spec.Name)
	case *model.ClientProfile:
		delete(v.profiles, spec.Name)
	case *model.ClientUsername:
		delete(v.users, spec.Name)
	}
}

// activate makes committed transitions live, all at once since the caller holds e.mu.
func (e *Engine) activate(transitions []*model.Transition, numbers map[model.Key]uint64, revision uint64) {
	e.revision = revision
	e.config.Apply(transitions)
	for _, t := range transitions {
		if t.Before != nil {
			e.uninstall(t)
		}
	}
	for _, vpns := range []bool{true, false} {
		for _, t := range transitions {
			if t.After != nil && (t.Kind == model.KindVPN) == vpns {
				e.install(t.After, numbers[t.Key])
			}
		}
	}
	e.revoke(transitions)
	for _, t := range transitions {
		e.updateWorker(t)
	}
	for _, t := range transitions {
		e.tellParent(t.Key)
		e.tellBridges(t)
	}
}

// revoke closes the connections and flows that the transitions have taken the right from.
func (e *Engine) revoke(transitions []*model.Transition) {
	recheck := func(q *queue) {
		q.closeFlows(func(f *Flow) error {
			_, err := f.client.consumable(q.policy.Name)
			return err
		})
	}
	rechecked := map[*vpn]bool{}
	for _, t := range transitions {
		v := e.vpns[t.VPN()]
		if v == nil || rechecked[v] {
			continue
		}
		switch t.Kind {
		case model.KindQueue:
			if q := e.queue(t.Key); q != nil {
				recheck(q)
			}
		case model.KindVPN, model.KindClientProfile, model.KindClientUsername:
			if t.Before == nil && len(v.sessions) == 0 {
				continue // what is new takes no right away, but may be what a session's owner lacked
			}
			rechecked[v] = true
			v.revokeConnections(func(c *Connection) error { return c.client.check() })
			for _, s := range v.sessions {
				s.reauthorise()
			}
			for tap := range v.taps {
				tap.authorise()
			}
			for q := range v.consumed.Range {
				recheck(q.(*queue))
			}
		default:
		}
	}
}
