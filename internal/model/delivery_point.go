package model

import (
	"fmt"
	"slices"
)

// A DeliveryPoint sends the messages of queues to HTTP servers.
type DeliveryPoint struct {
	VPN       string         `json:"vpn"`
	Name      string         `json:"name"`
	Enabled   bool           `json:"enabled"`
	Bindings  []QueueBinding `json:"queue_binding"`
	Consumers []RESTConsumer `json:"consumer"`
}

var deliveryPointSchema = describe[DeliveryPoint](
	"A REST delivery point: a webhook that sends each message of its queues as an HTTP request, until it is accepted.",
	vpnAttribute(),
	Attribute{Name: "name", Key: true, check: checkObjectName, Doc: "Name of the delivery point."},
	Attribute{Name: "enabled", Default: true, Doc: "Whether it delivers."},
	Attribute{Name: "queue_binding", Doc: "A queue to consume. At least one.", Block: queueBindingSchema},
	Attribute{Name: "consumer", Doc: "An HTTP server to send to. At least one; they take turns.", Block: restConsumerSchema},
)

// Key implements [Spec].
func (p *DeliveryPoint) Key() Key { return NewKey(KindDeliveryPoint, p.VPN, p.Name) }

func (p *DeliveryPoint) references() []Reference {
	references := make([]Reference, len(p.Bindings))
	for i, b := range p.Bindings {
		references[i] = Reference{BlockPath("queue_binding", i) + "queue", NewKey(KindQueue, p.VPN, b.Queue)}
	}
	return references
}

func (p *DeliveryPoint) checkRules(r ruleChecker) {
	for i, b := range p.Bindings {
		if b.Queue != "" && slices.ContainsFunc(p.Bindings[:i], func(o QueueBinding) bool { return o.Queue == b.Queue }) {
			r.fail(BlockPath("queue_binding", i)+"queue", fmt.Sprintf("binds %q a second time", b.Queue))
		}
	}
	for i, c := range p.Consumers {
		if c.Name != "" && slices.ContainsFunc(p.Consumers[:i], func(o RESTConsumer) bool { return o.Name == c.Name }) {
			r.fail(BlockPath("consumer", i)+"name", fmt.Sprintf("names a second consumer %q", c.Name))
		}
	}
}
