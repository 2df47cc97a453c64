package model

// MaxPayloadBytes is the largest payload that a broker accepts.
const MaxPayloadBytes = 30_000_000

// A DeliveryMode says what a publisher was promised.
type DeliveryMode uint8

// The delivery modes. Both guaranteed modes are synced to disk before they are acknowledged.
const (
	Persistent DeliveryMode = iota
	NonPersistent
	Direct
)

// A Message is a payload with its topic and headers. It is not modified once it is published.
type Message struct {
	Topic   string
	Payload []byte
	Mode    DeliveryMode

	ContentType     string
	ContentEncoding string
	MessageID       string
	CorrelationID   string
	// ReplyTo is the topic for replies.
	ReplyTo string
	// Timestamp is the sender's, and Expires the end of its time to live, in Unix milliseconds. Either may be 0.
	Timestamp, Expires int64
	Properties         []Property
	// TraceParent and TraceState are the W3C trace context.
	TraceParent, TraceState string

	// Path has each VPN that the message has left over a bridge, oldest first. Death blanks the names.
	Path []string
	// DeadReason and DeadOrigin say why a message is in a dead message queue, and which queue it came from.
	DeadReason, DeadOrigin string
}

// A Property is a user property of a message.
type Property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Type is one of Solace's property types, such as "int32". Empty means a string.
	Type string `json:"type,omitzero"`
}
