package model

import (
	"encoding/json"
	"time"
)

// A Status is the live state of an object. [Kind.NewStatus] tells which type each kind has.
type Status interface{ Summary() Health }

// NewStatus returns an empty status of the kind's type.
func (k Kind) NewStatus() Status {
	switch k {
	case KindVPN:
		return &VPNStatus{}
	case KindQueue:
		return &QueueStatus{}
	case KindBridge:
		return &BridgeStatus{}
	case KindDeliveryPoint:
		return &DeliveryPointStatus{}
	default:
		return &Health{}
	}
}

// A State says how well an object is doing its job.
type State string

// The states.
const (
	Up       State = "up"
	Degraded State = "degraded"
	Down     State = "down"
)

// Health is the part of a status that every object has.
type Health struct {
	State  State  `json:"state" doc:"One of up, degraded and down."`
	Reason string `json:"reason" doc:"Why it is not up; otherwise empty."`
}

// Summary implements [Status].
func (h *Health) Summary() Health { return *h }

// VPNStatus is the status of a VPN.
type VPNStatus struct {
	Health
	Queues          int              `json:"queues" doc:"Number of queues."`
	Messages        int              `json:"messages" doc:"Messages in all of its queues."`
	Bytes           int64            `json:"bytes" doc:"Size of those messages."`
	Connections     int              `json:"connections" doc:"Clients connected."`
	Sessions        int              `json:"sessions" doc:"MQTT sessions, connected or not."`
	SessionMessages int              `json:"session_messages" doc:"Messages that those sessions hold."`
	Retained        int              `json:"retained" doc:"Retained messages."`
	Discards        map[string]int64 `json:"discards" doc:"Messages that matched nothing, or that a subscriber missed, since the broker started, by reason."`
}

// QueueStatus is the status of a queue.
type QueueStatus struct {
	Health
	Messages  int              `json:"messages" doc:"Messages in the queue, unacknowledged ones included."`
	Bytes     int64            `json:"bytes" doc:"Size of those messages, headers included."`
	Unacked   int              `json:"unacked" doc:"Messages delivered and not yet acknowledged."`
	Consumers int              `json:"consumers" doc:"Consumers attached, standby ones included."`
	Enqueued  int64            `json:"enqueued" doc:"Messages that have come into the queue since the broker started."`
	Dequeued  int64            `json:"dequeued" doc:"Messages that have left it since then, in any way."`
	Discards  map[string]int64 `json:"discards" doc:"Messages refused, discarded or dead since the broker started, by reason."`
}

// A Consumer is a client that is attached to a queue.
type Consumer struct {
	Way      string `json:"way" doc:"One of mqtt, rest, bridge and rest_delivery_point."`
	Name     string `json:"name" doc:"An MQTT client's ID, the VPN that a bridge pulls into, or a delivery point's name."`
	Username string `json:"username" doc:"Empty for an anonymous client and for a delivery point."`
	Standby  bool   `json:"standby" doc:"Whether it waits for its turn at an exclusive queue."`
	Unacked  int    `json:"unacked" doc:"Messages that it holds."`
}

// Consumers is a list of consumers.
type Consumers struct {
	Consumers []Consumer `json:"consumers"`
}

// BridgeStatus is the status of a bridge.
type BridgeStatus struct {
	Health
	Remote          string           `json:"remote" doc:"The remote VPN in use, or being tried."`
	RemoteIndex     int              `json:"remote_index" doc:"Which remote block that is, from 0."`
	RemoteBroker    string           `json:"remote_broker" doc:"What the broker at the other end calls itself, while there is a connection."`
	Connection      string           `json:"connection" doc:"One of internal, outbound and inbound; empty while there is none."`
	Shared          bool             `json:"shared" doc:"Whether the connection also carries the remote's bridge from this VPN."`
	NotShared       string           `json:"not_shared" doc:"Why that bridge has a connection of its own, if it has."`
	Connects        int64            `json:"connects" doc:"How often it has logged in since it started."`
	Subscriptions   int              `json:"subscriptions" doc:"Its subscriptions that are in force at the remote."`
	Forwarded       int64            `json:"forwarded" doc:"Guaranteed messages taken over since it started."`
	ForwardedDirect int64            `json:"forwarded_direct" doc:"Direct messages taken over since it started."`
	Duplicates      int64            `json:"duplicates" doc:"Guaranteed messages that came again after a broken link, and were not stored twice."`
	Discards        map[string]int64 `json:"discards" doc:"Messages that it did not take over, by reason."`
}

// DeliveryPointStatus is the status of a REST delivery point.
type DeliveryPointStatus struct {
	Health
	Bindings  []DeliveryStatus `json:"queue_bindings" doc:"Status of each queue binding."`
	Consumers []DeliveryStatus `json:"consumers" doc:"Status of each consumer."`
}

// DeliveryStatus is the status of a queue binding or of a REST consumer.
type DeliveryStatus struct {
	Name string `json:"name" doc:"Name of the queue or consumer."`
	Health
	Delivered      int64     `json:"delivered" doc:"Requests that were accepted."`
	Failed         int64     `json:"failed" doc:"Requests that were not."`
	RepliesDropped int64     `json:"replies_dropped" doc:"Responses that were to be replies, and were too large or had nowhere to go."`
	LatencyMillis  float64   `json:"latency_ms" doc:"Moving average of the time that answered requests took, in milliseconds."`
	LastError      string    `json:"last_error" doc:"The most recent failure, even if it is over."`
	LastErrorTime  time.Time `json:"last_error_time,omitzero" doc:"When that was."`
}

// HoldsMessages reports whether deleting an object of the kind can destroy messages.
func (k Kind) HoldsMessages() bool { return k == KindQueue || k == KindVPN }

// HeldMessages returns how many messages would be destroyed with the object whose status this is.
func HeldMessages(s Status) int {
	switch s := s.(type) {
	case *QueueStatus:
		return s.Messages
	case *VPNStatus:
		return s.SessionMessages
	}
	return 0
}

// An Overview is the status of a broker's VPNs, queues, bridges and delivery points.
type Overview struct {
	BrokerID   string `json:"broker_id"`
	BrokerName string `json:"broker_name"`
	Revision   uint64 `json:"revision"`
	// Trouble is why the broker has lately been unable to store messages, if it has.
	Trouble string    `json:"trouble,omitzero"`
	Objects []*Report `json:"objects"`
}

// A Report is one object with its status.
type Report struct {
	BrokerID string `json:"broker_id"`
	*Object
	Status Status `json:"status"`
}

// UnmarshalJSON reads a report, with the status type of its kind.
func (r *Report) UnmarshalJSON(data []byte) error {
	r.Object = &Object{}
	if err := r.Object.UnmarshalJSON(data); err != nil {
		return err
	}
	r.Status = r.Kind.NewStatus()
	return json.Unmarshal(data, &struct {
		BrokerID *string `json:"broker_id"`
		Status   Status  `json:"status"`
	}{&r.BrokerID, r.Status})
}
