package model

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Type is the type of an attribute's value.
type Type uint8

// The types of attribute.
const (
	Text Type = iota
	Flag
	Number
	TextList
	NumberList
	TextMap
	Blocks // one or more nested blocks
	Secret // text that is never returned; see [WriteOnlySuffix]
)

// Each secret x has the twin x_wo, which Terraform never stores, and x_wo_version, which tells it when to send x_wo.
const (
	WriteOnlySuffix = "_wo"
	VersionSuffix   = "_wo_version"
)

// An Attribute describes one attribute of a spec or of a nested block.
type Attribute struct {
	Name string
	Type Type // set by describe, from the Go field, unless it is Secret
	Doc  string
	// Key attributes identify the object, and are required unless they are one of several alternatives.
	Key      bool
	Required bool
	// Default is a string, bool or int. An attribute without one is unset when its field has the zero value.
	Default any
	Block   *Schema
	// Names is the kind of object that the value is the name of, if it is one.
	Names Kind

	alternative bool
	values      []string           // the only texts allowed, if any
	check       func(string) error // for a text, or each one in a list
	min, max    int                // for a number, or each one in a list
	field       []int
}

// A Schema lists the attributes of a spec or of a nested block.
type Schema struct {
	Doc        string
	Attributes []Attribute

	goType reflect.Type
}

// describe binds attributes to the fields of T, by their JSON names. A secret is bound to the field of its version.
func describe[T any](doc string, attributes ...Attribute) *Schema {
	s := &Schema{Doc: doc, Attributes: attributes, goType: reflect.TypeFor[T]()}
	fields := slices.DeleteFunc(reflect.VisibleFields(s.goType), func(f reflect.StructField) bool { return f.Anonymous })
	if len(fields) != len(attributes) {
		panic(fmt.Sprintf("model: %v has %d fields and %d attributes", s.goType, len(fields), len(attributes)))
	}
	for i := range attributes {
		a := &attributes[i]
		field := fields[slices.IndexFunc(fields, func(f reflect.StructField) bool {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return name == a.fieldName()
		})]
		a.field = field.Index
		a.Required = a.Required || a.Key && !a.alternative || a.Block != nil
		if a.Type != Secret {
			a.Type = typeOf(field.Type)
		}
	}
	return s
}

func typeOf(t reflect.Type) Type {
	if t.Kind() == reflect.Slice {
		return map[reflect.Kind]Type{reflect.String: TextList, reflect.Int: NumberList, reflect.Struct: Blocks}[t.Elem().Kind()]
	}
	return map[reflect.Kind]Type{reflect.String: Text, reflect.Bool: Flag, reflect.Int: Number, reflect.Map: TextMap}[t.Kind()]
}

// fieldName is the name under which the attribute appears in a spec that the broker returns.
func (a *Attribute) fieldName() string {
	if a.Type == Secret {
		return a.Name + VersionSuffix
	}
	return a.Name
}

// Description is the attribute's documentation, with its allowed values and its default.
func (a *Attribute) Description() string {
	text := a.Doc
	if a.values != nil {
		text += " One of `" + strings.Join(a.values, "`, `") + "`."
	}
	if a.max > 0 {
		text += fmt.Sprintf(" From %d to %d.", a.min, a.max)
	}
	if a.Default != nil {
		text += fmt.Sprintf(" Defaults to `%v`.", a.Default)
	}
	return text
}

// HasSecrets reports whether the schema or one of its blocks has a secret.
func (s *Schema) HasSecrets() bool {
	return slices.ContainsFunc(s.Attributes, func(a Attribute) bool {
		return a.Type == Secret || a.Type == Blocks && a.Block.HasSecrets()
	})
}

// BlockPath returns the prefix of the paths inside one nested block, as in "remote[0].".
func BlockPath(block string, index int) string { return fmt.Sprintf("%s[%d].", block, index) }

// PathWithin reports whether an attribute's path is another, or leads inside it.
func PathWithin(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// walk visits each attribute of a spec, those of its blocks included, with the struct that holds it.
func walk(spec Spec, visit func(path string, a *Attribute, holder reflect.Value)) {
	spec.Key().Kind.Schema().walk("", reflect.ValueOf(spec).Elem(), visit)
}

func (s *Schema) walk(prefix string, holder reflect.Value, visit func(string, *Attribute, reflect.Value)) {
	for i := range s.Attributes {
		a := &s.Attributes[i]
		if a.Type != Blocks {
			visit(prefix+a.Name, a, holder)
			continue
		}
		blocks := holder.FieldByIndex(a.field)
		for j := range blocks.Len() {
			a.Block.walk(prefix+BlockPath(a.Name, j), blocks.Index(j), visit)
		}
	}
}
