package model

import (
	"cmp"
	"errors"
	"strings"
)

// Values of a bridge's unrouted.
const (
	UnroutedDiscard = "discard"
	UnroutedHold    = "hold"
)

// A Bridge pulls messages from a remote VPN into its own.
type Bridge struct {
	VPN              string   `json:"vpn"`
	Name             string   `json:"name"`
	Enabled          bool     `json:"enabled"`
	MaxHops          int      `json:"max_hops"`
	RetryDelay       Duration `json:"retry_delay"`
	RetryCount       int      `json:"retry_count"`
	Unrouted         string   `json:"unrouted"`
	DeliveryPriority int      `json:"delivery_priority"`
	Remotes          []Remote `json:"remote"`
}

// A Remote is one place that a bridge can pull from.
type Remote struct {
	VPN             string `json:"vpn"`
	URL             string `json:"url,omitzero"`
	Broker          string `json:"broker,omitzero"`
	Queue           string `json:"queue,omitzero"`
	Window          int    `json:"window"`
	Compression     bool   `json:"compression"`
	Username        string `json:"username,omitzero"`
	PasswordVersion int    `json:"password_wo_version,omitzero"`
	PeerUsername    string `json:"peer_username,omitzero"`
	TLS
}

var bridgeSchema = describe[Bridge](
	"A VPN bridge, which pulls messages from a remote VPN into its own.",
	vpnAttribute(),
	Attribute{Name: "name", Key: true, check: checkObjectName, Doc: "Name of the bridge."},
	Attribute{Name: "enabled", Default: true, Doc: "Whether the bridge connects."},
	Attribute{Name: "max_hops", Default: 8, min: 1, max: 255,
		Doc: "Most bridges that a message may have crossed, this one included. Past that it is dead on the remote queue."},
	Attribute{Name: "retry_delay", Default: "3s", check: DurationUpTo("1h"),
		Doc: "Wait before connecting again, and before offering a refused message again."},
	Attribute{Name: "retry_count", Default: 0, min: 0, max: 255,
		Doc: "Further tries of a remote before the next one. The list is cycled for ever."},
	Attribute{Name: "unrouted", Default: UnroutedDiscard, values: []string{UnroutedDiscard, UnroutedHold},
		Doc: "What happens to a guaranteed message that matches nothing in this VPN: it is discarded and counted, or it and all behind it wait."},
	Attribute{Name: "delivery_priority", Default: 1, min: 1, max: 4,
		Doc: "Its rank among the remote VPN's subscribers for a deliver-to-one message. 1 is best, and is what clients have."},
	Attribute{Name: "remote", Doc: "Where to pull from, in order of preference. At least one.", Block: remoteSchema},
)

var remoteSchema = describe[Remote]("", append([]Attribute{
	{Name: "vpn", Required: true, Names: KindVPN, check: checkVPNName, Doc: "Name of the remote VPN."},
	{Name: "url", check: checkRemoteURL, Doc: "`http` or `https` URL of the remote broker's REST listener. With neither this nor `broker`, the remote is this broker."},
	{Name: "broker", check: CheckBrokerName,
		Doc: "The remote broker's `--name`. Without `url`, the bridge never dials, and waits for that broker's own bridge to connect."},
	{Name: "queue", Names: KindQueue, check: checkQueueName, Doc: "Exclusive queue in the remote VPN to consume. Unset, only direct messages cross."},
	{Name: "window", Default: 255, min: 1, max: 65535, Doc: "Most guaranteed messages in transit unacknowledged."},
	{Name: "compression", Default: false, Doc: "Whether the remote compresses the messages that it sends."},
	{Name: "username", Names: KindClientUsername, check: checkUsername,
		Doc: "Client username in the remote VPN. Its profile needs `allow_bridge_connections`. Unset, the common name of the client certificate."},
	{Name: "password", Type: Secret, check: checkPassword,
		Doc: "Password of `username`. Unset, the bridge logs in with `client_cert` or else the broker's own certificate."},
	{Name: "peer_username", check: checkUsername,
		Doc: "Client username in this VPN as which the remote's own bridge must be logged in, for this one to share its connection. Unset, the same as `username`."},
}, tlsAttributes()...)...)

// Key implements [Spec].
func (b *Bridge) Key() Key { return NewKey(KindBridge, b.VPN, b.Name) }

func (b *Bridge) checkRules(r ruleChecker) {
	for i, remote := range b.Remotes {
		if at := BlockPath("remote", i); remote.Local() && remote.VPN != "" && remote.VPN == b.VPN {
			r.fail(at+"vpn", "must not be the bridge's own VPN, unless url or broker names another broker", at+"url", at+"broker")
		}
	}
}

// Local reports whether the remote VPN is on the bridge's own broker.
func (r *Remote) Local() bool { return r.URL == "" && r.Broker == "" }

// Secure reports whether the remote is dialled with TLS.
func (r *Remote) Secure() bool { return isHTTPS(r.URL) }

// Peer returns the username whose inbound link the bridge may share, or "" if there is none.
func (r *Remote) Peer() string { return cmp.Or(r.PeerUsername, r.Username) }

func (r *Remote) checkRules(rules ruleChecker) {
	rules.needs("password", "username", r.Username)
	switch {
	case r.Local() && r.PeerUsername != "":
		rules.fail("peer_username", "is only for a remote on another broker", "url", "broker")
	case r.URL == "" && r.Broker != "" && r.Peer() == "":
		rules.fail("peer_username", "is required without url and username, to know the inbound link by", "url", "username")
	case r.Username == "" && !r.Secure() && (r.URL != "" || r.Local()):
		rules.fail("username", "is required, unless an https url lets a certificate log in", "url", "broker")
	}
	r.check(rules, r.Secure())
}

func (r *Remote) secretOwner(string) ([]string, string) {
	return []string{r.URL, r.Broker, r.VPN, r.Username, r.Peer()}, r.Queue
}

func checkRemoteURL(text string) error {
	if strings.Contains(text, "?") {
		return errors.New("must not have a query")
	}
	return CheckURL(text)
}
