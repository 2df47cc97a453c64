package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A SecretInput is what a change says about one secret.
type SecretInput struct {
	// Value is the new secret. Empty clears it.
	Value string
	// WriteOnly tells that it came under the name of the write-only twin.
	WriteOnly bool
}

// SecretInputs holds the secrets that a change mentions, by path. One that it does not mention is kept.
type SecretInputs map[string]SecretInput

// A SecretSlot is a place in a spec where a secret belongs.
type SecretSlot struct {
	Path string
	// Version points at the spec's x_wo_version, which is 0 when unset.
	Version *int

	// owner is the secret's name and whom it is sent to. A secret is never carried over to another owner.
	owner []string
	// shared tells that another slot of the spec has the same owner, and label tells their blocks apart.
	shared bool
	label  string
}

// A secretHolder is a block with outbound secrets.
type secretHolder interface {
	secretOwner(secret string) (owner []string, label string)
}

// SecretSlots lists the places for secrets in a spec.
func SecretSlots(spec Spec) []SecretSlot {
	var slots []SecretSlot
	walk(spec, func(path string, a *Attribute, holder reflect.Value) {
		if a.Type != Secret {
			return
		}
		slot := SecretSlot{Path: path, Version: holder.FieldByIndex(a.field).Addr().Interface().(*int), owner: []string{a.Name}}
		if owned, ok := holder.Addr().Interface().(secretHolder); ok {
			var owner []string
			owner, slot.label = owned.secretOwner(a.Name)
			slot.owner = append(slot.owner, owner...)
		}
		for i := range slots {
			if slices.Equal(slots[i].owner, slot.owner) {
				slots[i].shared, slot.shared = true, true
			}
		}
		slots = append(slots, slot)
	})
	return slots
}

// Predecessor finds the slot that held this secret in an earlier spec, whose blocks may have been in another order.
// Blocks that share an owner may still have different secrets, so among those the label must agree too.
func (s SecretSlot) Predecessor(earlier []SecretSlot) (SecretSlot, bool) {
	var found SecretSlot
	for _, e := range earlier {
		if slices.Equal(e.owner, s.owner) && (e.label == s.label || !e.shared && !s.shared) && (found.Path == "" || e.Path == s.Path) {
			found = e
		}
	}
	return found, found.Path != ""
}

// EncodeSpec writes a spec as JSON with the given secrets in their places.
func EncodeSpec(spec Spec, secrets SecretInputs) json.RawMessage {
	data := encode(spec)
	if len(secrets) == 0 {
		return data
	}
	return spec.Key().Kind.Schema().insertSecrets("", data, secrets)
}

func (s *Schema) insertSecrets(prefix string, data json.RawMessage, secrets SecretInputs) json.RawMessage {
	fields := reread[map[string]json.RawMessage](data)
	for _, a := range s.Attributes {
		input, given := secrets[prefix+a.Name]
		switch {
		case a.Type == Blocks:
			blocks := reread[[]json.RawMessage](fields[a.Name])
			for i := range blocks {
				blocks[i] = a.Block.insertSecrets(prefix+BlockPath(a.Name, i), blocks[i], secrets)
			}
			fields[a.Name] = encode(blocks)
		case given && input.Value == "":
			fields[a.Name] = json.RawMessage("null")
		case given:
			fields[a.Name] = encode(input.Value)
		}
	}
	return encode(fields)
}

// encode marshals a value of this package, all of which can be marshalled.
func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// reread unmarshals what encode wrote.
func reread[T any](data json.RawMessage) T {
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}

func checkPassword(text string) error {
	const limit = 8192 // room for a JWT
	if len(text) > limit {
		return fmt.Errorf("is longer than the limit of %d bytes", limit)
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("must not contain control characters or line breaks; if it comes from a file, wrap that in chomp()")
	}
	return nil
}
