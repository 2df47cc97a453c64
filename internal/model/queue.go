package model

// Values of a queue's access_type.
const (
	Exclusive    = "exclusive"
	NonExclusive = "non-exclusive"
)

// Values of a queue's reject_on_discard.
const (
	RejectAlways      = "always"
	RejectWhenEnabled = "when-queue-enabled"
	RejectNever       = "never"
)

// A Queue is a durable queue.
type Queue struct {
	VPN                string   `json:"vpn"`
	Name               string   `json:"name"`
	AccessType         string   `json:"access_type"`
	IngressEnabled     bool     `json:"ingress_enabled"`
	EgressEnabled      bool     `json:"egress_enabled"`
	Consumers          []string `json:"consumers,omitzero"`
	MaxSpool           Size     `json:"max_spool"`
	MaxMessageSize     Size     `json:"max_message_size"`
	MaxUnacked         int      `json:"max_unacked"`
	MaxTTL             Duration `json:"max_ttl,omitzero"`
	MaxRedeliveries    int      `json:"max_redeliveries,omitzero"`
	RedeliveryDelay    Duration `json:"redelivery_delay,omitzero"`
	MaxRedeliveryDelay Duration `json:"max_redelivery_delay,omitzero"`
	DeadMessageQueue   string   `json:"dead_message_queue,omitzero"`
	RejectOnDiscard    string   `json:"reject_on_discard"`
	ForceDestroy       bool     `json:"force_destroy"`
}

var queueSchema = describe[Queue](
	"A durable queue. It keeps each message until a consumer acknowledges it.",
	vpnAttribute(),
	Attribute{Name: "name", Key: true, check: checkQueueName,
		Doc: "Name of the queue. It has none of `*?'<>&;` and no empty level, and does not begin with `#`, unless it is `#DEAD_MSG_QUEUE`."},
	Attribute{Name: "access_type", Default: Exclusive, values: []string{Exclusive, NonExclusive},
		Doc: "Whether one consumer receives everything, in order, while the others stand by, or all share the messages."},
	Attribute{Name: "ingress_enabled", Default: true, Doc: "Whether the queue accepts messages."},
	Attribute{Name: "egress_enabled", Default: true, Doc: "Whether the queue delivers messages."},
	Attribute{Name: "consumers", Names: KindClientUsername, check: checkUsername,
		Doc: "Client usernames that may consume. Unset, any client whose profile may receive. Delivery points in the VPN always may."},
	Attribute{Name: "max_spool", Default: "5GB", check: SizeUpTo("1PB"),
		Doc: "Limit on the size of the queued messages, headers included."},
	Attribute{Name: "max_message_size", Default: "10MB", check: SizeUpTo("30MB"),
		Doc: "Largest payload that the queue accepts, up to `30MB`."},
	Attribute{Name: "max_unacked", Default: 10000, min: 1, max: 1000000,
		Doc: "Most messages that one consumer may hold unacknowledged."},
	Attribute{Name: "max_ttl", check: DurationUpTo("87600h"),
		Doc: "How long a message may wait before it expires. A change applies to messages that arrive after it. Unset, no limit."},
	Attribute{Name: "max_redeliveries", min: 1, max: 1000000,
		Doc: "How often a failed message is delivered again before it moves to `dead_message_queue`. Unset, no limit."},
	Attribute{Name: "redelivery_delay", check: DurationUpTo("24h"),
		Doc: "Wait before the first redelivery; it doubles with each further one. An exclusive queue delivers nothing else meanwhile. Unset, no wait."},
	Attribute{Name: "max_redelivery_delay", check: DurationUpTo("24h"),
		Doc: "Limit on the doubling of `redelivery_delay`. Unset, 64 times that."},
	Attribute{Name: "dead_message_queue", Names: KindQueue, check: checkQueueName,
		Doc: "Queue in the same VPN that takes expired, rejected and undeliverable messages."},
	Attribute{Name: "reject_on_discard", Default: RejectAlways, values: []string{RejectAlways, RejectWhenEnabled, RejectNever},
		Doc: "When the publisher is refused because this queue cannot take its message, which then reaches no queue at all. Otherwise only this queue misses it."},
	Attribute{Name: "force_destroy", Default: false,
		Doc: "Whether the queue may be deleted or replaced while it holds messages. Apply it before the change that destroys the queue."},
)

// Key implements [Spec].
func (q *Queue) Key() Key { return NewKey(KindQueue, q.VPN, q.Name) }

func (q *Queue) references() []Reference {
	if q.DeadMessageQueue == "" {
		return nil
	}
	return []Reference{{"dead_message_queue", NewKey(KindQueue, q.VPN, q.DeadMessageQueue)}}
}

func (q *Queue) checkRules(r ruleChecker) {
	if q.MaxRedeliveries > 0 && q.DeadMessageQueue == "" {
		r.fail("max_redeliveries", "needs dead_message_queue, so that the messages past the limit are kept", "dead_message_queue")
	}
	if q.DeadMessageQueue != "" && q.DeadMessageQueue == q.Name {
		r.fail("dead_message_queue", "must not be the queue itself")
	}
	if q.MaxRedeliveryDelay != "" && q.RedeliveryDelay == "" {
		r.fail("max_redelivery_delay", "needs redelivery_delay", "redelivery_delay")
	}
	if q.MaxRedeliveryDelay != "" && q.MaxRedeliveryDelay.Value() < q.RedeliveryDelay.Value() {
		r.fail("max_redelivery_delay", "must not be shorter than redelivery_delay", "redelivery_delay")
	}
}
