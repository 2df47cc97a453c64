package rdp

import (
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// attachDelay is how often a binding tries a queue that it cannot consume.
const attachDelay = 250 * time.Millisecond

// A binding is a delivery point's flow from one queue.
type binding struct {
	spec    model.QueueBinding
	route   *route
	flow    *engine.Flow // nil while detached
	retryAt time.Time
	// restUntil keeps a message that every consumer fails from using up the connections that other bindings need.
	restUntil time.Time
	inFlight  int
	record    record
	obstacle  string // why its flow gets nothing; guarded by point.mu
}

// attach tries to get a flow if the binding needs one and its time has come.
func (b *binding) attach(client *engine.Client, options engine.FlowOptions) (attempted bool, err error) {
	switch {
	case b.flow != nil:
		if err = b.flow.Err(); err == nil {
			return false, nil
		}
		b.flow = nil
	case time.Now().Before(b.retryAt):
		return false, nil
	default:
		b.flow, err = client.Consume(b.spec.Queue, options)
	}
	b.retryAt = time.Now().Add(attachDelay)
	return true, err
}

func (b *binding) setWindow(window int) {
	if b.flow != nil {
		b.flow.SetWindow(window)
	}
}

func (b *binding) close() {
	if b.flow != nil {
		b.flow.Close()
	}
}
