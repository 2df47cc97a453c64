package tfplan

import (
	"cmp"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Write returns the change that takes an object from one instance to another, and creates it if before is nil. A
// secret that must be sent and whose value is not at hand is marked pending.
func Write(before, after *Instance) model.Change {
	key := after.Spec.Key()
	change := model.Change{Op: model.Create, Kind: key.Kind, ID: key.ID}
	if before != nil {
		change.Op, change.If = model.Update, before.precondition()
	}
	spec, secrets := after.Spec, model.SecretInputs{}
	if change.Kind.Schema().HasSecrets() {
		spec = model.Clone(spec)
		for _, slot := range model.SecretSlots(spec) {
			value, writeOnly := cmp.Or(after.WriteOnly[slot.Path], after.Secrets[slot.Path].Value), *slot.Version != 0
			switch {
			case writeOnly && !secretDiffers(before, after, slot):
				// An ephemeral value may be new on each run. Only a new version asks for it to be sent.
			case !writeOnly && value == UnknownSecret:
				// Only ignore_changes carries this into a plan.
			case writeOnly && (value == "" || value == UnknownSecret), slices.Contains(after.Unknown, slot.Path):
				change.PendingSecrets = append(change.PendingSecrets, slot.Path)
				*slot.Version = 0 // the broker keeps the one that it has
			default:
				secrets[slot.Path] = model.SecretInput{Value: value}
			}
		}
	}
	change.Spec = model.EncodeSpec(spec, secrets)
	return change
}

// Delete returns the change that deletes an instance's object.
func Delete(before *Instance) model.Change {
	key := before.Spec.Key()
	return model.Change{Op: model.Delete, Kind: key.Kind, ID: key.ID, If: before.precondition()}
}

// precondition keeps a change from overwriting what was done to the object since the state was read.
func (in *Instance) precondition() *model.Precondition {
	return &model.Precondition{UID: in.UID, Spec: model.EncodeSpec(in.Spec, nil), SecretChanges: in.SecretChanges}
}

// ChangedSecrets returns the paths of the secrets that may change in going from one instance to another.
func ChangedSecrets(before, after *Instance) []string {
	var paths []string
	for _, slot := range model.SecretSlots(after.Spec) {
		if slices.Contains(after.Unknown, slot.Path) || secretDiffers(before, after, slot) {
			paths = append(paths, slot.Path)
		}
	}
	return paths
}

func secretDiffers(before, after *Instance, slot model.SecretSlot) bool {
	var stored string
	var version int
	if before != nil {
		if old, ok := slot.Predecessor(model.SecretSlots(before.Spec)); ok {
			stored, version = before.Secrets[old.Path].Value, *old.Version
		}
	}
	return stored != after.Secrets[slot.Path].Value || version != *slot.Version
}
