package store

import "time"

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
