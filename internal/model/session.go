package model

import "time"

// A Session is the state of an MQTT session. Sessions are not configuration.
type Session struct {
	VPN       string `json:"vpn"`
	ClientID  string `json:"client_id"`
	Username  string `json:"username"`
	Connected bool   `json:"connected"`
	// Expires is when a session that is not connected will be deleted.
	Expires       time.Time        `json:"expires,omitzero"`
	Subscriptions []string         `json:"subscriptions"`
	Messages      int              `json:"messages"`
	Bytes         int64            `json:"bytes"`
	Discards      map[string]int64 `json:"discards"`
}

// Sessions is a list of sessions.
type Sessions struct {
	Sessions []Session `json:"sessions"`
}
