package model

// Values of a bridge's unrouted.
const (
	UnroutedDiscard = "discard"
	UnroutedHold    = "hold"
)

// A Bridge pulls messages from a remote VPN into its own.
type Bridge struct {
	VPN        string   `json:"vpn"`
	Name       string   `json:"name"`
	Enabled    bool     `json:"enabled"`
	MaxHops    int      `json:"max_hops"`
	RetryDelay Duration `json:"retry_delay"`
	RetryCount int      `json:"retry_count"`
	Unrouted   string   `json:"unrouted"`
	Remotes    []Remote `json:"remote"`
}

// A Remote is one place that a bridge can pull from.
type Remote struct {
	VPN             string `json:"vpn"`
	Queue           string `json:"queue"`
	Window          int    `json:"window"`
	Username        string `json:"username"`
	PasswordVersion int    `json:"password_wo_version,omitzero"`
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
	Attribute{Name: "remote", Doc: "Where to pull from, in order of preference. At least one.", Block: describe[Remote]("",
		Attribute{Name: "vpn", Required: true, Names: KindVPN, check: checkVPNName, Doc: "Name of the remote VPN."},
		Attribute{Name: "queue", Required: true, Names: KindQueue, check: checkQueueName, Doc: "Exclusive queue in the remote VPN to consume."},
		Attribute{Name: "window", Default: 255, min: 1, max: 65535, Doc: "Most messages in transit unacknowledged."},
		Attribute{Name: "username", Required: true, Names: KindClientUsername, check: checkUsername,
			Doc: "Client username in the remote VPN. Its profile needs `allow_bridge_connections`."},
		Attribute{Name: "password", Type: Secret, check: checkPassword, Doc: "Password of `username`."},
	)},
)

// Key implements [Spec].
func (b *Bridge) Key() Key { return NewKey(KindBridge, b.VPN, b.Name) }

func (b *Bridge) checkRules(r ruleChecker) {
	for i, remote := range b.Remotes {
		if remote.VPN != "" && remote.VPN == b.VPN {
			r.fail(BlockPath("remote", i)+"vpn", "must not be the bridge's own VPN")
		}
	}
}

func (r *Remote) secretOwner(string) ([]string, string) { return []string{r.VPN, r.Username}, r.Queue }
