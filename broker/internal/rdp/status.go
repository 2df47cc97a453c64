package rdp

import (
	"fmt"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A record is what has happened to a binding or a consumer. It is guarded by point.mu.
type record struct {
	delivered, failed        int64
	answered, repliesDropped int64
	latency                  time.Duration
	lastError                string
	lastErrorTime            time.Time
	// failing tells that a binding cannot attach, or that a consumer's last request failed.
	failing bool
}

func (r *record) note(err error) { r.lastError, r.lastErrorTime = err.Error(), time.Now().UTC() }

func (r *record) count(a *attempt) {
	if a.verdict == accepted {
		r.delivered++
	} else {
		r.failed++
	}
	if a.err != nil {
		if r.note(a.err); a.verdict == accepted {
			r.repliesDropped++
		}
	}
	if a.latency > 0 {
		const smoothing = 8
		r.latency += (a.latency - r.latency) / time.Duration(min(r.answered+1, smoothing))
		r.answered++
	}
}

func (r *record) setError(err error) {
	if r.failing = err != nil; r.failing {
		r.note(err)
	}
}

func (r *record) status(name string) model.DeliveryStatus {
	s := model.DeliveryStatus{
		Name: name, Health: model.Health{State: model.Up},
		Delivered: r.delivered, Failed: r.failed, RepliesDropped: r.repliesDropped, LatencyMillis: float64(r.latency.Microseconds()) / 1000,
		LastError: r.lastError, LastErrorTime: r.lastErrorTime,
	}
	if r.failing {
		s.Health = down(r.lastError)
	}
	return s
}

func down(reason string) model.Health { return model.Health{State: model.Down, Reason: reason} }

func (p *point) Status() model.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &model.DeliveryPointStatus{Bindings: []model.DeliveryStatus{}, Consumers: []model.DeliveryStatus{}}
	for _, b := range p.bindings {
		status := b.record.status(b.spec.Queue)
		if b.obstacle != "" {
			status.Health = down(b.obstacle)
		}
		s.Bindings = append(s.Bindings, status)
	}
	var enabled []model.DeliveryStatus
	for _, c := range p.consumers {
		status := c.record.status(c.spec.Name)
		if c.unusable != nil {
			status.Health = down(c.unusable.Error())
		}
		if c.spec.Enabled {
			enabled = append(enabled, status)
		} else {
			status.Health = down("the consumer is disabled")
		}
		s.Consumers = append(s.Consumers, status)
	}

	bindings, consumers := summarise("queue", s.Bindings), summarise("consumer", enabled)
	switch {
	case !p.latest.Spec.(*model.DeliveryPoint).Enabled:
		s.Health = down("the delivery point is disabled")
	case len(p.consumers) == 0: // it has just been enabled
		s.Health = down("starting")
	case len(enabled) == 0:
		s.Health = down("every consumer is disabled")
	case bindings.State == model.Down || consumers.State == model.Up:
		s.Health = bindings
	default:
		s.Health = consumers
	}
	return s
}

// summarise is down if all the parts are, and degraded if some are.
func summarise(noun string, parts []model.DeliveryStatus) model.Health {
	i := slices.IndexFunc(parts, func(s model.DeliveryStatus) bool { return s.State != model.Up })
	if i < 0 {
		return model.Health{State: model.Up}
	}
	health := down(fmt.Sprintf("%s %q: %s", noun, parts[i].Name, parts[i].Reason))
	if slices.ContainsFunc(parts, func(s model.DeliveryStatus) bool { return s.State == model.Up }) {
		health.State = model.Degraded
	}
	return health
}
