package mqtt

import (
	"cmp"
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// replyTopicFilter is how a Solace client asks for its private reply topic, which then comes as a message.
const replyTopicFilter = "$SYS/client/reply-to"

// Values of a subscription's retain handling.
const (
	retainedAlways = 0
	retainedIfNew  = 1
)

func checkFilters(p *packets.Packet) error {
	if p.PacketID == 0 || len(p.Filters) == 0 {
		return fault(codeProtocolError, "the packet has no ID, or no filter")
	}
	return nil
}

func (c *conn) subscribe(p *packets.Packet, weight int64) error {
	if err := checkFilters(p); err != nil {
		return err
	}
	if len(p.Properties.SubscriptionIdentifier) > 0 {
		return fault(codeNoIdentifiers, "subscription identifiers are not supported")
	}
	ack := reply{kind: packets.Suback, id: p.PacketID, codes: make([]byte, len(p.Filters)), weight: weight}
	refuse := func(i int, err error) { ack.codes[i], ack.err = subackCode(err, c.version), cmp.Or(ack.err, err) }

	var wanted []engine.Subscription
	var indexes []int
	var unsolicited []pending
	for i, f := range p.Filters {
		s := engine.Subscription{Filter: strings.Clone(f.Filter), Guaranteed: f.Qos > 0, NoLocal: f.NoLocal, KeepRetain: f.RetainAsPublished}
		name, isQueue := strings.CutPrefix(s.Filter, queuePrefix)
		var err error
		switch {
		case f.RetainHandling > 2 || f.NoLocal && strings.HasPrefix(s.Filter, "$share/"):
			return fault(codeProtocolError, "the options of a subscription are wrong")
		case s.Filter == replyTopicFilter:
			unsolicited = append(unsolicited, pending{message: &model.Message{
				Topic: replyTopicFilter, Payload: []byte(topic.ToMQTT(c.session.Inbox())), Mode: model.Direct,
			}})
			continue
		case isQueue && f.Qos == 0:
			err = fault(codeRefused, "a queue is consumed at QoS 1, since PUBACK is what acknowledges a message")
		case isQueue:
			s.Queue, err = name, c.out.consume(name)
		}
		if err != nil {
			refuse(i, err)
			continue
		}
		wanted, indexes = append(wanted, s), append(indexes, i)
	}

	grants, err := c.session.Subscribe(wanted)
	if err != nil {
		return err
	}
	for j, grant := range grants {
		i := indexes[j]
		if grant.Err != nil {
			refuse(i, grant.Err)
			c.out.stopConsuming(wanted[j].Queue)
			continue
		}
		if grant.Guaranteed {
			ack.codes[i] = 1
		}
		if handling := p.Filters[i].RetainHandling; grant.Replay != nil && (handling == retainedAlways || handling == retainedIfNew && !grant.Existed) {
			unsolicited = append(unsolicited, pending{replay: grant.Replay, guaranteed: grant.Guaranteed})
		}
	}
	return c.out.subscribed(ack, unsolicited)
}

func (c *conn) unsubscribe(p *packets.Packet, weight int64) error {
	if err := checkFilters(p); err != nil {
		return err
	}
	filters := make([]string, len(p.Filters))
	for i, f := range p.Filters {
		filters[i] = f.Filter
		if name, isQueue := strings.CutPrefix(f.Filter, queuePrefix); isQueue {
			c.out.stopConsuming(name)
		}
	}
	existed, err := c.session.Unsubscribe(filters)
	if err != nil {
		return err
	}
	ack := reply{kind: packets.Unsuback, id: p.PacketID, codes: make([]byte, len(filters)), weight: weight}
	for i := range filters {
		if !existed[i] {
			ack.codes[i] = codeNoSubscription
		}
	}
	c.out.reply(ack)
	return nil
}
