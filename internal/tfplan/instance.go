// Package tfplan translates between Terraform's values and the broker's: a resource instance to a spec, two of them
// to a change, and a whole plan to a changeset. The provider and the command share it, so both send the same changes.
package tfplan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The computed attributes, which a resource has beside those of its spec.
const (
	AttrID            = "id"
	AttrUID           = "uid"
	AttrBrokerID      = "broker_id"
	AttrSecretChanges = "secret_changes"
)

// UnknownSecret stands in state for a secret that the broker has and Terraform did not set. It differs from whatever
// the configuration says, so the next plan sets the secret again, or clears it.
const UnknownSecret = "(set outside Terraform)"

const typePrefix = "pontoon_"

// ResourceType returns the name of a kind's resource.
func ResourceType(kind model.Kind) string { return typePrefix + string(kind) }

// An Instance is one resource instance, as its configuration, a plan or the state has it.
type Instance struct {
	Spec model.Spec
	// Secrets has those that Terraform stores, and WriteOnly, by the same paths, those that only a configuration has.
	Secrets   model.SecretInputs
	WriteOnly map[string]string
	// Unknown has the paths of the spec's values and secrets that are not known until apply.
	Unknown []string
	Computed
}

// Computed holds the computed attributes. Each is zero where it is unknown.
type Computed struct {
	ID            string `json:"id,omitzero"`
	UID           string `json:"uid,omitzero"`
	BrokerID      string `json:"broker_id,omitzero"`
	SecretChanges *int   `json:"secret_changes,omitzero"`
}

var computedNames = []string{AttrID, AttrUID, AttrBrokerID, AttrSecretChanges}

// ReadInstance reads an instance from its values in JSON, where those at the unknown paths are null or absent. It
// returns the faults that hold whatever the unknown values turn out to be.
func ReadInstance(kind model.Kind, values json.RawMessage, unknown []string) (*Instance, model.Faults) {
	in := &Instance{Unknown: slices.DeleteFunc(unknown, func(path string) bool { return slices.Contains(computedNames, path) })}
	_ = json.Unmarshal(values, &in.Computed) // DecodeSpec reports values that are not an object
	var faults model.Faults
	in.Spec, in.Secrets, faults = model.DecodeSpec(kind, values)
	for path, secret := range in.Secrets {
		if secret.WriteOnly {
			if in.WriteOnly == nil {
				in.WriteOnly = map[string]string{}
			}
			in.WriteOnly[path] = secret.Value
			delete(in.Secrets, path)
		}
	}
	return in, slices.DeleteFunc(faults, func(f model.Fault) bool {
		return slices.Contains(computedNames, f.Attribute) || slices.ContainsFunc(in.Unknown, f.Involves) ||
			in.Secrets[f.Attribute].Value == UnknownSecret
	})
}

// KeyKnown reports whether it is known yet which object the instance stands for.
func (in *Instance) KeyKnown() bool {
	return !slices.ContainsFunc(in.Spec.Key().Kind.Schema().Attributes, func(a model.Attribute) bool {
		return a.Key && slices.Contains(in.Unknown, a.Name)
	})
}

// Refreshed returns the instance for an object as the broker has it. A secret stays as it is in the prior state, which
// may be nil, if the broker has not counted a change to it since.
func Refreshed(prior *Instance, o *model.Object, brokerID string) *Instance {
	in := &Instance{Spec: o.Spec, Secrets: model.SecretInputs{}, Computed: Computed{ID: o.ID, UID: o.UID, BrokerID: brokerID}}
	if !o.Kind.Schema().HasSecrets() {
		return in
	}
	in.SecretChanges = &o.SecretChanges
	var earlier []model.SecretSlot
	// A count that has gone down is that of a restored broker, and says nothing.
	if prior != nil && prior.SecretChanges != nil && *prior.SecretChanges <= o.SecretChanges {
		earlier = model.SecretSlots(prior.Spec)
	}
	for _, slot := range model.SecretSlots(o.Spec) {
		count := o.Secrets[slot.Path]
		old, had := slot.Predecessor(earlier)
		switch _, pending := o.Secret(slot.Path); {
		case pending, count > 0 && (!had || count > *prior.SecretChanges):
			in.Secrets[slot.Path] = model.SecretInput{Value: UnknownSecret}
		case count > 0:
			in.Secrets[slot.Path] = prior.Secrets[old.Path]
		}
	}
	return in
}

// Values returns the instance as the JSON of its state.
func (in *Instance) Values() json.RawMessage {
	return Merge(model.EncodeSpec(in.Spec, in.Secrets), in.Computed)
}

// Merge adds the fields of a struct, at least one of which is set, to a JSON object that is not empty.
func Merge(object json.RawMessage, fields any) json.RawMessage {
	more, err := json.Marshal(fields)
	if err != nil {
		panic(err) // callers pass plain structs
	}
	return json.RawMessage(strings.TrimSuffix(string(object), "}") + "," + string(more[1:]))
}
