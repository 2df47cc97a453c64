package model

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// An Object is a spec as a broker holds it. Objects are never modified: a change makes a new one.
type Object struct {
	Key
	// UID is new each time an object is created.
	UID  string `json:"uid"`
	Spec Spec   `json:"spec"`

	// Source says who manages the object, and Address what it is called there.
	Source  Source `json:"source,omitzero"`
	Address string `json:"address,omitzero"`
	// Unrecorded tells that the source created the object and has not yet said that it has a record of it.
	Unrecorded bool `json:"unrecorded,omitzero"`

	Created Stamp `json:"created"`
	Updated Stamp `json:"updated"`

	// SecretChanges counts the changes to all of the object's secrets.
	SecretChanges int `json:"secret_changes,omitzero"`
	// Secrets has the path of each secret that is set, with the count that its last change brought SecretChanges to.
	Secrets map[string]int `json:"secrets,omitempty"`
	// PendingSecrets has the paths of secrets that were announced and have not arrived.
	PendingSecrets []string `json:"pending_secrets,omitempty"`
	// SecretValues has the secrets themselves, by path, and a client's password as a hash. Only the broker has them.
	SecretValues map[string]string `json:"-"`
}

// Secret returns a secret, which is empty if it is not set, and whether a new value is still awaited.
func (o *Object) Secret(path string) (value string, pending bool) {
	return o.SecretValues[path], slices.Contains(o.PendingSecrets, path)
}

// A RawObject is an object that a broker wrote, with its spec still as JSON. Inside a larger document it is read in the
// same pass as the rest, where [Object.UnmarshalJSON] takes a second one.
type RawObject struct {
	objectFields
	Spec json.RawMessage `json:"spec"`
}

type objectFields Object // without its methods

// Object gives defaults to attributes that the writer did not know, skips those that this version does not know, and
// leaves Spec nil for an unknown kind.
func (r *RawObject) Object() *Object {
	o := Object(r.objectFields)
	if o.Kind.Schema() != nil {
		o.Spec = readSpec(o.Kind, r.Spec)
	}
	return &o
}

// UnmarshalJSON reads a [RawObject].
func (o *Object) UnmarshalJSON(data []byte) error {
	var raw RawObject
	err := json.Unmarshal(data, &raw)
	*o = *raw.Object()
	return err
}

// A Stamp says which changeset did something, when, and under which token.
type Stamp struct {
	Revision uint64    `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
}

// A Source names who manages an object. Terraform's is "terraform", with ":" and the state's lineage where known.
type Source string

// Terraform is the source of objects that an unnamed Terraform state manages.
const Terraform Source = "terraform"

// TerraformState returns the source for the state with a lineage, which is empty before the state's first apply.
func TerraformState(lineage string) Source {
	return Source(strings.TrimSuffix(string(Terraform)+":"+lineage, ":"))
}

// Within reports whether a source is another, or names it more exactly.
func (s Source) Within(other Source) bool {
	return s == other || strings.HasPrefix(string(s), string(other)+":")
}

// A Listing is a broker's configuration at one revision.
type Listing struct {
	BrokerID   string    `json:"broker_id"`
	BrokerName string    `json:"broker_name"`
	Revision   uint64    `json:"revision"`
	Scope      Scope     `json:"scope"`
	Objects    []*Object `json:"objects"`
}

// Covers reports whether the listing would hold the object if it existed.
func (l *Listing) Covers(key Key) bool { return l.Scope.Covers(key.VPN()) }
