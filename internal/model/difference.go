package model

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
)

// A Difference is one attribute that two specs disagree on. A side is absent where the attribute is unset.
type Difference struct {
	Attribute string          `json:"attribute"`
	Before    json.RawMessage `json:"before,omitzero"`
	After     json.RawMessage `json:"after,omitzero"`
}

// Values returns both sides for reading.
func (d Difference) Values() (before, after string) { return readable(d.Before), readable(d.After) }

// readable undoes the escaping of "<", ">" and "&" that JSON encoders add, since topics are full of ">".
func readable(value json.RawMessage) string {
	if value == nil {
		return "unset"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil || encoder.Encode(decoded) != nil {
		return string(value)
	}
	return strings.TrimSpace(text.String())
}

// Diff compares two specs of one object. If one is nil, it lists what the other sets beyond its key and defaults.
func Diff(before, after Spec) []Difference {
	var all []Difference
	index := map[string]int{}
	collect := func(spec Spec, side func(*Difference) *json.RawMessage) {
		if spec == nil {
			return
		}
		walk(spec, func(path string, a *Attribute, holder reflect.Value) {
			value := holder.FieldByIndex(a.field)
			if a.Key || a.Default == nil && value.IsZero() || (before == nil || after == nil) && a.isDefault(value) {
				return
			}
			path += strings.TrimPrefix(a.fieldName(), a.Name)
			if _, ok := index[path]; !ok {
				index[path] = len(all)
				all = append(all, Difference{Attribute: path})
			}
			*side(&all[index[path]]) = encode(value.Interface())
		})
	}
	collect(after, func(d *Difference) *json.RawMessage { return &d.After })
	collect(before, func(d *Difference) *json.RawMessage { return &d.Before })

	var differences []Difference
	for _, d := range all {
		if !bytes.Equal(d.Before, d.After) {
			differences = append(differences, d)
		}
	}
	return differences
}

func (a *Attribute) isDefault(value reflect.Value) bool {
	return a.Default != nil && value.Equal(reflect.ValueOf(a.Default).Convert(value.Type()))
}

// describeDifferences leaves the values out, since errors end up in logs and comments, and a URL may be sensitive.
func describeDifferences(differences []Difference) string {
	names := make([]string, len(differences))
	for i, d := range differences {
		names[i] = d.Attribute
	}
	if len(names) == 0 {
		return "the expected spec is that of another object"
	}
	return "it differs in " + strings.Join(names, ", ")
}
