package engine

import (
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Report returns an object with its status, or nil if there is no such object.
func (e *Engine) Report(key model.Key) *model.Report {
	e.mu.RLock()
	defer e.mu.RUnlock()
	o := e.config.Get(key)
	if o == nil {
		return nil
	}
	return &model.Report{BrokerID: e.brokerID, Object: o, Status: e.status(o)}
}

// Overview returns the status of everything that has one of its own, in the VPNs of a scope.
func (e *Engine) Overview(scope model.Scope) *model.Overview {
	listing := e.Listing(scope)
	overview := &model.Overview{BrokerID: e.brokerID, BrokerName: listing.BrokerName, Revision: listing.Revision, Trouble: e.Trouble(), Objects: []*model.Report{}}
	for _, o := range listing.Objects {
		if _, plain := o.Kind.NewStatus().(*model.Health); plain {
			continue
		}
		if report := e.Report(o.Key); report != nil {
			overview.Objects = append(overview.Objects, report)
		}
	}
	return overview
}

// Consumers lists those of a queue, in the order in which they came.
func (e *Engine) Consumers(key model.Key) (*model.Consumers, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	q := e.queue(key)
	if q == nil {
		return nil, ErrNoQueue
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	list := make([]model.Consumer, len(q.flows))
	for i, f := range q.flows {
		list[i] = model.Consumer{Way: f.way, Name: f.name, Username: f.client.username, Standby: i > 0 && q.policy.exclusive(), Unacked: len(f.unacked)}
	}
	return &model.Consumers{Consumers: list}, nil
}

func (e *Engine) status(o *model.Object) model.Status {
	v := e.vpns[o.VPN()]
	if w := e.workers.running[o.Key]; w != nil {
		status := w.Status()
		if bridge, ok := status.(*model.BridgeStatus); ok && !v.spec.Enabled {
			bridge.Health = model.Health{State: model.Down, Reason: ErrVPNDisabled.Error()}
		}
		return status
	}
	health := model.Health{State: model.Up}
	down := func(err error) {
		if health.State == model.Up {
			health = model.Health{State: model.Down, Reason: err.Error()}
		}
	}
	if !v.spec.Enabled {
		down(ErrVPNDisabled)
	}
	switch spec := o.Spec.(type) {
	case *model.VPN:
		if e.options.Ports != nil && health.State == model.Up {
			if trouble := e.options.Ports.Trouble(o); trouble != "" {
				health = model.Health{State: model.Degraded, Reason: trouble}
			}
		}
		return v.status(health)
	case *model.Queue:
		return v.queues[spec.Name].status(health)
	case *model.ClientUsername:
		hash, pending := o.Secret(model.PasswordPath)
		switch {
		case !spec.Enabled:
			down(ErrUserDisabled)
		case spec.ClientProfile != "" && v.profiles[spec.ClientProfile] == nil:
			down(ErrNoProfile)
		case pending && hash == "":
			down(ErrSecretPending)
		}
	}
	return &health
}

func (v *vpn) status(health model.Health) *model.VPNStatus {
	s := &model.VPNStatus{
		Health: health, Queues: len(v.queues), Sessions: len(v.sessions), SessionMessages: v.sessionMessages(),
		Retained: len(v.retained.topics), Connections: v.countConnections(), Discards: v.discards.Counts(),
	}
	for _, q := range v.queues {
		q.mu.Lock()
		s.Messages += q.messages
		s.Bytes += q.bytes
		q.mu.Unlock()
	}
	return s
}

func (q *queue) status(health model.Health) *model.QueueStatus {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := &model.QueueStatus{
		Health: health, Messages: q.messages, Bytes: q.bytes, Consumers: len(q.flows),
		Enqueued: q.enqueued, Dequeued: q.dequeued, Discards: q.discards.Counts(),
	}
	for _, f := range q.flows {
		s.Unacked += len(f.unacked)
	}
	if reason := q.impairment(); reason != "" && s.State == model.Up {
		s.Health = model.Health{State: model.Degraded, Reason: reason}
	}
	return s
}

func (q *queue) impairment() string {
	switch dead := q.policy.DeadMessageQueue; {
	case len(q.damaged) > 0:
		return fmt.Sprintf("%s set aside as damaged", model.Count(len(q.damaged), "message"))
	case dead != "" && q.vpn.queues[dead] == nil:
		return fmt.Sprintf("its dead message queue %q does not exist", dead)
	case len(q.dying) > 0 && dead == "":
		return fmt.Sprintf("%s waiting for it to get a dead message queue", model.Count(len(q.dying), "dead message"))
	case len(q.dying) > 0:
		return fmt.Sprintf("%s waiting to move to %q", model.Count(len(q.dying), "dead message"), dead)
	case !q.policy.IngressEnabled:
		return "ingress is disabled"
	case !q.policy.EgressEnabled:
		return "egress is disabled"
	}
	return ""
}
