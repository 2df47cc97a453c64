package engine

import (
	"sync"
	"sync/atomic"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A vpn is a VPN's objects in the form that the data path needs. The plain fields are guarded by Engine.mu.
type vpn struct {
	spec     *model.VPN
	maxSpool int64 // 0 for no limit
	router   topic.Router
	queues   map[string]*queue
	users    map[string]*user
	profiles map[string]*profile

	used     atomic.Int64 // the sum of its queues' used
	consumed sync.Map     // the set of *queue that have flows
	discards Tally
}

// install makes a new or changed object live. Its parent already is. The number is for a new queue.
func (e *Engine) install(o *model.Object, number uint64) {
	v := e.vpns[o.VPN()]
	switch spec := o.Spec.(type) {
	case *model.VPN:
		if v == nil {
			v = &vpn{queues: map[string]*queue{}, users: map[string]*user{}, profiles: map[string]*profile{}}
			e.vpns[spec.Name] = v
		}
		v.spec, v.maxSpool = spec, spec.MaxSpool.Bytes()
	case *model.Queue:
		if q := v.queues[spec.Name]; q != nil {
			q.setPolicy(spec)
		} else {
			v.queues[spec.Name] = &queue{number: number, vpn: v, settlements: &e.settlements, policy: newPolicy(spec)}
		}
	case *model.Subscription:
		v.router.Add(spec.Filter(), spec.Queue)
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
	if spec, ok := t.Before.Spec.(*model.Subscription); ok {
		v.router.Remove(spec.Filter(), spec.Queue)
	}
	if t.Op() == model.Update {
		return
	}
	switch spec := t.Before.Spec.(type) {
	case *model.VPN:
		// A VPN that is created again keeps the objects in it.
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

// activate makes committed transitions live, all at once for whoever takes e.mu.
func (e *Engine) activate(transitions []*model.Transition, numbers map[model.Key]uint64, revision uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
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
	e.revokeFlows(transitions)
	for _, t := range transitions {
		e.updateWorker(t)
	}
}

// revokeFlows closes the flows that the transitions have taken the right from.
func (e *Engine) revokeFlows(transitions []*model.Transition) {
	recheck := func(q *queue) {
		q.closeFlows(func(f *Flow) error {
			_, err := f.client.consumable(q.policy.Name)
			return err
		})
	}
	rechecked := map[*vpn]bool{}
	for _, t := range transitions {
		v := e.vpns[t.VPN()]
		if t.Before == nil || v == nil || rechecked[v] {
			continue
		}
		switch t.Kind {
		case model.KindQueue:
			if q := e.queue(t.Key); q != nil {
				recheck(q)
			}
		case model.KindVPN, model.KindClientProfile, model.KindClientUsername:
			rechecked[v] = true
			for q := range v.consumed.Range {
				recheck(q.(*queue))
			}
		default:
		}
	}
}
