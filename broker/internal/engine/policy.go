package engine

import (
	"cmp"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A policy is a queue's spec with its sizes and durations parsed.
type policy struct {
	*model.Queue
	maxSpool, maxMessageSize int64
	maxTTL, delay, maxDelay  time.Duration
}

func newPolicy(spec *model.Queue) policy {
	delay := spec.RedeliveryDelay.Value()
	return policy{
		Queue: spec, maxSpool: spec.MaxSpool.Bytes(), maxMessageSize: spec.MaxMessageSize.Bytes(),
		maxTTL: spec.MaxTTL.Value(), delay: delay, maxDelay: cmp.Or(spec.MaxRedeliveryDelay.Value(), 64*delay),
	}
}

func (p *policy) exclusive() bool { return p.AccessType == model.Exclusive }

func (p *policy) exhausted(en entry) bool {
	return p.MaxRedeliveries > 0 && int(en.failures) > p.MaxRedeliveries
}

func (p *policy) redeliveryDelay(failures uint32) time.Duration {
	delay := p.delay
	for n := uint32(1); n < failures && delay > 0 && delay < p.maxDelay; n++ {
		delay *= 2
	}
	return min(delay, p.maxDelay)
}
