package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A SessionRecord is a persistent session as it is stored.
type SessionRecord struct {
	VPN      string `json:"vpn"`
	ClientID string `json:"client_id"`
	Username string `json:"username"`
	Inbox    string `json:"inbox"`
	// Queue is the number by which ledgers know the session's messages.
	Queue  uint64        `json:"queue"`
	Expiry time.Duration `json:"expiry"`
	// Disconnected is zero while it is connected.
	Disconnected  time.Time      `json:"disconnected,omitzero"`
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
	// Received has the packet IDs of the QoS 2 messages that were stored and have not been released.
	Received []uint16 `json:"received,omitempty"`
}

// A Subscription is one of a session's.
type Subscription struct {
	// Filter is in MQTT syntax.
	Filter string `json:"filter"`
	// Queue, if set, is a durable queue to consume, and Filter is only the subscription's name.
	Queue      string `json:"queue,omitzero"`
	Guaranteed bool   `json:"guaranteed,omitzero"`
	// NoLocal leaves out the session's own messages, and KeepRetain shows the publisher's retain flag.
	NoLocal    bool `json:"no_local,omitzero"`
	KeepRetain bool `json:"keep_retain,omitzero"`
}

func inVPN(vpn, name string) []byte { return []byte(vpn + "\x00" + name) }

// PutSession adds a write of a session.
func (b *Batch) PutSession(r SessionRecord) { b.putJSON(Sessions, inVPN(r.VPN, r.ClientID), r) }

// DeleteSession adds the deletion of a session.
func (b *Batch) DeleteSession(vpn, clientID string) { b.Delete(Sessions, inVPN(vpn, clientID)) }

// ScanSessions passes each session to visit, until that returns an error.
func ScanSessions(s Store, visit func(SessionRecord) error) error {
	return s.Scan(Sessions, func(_, value []byte) error {
		var r SessionRecord
		if err := readJSON(Sessions, value, &r); err != nil {
			return err
		}
		return visit(r)
	})
}

// PutRetained adds a write of a topic's retained message.
func (b *Batch) PutRetained(vpn string, m *model.Message) {
	b.Put(Retained, inVPN(vpn, m.Topic), record.AppendMessage(nil, m))
}

// DeleteRetained adds the deletion of a topic's retained message.
func (b *Batch) DeleteRetained(vpn, topic string) { b.Delete(Retained, inVPN(vpn, topic)) }

// ReadRetained returns a topic's retained message, or ErrNotFound.
func ReadRetained(s Store, vpn, topic string) (m *model.Message, err error) {
	err = s.View(Retained, inVPN(vpn, topic), func(value []byte) (err error) {
		m, err = decodeRetained(value)
		return err
	})
	return m, err
}

// ScanRetained passes each retained message to visit, until that returns an error. A damaged one has only its topic.
func ScanRetained(s Store, visit func(vpn string, m *model.Message) error) error {
	return s.Scan(Retained, func(key, value []byte) error {
		vpn, topic, _ := strings.Cut(string(key), "\x00")
		m, err := decodeRetained(value)
		if err != nil {
			m = &model.Message{Topic: topic}
		}
		return visit(vpn, m)
	})
}

func decodeRetained(value []byte) (*model.Message, error) {
	m, ok := record.DecodeMessage(value)
	if !ok {
		return nil, fmt.Errorf("%w: a retained message fails its checksum", ErrCorrupt)
	}
	return m, nil
}
