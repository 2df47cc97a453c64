package model

import "github.com/pontoonmq/terraform-provider-pontoon/internal/topic"

// A Subscription attracts the messages on matching topics to a queue.
type Subscription struct {
	VPN   string `json:"vpn"`
	Queue string `json:"queue"`
	Topic string `json:"topic"`
}

var subscriptionSchema = describe[Subscription](
	"A topic subscription, which attracts matching messages to a queue.",
	vpnAttribute(),
	Attribute{Name: "queue", Key: true, Names: KindQueue, check: checkQueueName, Doc: "Name of the queue that receives the messages."},
	Attribute{Name: "topic", Key: true, check: checkSubscriptionTopic,
		Doc: "Topics to match. `*` stands for one level, `abc*` for one that starts with `abc`, and a final `>` for one or more. A leading `!` keeps matching messages out of the queue."},
)

// Key implements [Spec].
func (s *Subscription) Key() Key {
	return NewKey(KindSubscription, s.VPN, string(KindQueue), s.Queue, s.Topic)
}

// Filter returns the parsed topic of a valid spec.
func (s *Subscription) Filter() topic.Filter {
	f, _ := topic.ParseQueue(s.Topic)
	return f
}

func checkSubscriptionTopic(text string) error {
	if _, err := topic.ParseQueue(text); err != nil {
		return err
	}
	return checkVisible(text)
}
