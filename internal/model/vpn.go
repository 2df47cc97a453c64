package model

// A VPN is a Message VPN: a topic space with its own queues and clients.
type VPN struct {
	Name           string `json:"name"`
	Enabled        bool   `json:"enabled"`
	AllowAnonymous bool   `json:"allow_anonymous"`
	MaxSpool       Size   `json:"max_spool,omitzero"`
}

var vpnSchema = describe[VPN](
	"A Message VPN: a topic space with its own queues and clients. Messages leave it only over a bridge.",
	Attribute{Name: "name", Key: true, check: checkVPNName,
		Doc: "Name of the VPN. It begins with a letter or a digit, and has none of `*?@:`."},
	Attribute{Name: "enabled", Default: true,
		Doc: "Whether the VPN admits clients and moves messages. A disabled VPN keeps its queued messages."},
	Attribute{Name: "allow_anonymous", Default: false,
		Doc: "Whether clients may connect without credentials. They have the permissions of a default client profile."},
	Attribute{Name: "max_spool", check: sizeUpTo("1PB"),
		Doc: "Limit on the sum of its queues' sizes, such as `20GB`. Unset, only the queues' own limits apply."},
)

// Key implements [Spec].
func (v *VPN) Key() Key { return NewKey(KindVPN, v.Name) }
