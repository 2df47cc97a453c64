package model

import (
	"fmt"
	"slices"
	"strings"
)

// A Code classifies a fault, so that programs need not read its text.
type Code string

// These faults make a changeset invalid.
const (
	CodeInvalid    Code = "invalid"    // a value or the shape of a change breaks a rule
	CodeDuplicate  Code = "duplicate"  // two changes claim one object
	CodeMissing    Code = "missing"    // a parent or a named object will not exist
	CodeNotEmpty   Code = "not_empty"  // a deleted object would leave others behind in it
	CodeReferenced Code = "referenced" // a deleted object is still named
	CodeKeyReused  Code = "key_reused" // the idempotency key was committed with another body
)

// These faults are conflicts between a valid changeset and the state of the broker.
const (
	CodeExists        Code = "exists"         // an object to create is already there
	CodeNotFound      Code = "not_found"      // an object to read, update or delete is not there
	CodeReplaced      Code = "replaced"       // the object has another uid than expected
	CodeModified      Code = "modified"       // the object has another spec or secret than expected
	CodeHoldsMessages Code = "holds_messages" // the message guard
	CodePortTaken     Code = "port_taken"     // a VPN's own port cannot be opened
	CodeOtherBroker   Code = "other_broker"   // the changeset was made for another broker
)

// Conflict reports whether the code blames the state of the broker, not the changeset.
func (c Code) Conflict() bool {
	return slices.Contains([]Code{CodeExists, CodeNotFound, CodeReplaced, CodeModified, CodeHoldsMessages, CodePortTaken, CodeOtherBroker}, c)
}

// A Fault is one reason to refuse a spec or a changeset.
type Fault struct {
	Code Code `json:"code"`
	// Change is the index of the change at fault, if there is one.
	Change    *int   `json:"change,omitzero"`
	Kind      Kind   `json:"kind,omitzero"`
	ID        string `json:"id,omitzero"`
	Address   string `json:"address,omitzero"`
	Attribute string `json:"attribute,omitzero"`
	// Detail continues a sentence that begins with the attribute or, if there is none, with the object.
	Detail string `json:"detail"`
	// Messages is the count behind CodeHoldsMessages.
	Messages int `json:"messages,omitzero"`

	others []string // further attributes that the broken rule read
}

// Key returns the object at fault.
func (f Fault) Key() Key { return Key{f.Kind, f.ID} }

// Involves reports whether the fault rests on the value at path, or on something inside that value.
func (f Fault) Involves(path string) bool {
	within := func(attribute string) bool { return PathWithin(attribute, path) }
	return within(f.Attribute) || slices.ContainsFunc(f.others, within)
}

// Error returns the fault as a sentence.
func (f Fault) Error() string {
	subject := f.Attribute
	var object string
	switch {
	case f.ID != "":
		object = f.Key().Label()
	case f.Change != nil:
		object = fmt.Sprintf("change %d", *f.Change)
	}
	if object != "" && subject != "" {
		object += ": "
	}
	return strings.TrimSpace(object + subject + " " + f.Detail)
}

// Faults is the error of a refused spec or changeset.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// Has reports whether one of the faults has one of the codes.
func (fs Faults) Has(codes ...Code) bool {
	return slices.ContainsFunc(fs, func(f Fault) bool { return slices.Contains(codes, f.Code) })
}

// A Problem is the body of every error from the admin API, an RFC 9457 problem document.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Faults Faults `json:"faults,omitzero"`
}

func (p *Problem) Error() string { return p.Detail }

// Unwrap returns the faults, if there are any.
func (p *Problem) Unwrap() error {
	if len(p.Faults) == 0 {
		return nil
	}
	return p.Faults
}

// Count writes a number with its noun, which gets an "s" unless the number is 1.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
