package model

import "unicode/utf8"

// An Envelope is a message in JSON. The payload is in base64, so it can be anything.
type Envelope struct {
	Topic           string       `json:"topic"`
	Payload         []byte       `json:"payload"`
	Mode            DeliveryMode `json:"delivery_mode"`
	ContentType     string       `json:"content_type,omitzero"`
	ContentEncoding string       `json:"content_encoding,omitzero"`
	MessageID       string       `json:"message_id,omitzero"`
	// CorrelationData stands in for a CorrelationID that is not UTF-8.
	CorrelationID   string     `json:"correlation_id,omitzero"`
	CorrelationData []byte     `json:"correlation_data,omitzero"`
	ReplyTo         string     `json:"reply_to,omitzero"`
	Timestamp       int64      `json:"timestamp,omitzero"`
	Expires         int64      `json:"expires,omitzero"`
	Properties      []Property `json:"properties,omitempty"`
	TraceParent     string     `json:"traceparent,omitzero"`
	TraceState      string     `json:"tracestate,omitzero"`
}

// A QueuedMessage is a message in JSON, with what its queue knows of it.
type QueuedMessage struct {
	// ID is the same on every delivery of the message.
	ID string `json:"id"`
	// DeliveryCount is that of the current delivery, or of the next.
	DeliveryCount int `json:"delivery_count"`
	Envelope
	DeadReason string `json:"dead_reason,omitzero"`
	DeadOrigin string `json:"dead_origin,omitzero"`
}

// Queued returns the message as a queue's.
func (m *Message) Queued(id string, deliveryCount int) QueuedMessage {
	q := QueuedMessage{ID: id, DeliveryCount: deliveryCount, DeadReason: m.DeadReason, DeadOrigin: m.DeadOrigin, Envelope: Envelope{
		Topic: m.Topic, Payload: m.Payload, Mode: m.Mode, ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
		MessageID: m.MessageID, CorrelationID: m.CorrelationID, ReplyTo: m.ReplyTo, Timestamp: m.Timestamp, Expires: m.Expires,
		Properties: m.Properties, TraceParent: m.TraceParent, TraceState: m.TraceState,
	}}
	if q.Payload == nil {
		q.Payload = []byte{}
	}
	if !utf8.ValidString(m.CorrelationID) {
		q.CorrelationID, q.CorrelationData = "", []byte(m.CorrelationID)
	}
	return q
}

// Open checks an envelope and returns its message.
func (e *Envelope) Open() (*Message, error) {
	m := &Message{
		Topic: e.Topic, Payload: e.Payload, Mode: e.Mode, ContentType: e.ContentType, ContentEncoding: e.ContentEncoding,
		MessageID: e.MessageID, CorrelationID: e.CorrelationID + string(e.CorrelationData), ReplyTo: e.ReplyTo,
		Timestamp: e.Timestamp, Expires: e.Expires, Properties: e.Properties, TraceParent: e.TraceParent, TraceState: e.TraceState,
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	for _, p := range m.Properties {
		if err := p.Check(); err != nil {
			return nil, err
		}
	}
	return m, m.CheckLimits()
}

// Published says what became of a message that an operator published.
type Published struct {
	// Routed is false if it matched nothing, and was discarded.
	Routed bool `json:"routed"`
}

// A Page is some of a queue's messages, oldest first.
type Page struct {
	Messages []QueuedMessage `json:"messages"`
	// Damaged counts those that are left out because they fail their checksums.
	Damaged int `json:"damaged,omitzero"`
	// Next, unless it is empty, is the value of "after" that returns the following page.
	Next string `json:"next,omitzero"`
}

// Purged counts the messages that a purge removed.
type Purged struct {
	Purged int `json:"purged"`
}

// Redriven says what a redrive did.
type Redriven struct {
	Redriven int `json:"redriven"`
	// Left counts the messages that stay in the dead message queue, by reason.
	Left map[string]int `json:"left"`
}
