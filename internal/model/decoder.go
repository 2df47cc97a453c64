package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Limits on the values in a spec.
const (
	maxTextBytes = 64 << 10
	maxBlocks    = 256
	maxElements  = 10000
)

// DecodeSpec reads a spec from JSON, fills in the defaults and checks every rule that needs no other object. It
// returns the secrets apart from the spec. With faults, the spec holds whatever could be read.
func DecodeSpec(kind Kind, data json.RawMessage) (Spec, SecretInputs, Faults) {
	schema := kind.Schema()
	spec := reflect.New(schema.goType)
	var d decoder
	d.object("", schema, data, spec.Elem())
	return spec.Interface().(Spec), d.secrets, d.faults
}

// readSpec is [DecodeSpec] for a spec that has been checked before, in a quarter of the time.
func readSpec(kind Kind, data json.RawMessage) Spec {
	schema := kind.Schema()
	spec := reflect.New(schema.goType)
	for i := range schema.Attributes {
		a := &schema.Attributes[i]
		if a.Type == Blocks { // encoding/json would give them no defaults
			decoded, _, _ := DecodeSpec(kind, data)
			return decoded
		}
		a.setDefault(spec.Elem().FieldByIndex(a.field))
	}
	_ = json.Unmarshal(data, spec.Interface()) // like DecodeSpec, it reads whatever it can
	return spec.Interface().(Spec)
}

func (a *Attribute) setDefault(field reflect.Value) {
	if a.Default != nil {
		field.Set(reflect.ValueOf(a.Default).Convert(field.Type()))
	}
}

type decoder struct {
	secrets SecretInputs
	faults  Faults
}

// A ruleChecker reports faults that involve several attributes of one spec or block.
type ruleChecker struct {
	d      *decoder
	prefix string
}

// fail reports a fault at an attribute, unless it or one of the others that the rule read is already at fault.
func (r ruleChecker) fail(attribute, detail string, others ...string) {
	f := Fault{Code: CodeInvalid, Attribute: r.prefix + attribute, Detail: detail}
	for _, other := range others {
		f.others = append(f.others, r.prefix+other)
	}
	if !slices.ContainsFunc(r.d.faults, func(earlier Fault) bool { return f.Involves(earlier.Attribute) }) {
		r.d.faults = append(r.d.faults, f)
	}
}

func (r ruleChecker) hasSecret(name string) bool { return r.d.secrets[r.prefix+name].Value != "" }

// needs requires an attribute if a secret is given.
func (r ruleChecker) needs(secret, attribute, value string) {
	if r.hasSecret(secret) && value == "" {
		r.fail(attribute, "is required with "+secret, secret, secret+WriteOnlySuffix)
	}
}

// pair requires an attribute and a secret to be set together. A secret that is left out may be one that is kept, and
// one with a version is write-only, so only an explicit null is known to be missing.
func (r ruleChecker) pair(attribute, value, secret string, version int) {
	r.needs(secret, attribute, value)
	if _, given := r.d.secrets[r.prefix+secret]; value != "" && given && !r.hasSecret(secret) && version == 0 {
		r.fail(attribute, "needs "+secret, secret, secret+WriteOnlySuffix, secret+VersionSuffix)
	}
}

func (d *decoder) fail(path string, err error) {
	d.faults = append(d.faults, Fault{Code: CodeInvalid, Attribute: path, Detail: err.Error()})
}

func isNull(data json.RawMessage) bool { return data == nil || bytes.Equal(data, []byte("null")) }

func (d *decoder) object(prefix string, s *Schema, data json.RawMessage, into reflect.Value) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil || fields == nil {
		d.fail(strings.TrimSuffix(prefix, "."), errors.New("must be an object of attributes"))
		return
	}
	for i := range s.Attributes {
		a := &s.Attributes[i]
		field, path, value := into.FieldByIndex(a.field), prefix+a.Name, fields[a.Name]
		switch {
		case a.Type == Secret:
			d.secret(prefix, a, fields, field)
		case a.Type == Blocks:
			d.blocks(path, a, value, field)
		case !isNull(value):
			d.value(path, a, value, field)
		case a.Required:
			d.fail(path, errors.New("is required"))
		default:
			a.setDefault(field)
		}
		delete(fields, a.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		d.fail(prefix+name, errors.New("is not an attribute here"))
	}
	if ruled, ok := into.Addr().Interface().(interface{ checkRules(ruleChecker) }); ok {
		ruled.checkRules(ruleChecker{d, prefix})
	}
}

