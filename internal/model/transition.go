package model

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Transition is what a changeset does to one object.
type Transition struct {
	Key
	// Before is nil for a new object, and After for a deleted one.
	Before, After *Object
	// Messages counts those that go with a deleted or replaced object.
	Messages int

	removal, write *Edit
}

// Op names the transition.
func (t *Transition) Op() Op {
	switch {
	case t.removal != nil && t.write != nil:
		return Replace
	case t.removal != nil:
		return Delete
	default:
		return t.write.change.Op
	}
}

// Fault returns a fault of the change that creates or updates the object.
func (t *Transition) Fault(code Code, attribute, detail string) Fault {
	return t.write.blame(Fault{Code: code, Attribute: attribute, Detail: detail})
}

// Facts are what resolving a changeset needs from outside the configuration.
type Facts struct {
	BrokerID string
	Stamp    Stamp
	// NewUID returns a uid that no object has had.
	NewUID func() string
	// Messages counts the messages that would be destroyed with an object.
	Messages func(Key) int
}

// Resolve checks a proposal against the configuration, without changing it, and returns what would happen to each
// object. The transitions may be applied only if there are no faults. Resolve takes over the proposal's specs.
func (c *Config) Resolve(p *Proposal, facts Facts) ([]*Transition, Faults) {
	if p.BrokerID != "" && p.BrokerID != facts.BrokerID {
		return nil, Faults{{Code: CodeOtherBroker, Attribute: "broker_id",
			Detail: fmt.Sprintf("is %s, but this broker is %s", p.BrokerID, facts.BrokerID)}}
	}
	r := resolver{Config: c, proposal: p, facts: facts, faults: slices.Clone(p.faults), byKey: make(map[Key]*Transition, len(p.Edits))}
	for _, e := range p.Edits {
		r.claim(e)
	}
	for _, t := range r.transitions {
		r.checkStart(t)
		if t.write != nil {
			t.After = r.build(t)
		}
	}
	for _, t := range r.transitions {
		r.checkEnd(t)
	}
	index := func(f Fault) int { return *cmp.Or(f.Change, new(-1)) }
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return cmp.Compare(index(a), index(b)) })
	return r.transitions, r.faults
}

type resolver struct {
	*Config
	proposal    *Proposal
	facts       Facts
	faults      Faults
	transitions []*Transition
	byKey       map[Key]*Transition
}

func (r *resolver) fail(e *Edit, code Code, attribute, format string, args ...any) {
	r.faults = append(r.faults, e.blame(Fault{Code: code, Attribute: attribute, Detail: fmt.Sprintf(format, args...)}))
}

// claim files an edit under its object. Only a delete and a create may share one.
func (r *resolver) claim(e *Edit) {
	t := r.byKey[e.Key]
	if t == nil {
		t = &Transition{Key: e.Key, Before: r.Get(e.Key)}
		r.byKey[e.Key] = t
		r.transitions = append(r.transitions, t)
	}
	own, other := &t.write, t.removal
	if e.change.Op == Delete {
		own, other = &t.removal, t.write
	}
	rival := *own
	if rival == nil && other != nil && (e.change.Op == Update || other.change.Op == Update) {
		rival = other
	}
	if rival != nil {
		r.fail(e, CodeDuplicate, "", "is also changed by %s", cmp.Or(rival.change.Address, fmt.Sprintf("change %d", rival.index)))
		return
	}
	*own = e
}

// checkStart compares what a transition expects with the object as it is.
func (r *resolver) checkStart(t *Transition) {
	e := cmp.Or(t.removal, t.write)
	switch expect := cmp.Or(e.change.If, &Precondition{}); {
	case e.change.Op == Create:
		if t.Before != nil {
			r.fail(e, CodeExists, "", "already exists")
		}
		return
	case t.Before == nil:
		r.fail(e, CodeNotFound, "", "does not exist")
		return
	case expect.UID != "" && expect.UID != t.Before.UID:
		r.fail(e, CodeReplaced, "", "was deleted and created again %s", t.Before.Created.Phrase())
		return
	case e.expected != nil && !reflect.DeepEqual(e.expected, t.Before.Spec):
		r.fail(e, CodeModified, "", "is not as expected: %s. It was last changed %s",
			describeDifferences(Diff(e.expected, t.Before.Spec)), t.Before.Updated.Phrase())
	case expect.SecretChanges != nil && *expect.SecretChanges != t.Before.SecretChanges:
		r.fail(e, CodeModified, "", "is not as expected: a secret has changed. It was last changed %s", t.Before.Updated.Phrase())
	}
	if t.removal == nil {
		return
	}
	t.Messages = r.facts.Messages(t.Key)
	if f, refused := Guard(t.Before.Spec, t.Messages); refused && !r.proposal.AllowDataLoss {
		r.faults = append(r.faults, e.blame(f))
	}
}

// Guard is the message guard: it refuses to destroy an object that holds messages, unless its spec allows that.
func Guard(spec Spec, messages int) (f Fault, refused bool) {
	if q, ok := spec.(*Queue); messages == 0 || ok && q.ForceDestroy {
		return Fault{}, false
	}
	key := spec.Key()
	held := Count(messages, "message")
	if key.Kind == KindVPN {
		held += " in MQTT sessions"
	}
	return Fault{Code: CodeHoldsMessages, Kind: key.Kind, ID: key.ID, Messages: messages, Detail: "holds " + held + ", which would be destroyed"}, true
}

