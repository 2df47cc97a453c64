package model

import (
	"errors"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A ClientProfile says what the clients that have it may do.
type ClientProfile struct {
	VPN                    string   `json:"vpn"`
	Name                   string   `json:"name"`
	AllowBridgeConnections bool     `json:"allow_bridge_connections"`
	AllowGuaranteedSend    bool     `json:"allow_guaranteed_send"`
	AllowGuaranteedReceive bool     `json:"allow_guaranteed_receive"`
	PublishTopics          []string `json:"publish_topics,omitzero"`
	SubscribeTopics        []string `json:"subscribe_topics,omitzero"`
	RejectUnrouted         bool     `json:"reject_unrouted"`
}

var clientProfileSchema = describe[ClientProfile](
	"A client profile: the permissions that client usernames share.",
	vpnAttribute(),
	Attribute{Name: "name", Key: true, check: checkObjectName, Doc: "Name of the profile."},
	Attribute{Name: "allow_bridge_connections", Default: false, Doc: "Whether a bridge may log in with this profile."},
	Attribute{Name: "allow_guaranteed_send", Default: true, Doc: "Whether clients may publish guaranteed messages."},
	Attribute{Name: "allow_guaranteed_receive", Default: true, Doc: "Whether clients may consume from queues, and subscribe at QoS 1."},
	Attribute{Name: "publish_topics", check: checkPermission,
		Doc: "Topics that clients may publish to, with wildcards. Sending to the queue `x` counts as the topic `#P2P/QUE/x`. Unset, all."},
	Attribute{Name: "subscribe_topics", check: checkPermission,
		Doc: "Topics that clients may subscribe to, with wildcards. A subscription must lie within one of them. Unset, all."},
	Attribute{Name: "reject_unrouted", Default: false,
		Doc: "Whether a guaranteed message that matches no subscription is refused instead of discarded."},
)

// Key implements [Spec].
func (p *ClientProfile) Key() Key { return NewKey(KindClientProfile, p.VPN, p.Name) }

// DefaultClientProfile returns the permissions of a client that has no profile.
func DefaultClientProfile() *ClientProfile {
	spec, _, _ := DecodeSpec(KindClientProfile, []byte("{}"))
	return spec.(*ClientProfile)
}

func checkPermission(text string) error {
	f, err := topic.Parse(text)
	if err != nil {
		return err
	}
	if f.Share != "" {
		return errors.New("must be a topic, without #share")
	}
	return checkVisible(text)
}

// PasswordPath is the path of a client username's password.
const PasswordPath = "password"

// A ClientUsername is an account in a VPN.
type ClientUsername struct {
	VPN             string `json:"vpn"`
	Name            string `json:"name"`
	Enabled         bool   `json:"enabled"`
	PasswordVersion int    `json:"password_wo_version,omitzero"`
	ClientProfile   string `json:"client_profile,omitzero"`
}

var clientUsernameSchema = describe[ClientUsername](
	"A client username: an account with which applications and bridges log in to a VPN.",
	vpnAttribute(),
	Attribute{Name: "name", Key: true, check: checkUsername, Doc: "The username. It has none of `*?:`."},
	Attribute{Name: "enabled", Default: true, Doc: "Whether it may log in."},
	Attribute{Name: PasswordPath, Type: Secret, check: checkPassword,
		Doc: "Password, of which the broker keeps only a slow hash. Unset, nobody can log in by password."},
	Attribute{Name: "client_profile", Names: KindClientProfile, check: checkObjectName,
		Doc: "Name of its client profile. Unset, it has a profile's defaults."},
)

// Key implements [Spec].
func (u *ClientUsername) Key() Key { return NewKey(KindClientUsername, u.VPN, u.Name) }

func (u *ClientUsername) references() []Reference {
	if u.ClientProfile == "" {
		return nil
	}
	return []Reference{{"client_profile", NewKey(KindClientProfile, u.VPN, u.ClientProfile)}}
}
