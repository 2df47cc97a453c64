package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Key identifies an object on a broker.
type Key struct {
	Kind Kind `json:"kind"`
	// ID is the key's parts joined by "/", with "/" and "%" percent-encoded in all but the last.
	ID string `json:"id"`
}

var (
	escapePart   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescapePart = strings.NewReplacer("%25", "%", "%2F", "/", "%2f", "/")
)

// NewKey joins the parts of a key: a VPN's name and, for what is in the VPN, the object's own.
func NewKey(kind Kind, parts ...string) Key {
	var id strings.Builder
	last := len(parts) - 1
	for _, part := range parts[:last] {
		id.WriteString(escapePart.Replace(part))
		id.WriteByte('/')
	}
	id.WriteString(parts[last])
	return Key{kind, id.String()}
}

// ParseKey reads an ID as a person might write it and returns the key in its one canonical form.
func ParseKey(kind Kind, id string) (Key, error) {
	form := kind.IDForm()
	parts := Key{kind, id}.parts()
	if len(parts) != strings.Count(form, "/")+1 || slices.Contains(parts, "") ||
		kind == KindSubscription && parts[1] != string(KindQueue) && parts[1] != string(KindBridge) {
		return Key{}, fmt.Errorf("%q is not the ID of a %s, which has the form %s", id, kind.Noun(), form)
	}
	return NewKey(kind, parts...), nil
}

// IDForm shows the parts of a kind's IDs.
func (k Kind) IDForm() string {
	switch k {
	case KindVPN:
		return "NAME"
	case KindSubscription:
		return "VPN/queue|bridge/NAME/TOPIC"
	default:
		return "VPN/NAME"
	}
}

func (k Key) parts() []string {
	parts := strings.SplitN(k.ID, "/", strings.Count(k.Kind.IDForm(), "/")+1)
	for i := range len(parts) - 1 {
		parts[i] = unescape(parts[i])
	}
	return parts
}

// VPN returns the name of the VPN that the object is, or is in.
func (k Key) VPN() string {
	if k.Kind == KindVPN {
		return k.ID
	}
	name, _, _ := strings.Cut(k.ID, "/")
	return unescape(name)
}

func unescape(part string) string {
	if !strings.Contains(part, "%") {
		return part // which the replacer would copy
	}
	return unescapePart.Replace(part)
}

// Name returns the last part of the key: the object's name, or a subscription's topic.
func (k Key) Name() string {
	parts := k.parts()
	return parts[len(parts)-1]
}

// Parent returns the object that contains this one. A VPN has none.
func (k Key) Parent() (Key, bool) {
	parts := k.parts()
	switch k.Kind {
	case KindVPN:
		return Key{}, false
	case KindSubscription:
		return NewKey(Kind(parts[1]), parts[0], parts[2]), true
	default:
		return NewKey(KindVPN, parts[0]), true
	}
}

// Compare orders keys as [Kinds] does, and then by ID.
func (k Key) Compare(other Key) int {
	if k.Kind != other.Kind {
		return cmp.Compare(slices.Index(Kinds, k.Kind), slices.Index(Kinds, other.Kind))
	}
	return cmp.Compare(k.ID, other.ID)
}

// Label names the object in a sentence.
func (k Key) Label() string { return fmt.Sprintf("%s %q", k.Kind.Noun(), k.ID) }