// build makes the object that a create or update leaves.
func (r *resolver) build(t *Transition) *Object {
	e := t.write
	o := &Object{Key: t.Key, Created: r.facts.Stamp}
	var before *Object
	if e.change.Op == Update && t.Before != nil {
		before = t.Before
		*o = *before
	} else {
		o.UID, o.Unrecorded = r.facts.NewUID(), r.proposal.Unrecorded
	}
	o.Spec, o.Updated = e.Spec, r.facts.Stamp
	o.Address = cmp.Or(e.change.Address, o.Address)
	// A changeset that names no source, or names the same one less exactly, leaves the object's own.
	if source := r.proposal.Source; source != "" && !o.Source.Within(source) {
		o.Source = source
	}
	if t.Kind.Schema().HasSecrets() {
		r.mergeSecrets(e, o, before)
		r.checkKeys(e, o)
	}
	return o
}

// mergeSecrets gives an object the secrets that its change brings, and those that it keeps from before.
func (r *resolver) mergeSecrets(e *Edit, o, before *Object) {
	var earlier []SecretSlot
	if before != nil {
		earlier = SecretSlots(before.Spec)
	}
	o.Secrets, o.SecretValues, o.PendingSecrets = map[string]int{}, map[string]string{}, e.change.PendingSecrets
	for _, slot := range SecretSlots(o.Spec) {
		var value string
		var count, version int
		input, given := e.Secrets[slot.Path]
		if old, ok := slot.Predecessor(earlier); ok {
			var pending bool
			value, pending = before.Secret(old.Path)
			count, version = before.Secrets[old.Path], *old.Version
			if pending && !given && !slices.Contains(o.PendingSecrets, slot.Path) {
				o.PendingSecrets = append(slices.Clip(o.PendingSecrets), slot.Path)
			}
		}
		if given && input.Value != value {
			o.SecretChanges++
			value, count = input.Value, o.SecretChanges
		}
		if input.Value == "" {
			if given {
				version = 0
			}
			if *slot.Version != 0 && *slot.Version != version {
				r.fail(e, CodeInvalid, slot.Path+VersionSuffix, "changes only together with the value of the secret")
			}
			*slot.Version = version
		}
		if value != "" {
			o.Secrets[slot.Path], o.SecretValues[slot.Path] = count, value
		}
	}
}

// checkKeys matches each client certificate with its key, which may be one that the change keeps.
func (r *resolver) checkKeys(e *Edit, o *Object) {
	walk(o.Spec, func(path string, a *Attribute, holder reflect.Value) {
		block, secured := holder.Addr().Interface().(interface {
			KeyPair(key string) (tls.Certificate, error)
		})
		if key, pending := o.Secret(path); secured && a.Name == "client_key" && key != "" && !pending {
			if _, err := block.KeyPair(key); err != nil {
				r.fail(e, CodeInvalid, path, "is not the key of client_cert")
			}
		}
	})
}

// after returns an object as the changeset leaves it.
func (r *resolver) after(key Key) *Object {
	if t := r.byKey[key]; t != nil {
		return t.After
	}
	return r.Get(key)
}

// checkEnd checks containment and references in the state that the whole changeset leaves.
func (r *resolver) checkEnd(t *Transition) {
	if t.After == nil {
		r.checkRemoval(t)
		return
	}
	// Where this changeset deletes the parent of an existing object, the fault is the parent's.
	if parent, ok := t.Parent(); ok && t.Before == nil && r.after(parent) == nil {
		r.fail(t.write, CodeMissing, string(parent.Kind), "names %s, which does not exist", parent.Label())
	}
	for _, ref := range References(t.After.Spec) {
		if r.after(ref.Target) == nil && (t.Op() != Update || !names(t.Before, ref.Target)) {
			r.fail(t.write, CodeMissing, ref.Attribute, "names %s, which does not exist", ref.Target.Label())
		}
	}
}

func (r *resolver) checkRemoval(t *Transition) {
	left := slices.DeleteFunc(r.Children(t.Key), func(child Key) bool { return r.after(child) == nil })
	if len(left) > 0 {
		r.fail(t.removal, CodeNotEmpty, "", "still contains %s", listKeys(left))
	}
	if r.proposal.AllowDangling || t.Before == nil {
		return
	}
	left = slices.DeleteFunc(r.Referrers(t.Key), func(referrer Key) bool { return !names(r.after(referrer), t.Key) })
	if len(left) > 0 {
		r.fail(t.removal, CodeReferenced, "", "is still named by %s", listKeys(left))
	}
}

func names(o *Object, target Key) bool {
	return o != nil && slices.ContainsFunc(References(o.Spec), func(r Reference) bool { return r.Target == target })
}

func listKeys(keys []Key) string {
	const shown = 5
	var labels []string
	for _, key := range keys[:min(len(keys), shown)] {
		labels = append(labels, key.Label())
	}
	if len(keys) > shown {
		labels = append(labels, fmt.Sprintf("and %d more", len(keys)-shown))
	}
	return strings.Join(labels, ", ")
}
