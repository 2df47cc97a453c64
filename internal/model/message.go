package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// Limits on a message.
const (
	MaxPayloadBytes = 30_000_000
	// MaxHeaderBytes limits all else that a publisher sets: the topic, the IDs, the properties and so on.
	MaxHeaderBytes = 32 << 10
	MaxProperties  = 256
	// MaxReasonBytes limits what a consumer says of why it failed.
	MaxReasonBytes = 1024
)

// A DeliveryMode says what a publisher was promised.
type DeliveryMode uint8

// The delivery modes. Both guaranteed modes are synced to disk before they are acknowledged.
const (
	Persistent DeliveryMode = iota
	NonPersistent
	Direct
)

var modeNames = []string{Persistent: "Persistent", NonPersistent: "Non-Persistent", Direct: "Direct"}

func (m DeliveryMode) String() string { return modeNames[m] }

// MarshalText writes the mode's name in lower case.
func (m DeliveryMode) MarshalText() ([]byte, error) { return []byte(strings.ToLower(m.String())), nil }

// UnmarshalText reads a mode's name in either letter case.
func (m *DeliveryMode) UnmarshalText(text []byte) error {
	mode := slices.IndexFunc(modeNames, func(name string) bool { return strings.EqualFold(name, string(text)) })
	if mode < 0 {
		return fmt.Errorf("the delivery mode must be direct, non-persistent or persistent, not %q", text)
	}
	*m = DeliveryMode(mode)
	return nil
}

// A Message is a payload with its topic and headers. It is not modified once it is published.
type Message struct {
	Topic   string
	Payload []byte
	Mode    DeliveryMode
	// DeliverToOne sends a direct message to only one of the subscribers that match it.
	DeliverToOne bool
	// Retain keeps the message for the topic's later subscribers or, without a payload, ends that.
	Retain bool
	// Text tells that the payload is UTF-8, as MQTT 5 can.
	Text bool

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

// Size is what a message counts against a quota: the bytes of its payload, topic and headers.
func (m *Message) Size() int {
	size := len(m.Payload) + len(m.Topic) + len(m.ContentType) + len(m.ContentEncoding) + len(m.MessageID) + len(m.CorrelationID) +
		len(m.ReplyTo) + len(m.TraceParent) + len(m.TraceState) + len(m.DeadReason) + len(m.DeadOrigin)
	for _, p := range m.Properties {
		size += len(p.Name) + len(p.Type) + len(p.Value)
	}
	for _, hop := range m.Path {
		size += len(hop)
	}
	return size
}

// Expired reports whether the message's time to live is over.
func (m *Message) Expired() bool { return m.Expires != 0 && m.Expires <= time.Now().UnixMilli() }

// Check reports what is wrong with a message that did not come from a client protocol, which checks as it reads.
func (m *Message) Check() error {
	if err := topic.Check(m.Topic); err != nil {
		return fmt.Errorf("the topic %w", err)
	}
	if err := topic.Check(m.ReplyTo); err != nil && m.ReplyTo != "" {
		return fmt.Errorf("reply_to %w", err)
	}
	if m.Mode > Direct {
		return fmt.Errorf("%d is not a delivery mode", uint8(m.Mode))
	}
	return nil
}

// CheckLimits reports which limit a message from a publisher is past, if any.
func (m *Message) CheckLimits() error {
	switch headers := m.Size() - len(m.Payload); {
	case len(m.Payload) > MaxPayloadBytes:
		return fmt.Errorf("the payload is %d bytes long; the limit is %d", len(m.Payload), MaxPayloadBytes)
	case headers > MaxHeaderBytes:
		return fmt.Errorf("the headers and properties are %d bytes long; the limit is %d", headers, MaxHeaderBytes)
	case len(m.Properties) > MaxProperties:
		return fmt.Errorf("there are %d properties; the limit is %d", len(m.Properties), MaxProperties)
	}
	return nil
}

// A Property is a user property of a message.
type Property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Type is one of Solace's property types, such as "int32". Empty means a string.
	Type string `json:"type,omitzero"`
}

// Check reports why a property is not a valid one of its type.
func (p Property) Check() error {
	if p.Name == "" {
		return errors.New("a property needs a name")
	}
	bits, _ := strconv.Atoi(strings.TrimLeft(p.Type, "uint"))
	var err error
	switch p.Type {
	case "", "null":
	case "wchar":
		if utf8.RuneCountInString(p.Value) != 1 {
			err = strconv.ErrSyntax
		}
	case "bool":
		_, err = strconv.ParseBool(p.Value)
	case "int8", "int16", "int32", "int64":
		_, err = strconv.ParseInt(p.Value, 0, bits)
	case "uint8", "uint16", "uint32", "uint64":
		_, err = strconv.ParseUint(p.Value, 0, bits)
	case "float":
		_, err = strconv.ParseFloat(p.Value, 32)
	case "double":
		_, err = strconv.ParseFloat(p.Value, 64)
	default:
		return fmt.Errorf("%q is not a property type", p.Type)
	}
	if err != nil {
		return fmt.Errorf("%q is not a valid %s", p.Value, p.Type)
	}
	return nil
}