func (d *decoder) blocks(path string, a *Attribute, data json.RawMessage, field reflect.Value) {
	var blocks []json.RawMessage
	switch {
	case data != nil && json.Unmarshal(data, &blocks) != nil:
		d.fail(path, errors.New("must be a list of blocks"))
	case len(blocks) == 0:
		d.fail(path, errors.New("needs at least one block"))
	case len(blocks) > maxBlocks:
		d.fail(path, fmt.Errorf("has %d blocks; the limit is %d", len(blocks), maxBlocks))
	default:
		field.Set(reflect.MakeSlice(field.Type(), len(blocks), len(blocks)))
		for i, block := range blocks {
			d.object(BlockPath(path, i), a.Block, block, field.Index(i))
		}
	}
}

var typeNames = map[Type]string{
	Text: "a string", Flag: "true or false", Number: "a whole number", TextList: "a list of strings",
	NumberList: "a list of whole numbers", TextMap: "a map of strings",
}

func (d *decoder) value(path string, a *Attribute, data json.RawMessage, field reflect.Value) {
	if json.Unmarshal(data, field.Addr().Interface()) != nil {
		field.SetZero()
		d.fail(path, fmt.Errorf("must be %s", typeNames[a.Type]))
		return
	}
	switch a.Type {
	case Text, Number:
		d.element(path, a, field)
	case TextList, NumberList:
		if field.Len() > maxElements {
			d.fail(path, fmt.Errorf("has %d elements; the limit is %d", field.Len(), maxElements))
			return
		}
		for i := range field.Len() {
			d.element(fmt.Sprintf("%s[%d]", path, i), a, field.Index(i))
		}
	case TextMap:
		entries := field.Interface().(map[string]string)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if err := a.checkText(entries[name]); err != nil {
				d.fail(path, fmt.Errorf("the value of %q %w", name, err))
			}
		}
	default:
	}
}

func (d *decoder) element(path string, a *Attribute, v reflect.Value) {
	if v.Kind() == reflect.String {
		if err := a.checkText(v.String()); err != nil {
			d.fail(path, err)
		}
	} else if n := int(v.Int()); n < a.min || n > a.max {
		d.fail(path, fmt.Errorf("must be from %d to %d, not %d", a.min, a.max, n))
	}
}

func (a *Attribute) checkText(text string) error {
	switch {
	case text == "" && !a.Required && a.Type != TextList && a.Type != TextMap:
		return errors.New("must not be empty: leave it out, or use null")
	case text == "":
		return errors.New("must not be empty or null")
	case len(text) > maxTextBytes:
		return fmt.Errorf("is %d bytes long; the limit is %d", len(text), maxTextBytes)
	case a.Type != Secret && !norm.NFC.IsNormalString(text):
		// Terraform normalises every string, so it could never name or match this one.
		return errors.New("must be in Unicode normal form C, with accents composed")
	case a.values != nil && !slices.Contains(a.values, text):
		return fmt.Errorf(`must be one of "%s", not %q`, strings.Join(a.values, `", "`), text)
	case a.check != nil:
		return a.check(text)
	}
	return nil
}

// secret reads a secret, its write-only twin and its version. No fault repeats the value.
func (d *decoder) secret(prefix string, a *Attribute, fields map[string]json.RawMessage, version reflect.Value) {
	rules := ruleChecker{d, prefix}
	twinName, versionName := a.Name+WriteOnlySuffix, a.Name+VersionSuffix
	plain, twin, versionData := fields[a.Name], fields[twinName], fields[versionName]
	delete(fields, twinName)
	delete(fields, versionName)

	if !isNull(versionData) {
		d.value(prefix+versionName, &Attribute{Type: Number, min: 1, max: math.MaxInt}, versionData, version)
	}
	name, data := a.Name, plain
	if !isNull(twin) {
		name, data = twinName, twin
		if !isNull(plain) {
			rules.fail(twinName, "cannot be set together with "+a.Name, a.Name)
		}
		if isNull(versionData) {
			rules.fail(twinName, "needs "+versionName+", which you raise to send a new value", versionName)
		}
	}
	if data == nil {
		return
	}
	input := SecretInput{WriteOnly: name == twinName}
	if !isNull(data) {
		if json.Unmarshal(data, &input.Value) != nil {
			d.fail(prefix+name, errors.New("must be a string"))
		} else if err := a.checkText(input.Value); err != nil {
			d.fail(prefix+name, err)
		}
	}
	if d.secrets == nil {
		d.secrets = SecretInputs{}
	}
	d.secrets[prefix+a.Name] = input
}

// Clone returns a copy of a valid spec that shares nothing with it.
func Clone(spec Spec) Spec { return readSpec(spec.Key().Kind, encode(spec)) }
