package model

import "strings"

// A Kind is a type of object. Its Terraform resource is "pontoon_" and the kind.
type Kind string

// The kinds of object.
const (
	KindVPN            Kind = "vpn"
	KindClientProfile  Kind = "client_profile"
	KindClientUsername Kind = "client_username"
	KindQueue          Kind = "queue"
	KindSubscription   Kind = "subscription"
	KindBridge         Kind = "bridge"
	KindDeliveryPoint  Kind = "rest_delivery_point"
)

// Kinds lists every kind, each after those that can contain it.
var Kinds = []Kind{
	KindVPN, KindClientProfile, KindClientUsername, KindQueue, KindBridge, KindSubscription, KindDeliveryPoint,
}

var schemas = map[Kind]*Schema{
	KindVPN:            vpnSchema,
	KindClientProfile:  clientProfileSchema,
	KindClientUsername: clientUsernameSchema,
	KindQueue:          queueSchema,
	KindSubscription:   subscriptionSchema,
	KindBridge:         bridgeSchema,
	KindDeliveryPoint:  deliveryPointSchema,
}

// Schema returns the attributes of a kind, or nil if there is no such kind.
func (k Kind) Schema() *Schema { return schemas[k] }

// Noun returns the kind as it is written in a sentence.
func (k Kind) Noun() string {
	switch k {
	case KindVPN:
		return "VPN"
	case KindDeliveryPoint:
		return "REST delivery point"
	default:
		return strings.ReplaceAll(string(k), "_", " ")
	}
}

// A Spec is the declared state of one object. Specs are never modified once they are part of an [Object].
type Spec interface {
	// Key identifies the object.
	Key() Key
}

// A Reference is an attribute that names another object, which must exist when the reference is made.
type Reference struct {
	Attribute string
	Target    Key
}

// References lists what a spec names, apart from its parent.
func References(spec Spec) []Reference {
	if s, ok := spec.(interface{ references() []Reference }); ok {
		return s.references()
	}
	return nil
}
