package model

import (
	"cmp"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A Subscription attracts the messages on matching topics to a queue, or over a bridge.
type Subscription struct {
	VPN           string `json:"vpn"`
	Queue         string `json:"queue,omitzero"`
	Bridge        string `json:"bridge,omitzero"`
	Topic         string `json:"topic"`
	DeliverAlways bool   `json:"deliver_always"`
}

var subscriptionSchema = describe[Subscription](
	"A topic subscription, which attracts matching messages to a queue, or over a bridge as direct messages.",
	vpnAttribute(),
	Attribute{Name: "queue", Key: true, alternative: true, Names: KindQueue, check: checkQueueName,
		Doc: "Name of the queue that receives the messages. Set this or `bridge`."},
	Attribute{Name: "bridge", Key: true, alternative: true, Names: KindBridge, check: checkObjectName,
		Doc: "Name of the bridge that brings the messages from its remote VPN. Set this or `queue`."},
	Attribute{Name: "topic", Key: true, check: checkVisible,
		Doc: "Topics to match. `*` stands for one level, `abc*` for one that starts with `abc`, and a final `>` for one or more. A leading `!` keeps matching messages out of a queue."},
	Attribute{Name: "deliver_always", Default: false,
		Doc: "Whether the bridge gets each deliver-to-one message that matches, instead of competing for it."},
)

// Key implements [Spec].
func (s *Subscription) Key() Key {
	owner := KindQueue
	if s.Queue == "" && s.Bridge != "" {
		owner = KindBridge
	}
	return NewKey(KindSubscription, s.VPN, string(owner), cmp.Or(s.Queue, s.Bridge), s.Topic)
}

// Filter returns the parsed topic of a valid spec.
func (s *Subscription) Filter() topic.Filter {
	f, _ := s.parse()
	return f
}

func (s *Subscription) parse() (topic.Filter, error) {
	if s.Bridge != "" {
		return topic.ParseBridge(s.Topic)
	}
	return topic.ParseQueue(s.Topic)
}

func (s *Subscription) checkRules(r ruleChecker) {
	switch {
	case s.Queue == "" && s.Bridge == "":
		r.fail("queue", "is required, unless bridge is set", "bridge")
	case s.Queue != "" && s.Bridge != "":
		r.fail("bridge", "cannot be set together with queue", "queue")
	case s.DeliverAlways && s.Bridge == "":
		r.fail("deliver_always", "is only for a bridge's subscription", "bridge")
	}
	if _, err := s.parse(); err != nil {
		r.fail("topic", err.Error())
	}
}
