package model

// A VPN is a Message VPN: a topic space with its own queues and clients.
type VPN struct {
	Name           string `json:"name"`
	Enabled        bool   `json:"enabled"`
	AllowAnonymous bool   `json:"allow_anonymous"`
	ClientCA       string `json:"client_ca,omitzero"`
	MaxSpool       Size   `json:"max_spool,omitzero"`
	MaxConnections int    `json:"max_connections,omitzero"`
	RESTPort       int    `json:"rest_port,omitzero"`
	MQTTPort       int    `json:"mqtt_port,omitzero"`
}

var vpnSchema = describe[VPN](
	"A Message VPN: a topic space with its own queues and clients. Messages leave it only over a bridge.",
	Attribute{Name: "name", Key: true, check: checkVPNName,
		Doc: "Name of the VPN. It begins with a letter or a digit, and has none of `*?@:`."},
	Attribute{Name: "enabled", Default: true,
		Doc: "Whether the VPN admits clients and moves messages. A disabled VPN keeps its queued messages."},
	Attribute{Name: "allow_anonymous", Default: false,
		Doc: "Whether clients may connect without credentials. They have the permissions of a default client profile."},
	Attribute{Name: "client_ca", check: checkCertificates,
		Doc: "PEM certificates of the authorities whose client certificates may log in, as the username in their common name. The broker must serve TLS."},
	Attribute{Name: "max_spool", check: SizeUpTo("1PB"),
		Doc: "Limit on the sum of its queues' sizes, such as `20GB`. Unset, only the queues' own limits apply."},
	Attribute{Name: "max_connections", min: 1, max: 10000000,
		Doc: "Most REST, MQTT and bridge connections at a time. Lowering it disconnects nobody. Unset, no limit."},
	Attribute{Name: "rest_port", min: 1, max: 65535, Doc: "A port of its own for REST clients, which then need not name the VPN."},
	Attribute{Name: "mqtt_port", min: 1, max: 65535, Doc: "A port of its own for MQTT clients, which then need not name the VPN."},
)

// Key implements [Spec].
func (v *VPN) Key() Key { return NewKey(KindVPN, v.Name) }

func (v *VPN) checkRules(r ruleChecker) {
	if v.MQTTPort != 0 && v.MQTTPort == v.RESTPort {
		r.fail("mqtt_port", "must not be the same as rest_port", "rest_port")
	}
}
