package admin

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A schema is an OpenAPI schema.
type schema struct {
	Ref         string             `json:"$ref,omitzero"`
	Type        string             `json:"type,omitzero"`
	Format      string             `json:"format,omitzero"`
	Description string             `json:"description,omitzero"`
	Nullable    bool               `json:"nullable,omitzero"`
	WriteOnly   bool               `json:"writeOnly,omitzero"`
	Items       *schema            `json:"items,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Values      *schema            `json:"additionalProperties,omitzero"`
	Required    []string           `json:"required,omitzero"`
	AnyOf       []*schema          `json:"anyOf,omitzero"`
}

// schemas has the named ones. They come from the types that the handlers use, and from the model's attributes.
type schemas map[string]*schema

func (all schemas) named(name string, build func() *schema) *schema {
	if all[name] == nil {
		all[name] = build()
	}
	return &schema{Ref: "#/components/schemas/" + name}
}

func (all schemas) of(t reflect.Type) *schema {
	switch t {
	case nil:
		return nil
	case reflect.TypeFor[time.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[[]byte]():
		return &schema{Type: "string", Format: "byte"}
	case reflect.TypeFor[model.DeliveryMode]():
		return &schema{Type: "string"}
	case reflect.TypeFor[json.RawMessage]():
		return &schema{Nullable: true}
	case reflect.TypeFor[model.Spec]():
		return all.ofKinds("Spec", func(k model.Kind) *schema {
			return all.named(string(k), func() *schema { return ofAttributes(k.Schema()) })
		})
	case reflect.TypeFor[model.Status]():
		return all.ofKinds("Status", func(k model.Kind) *schema { return all.of(reflect.TypeOf(k.NewStatus())) })
	}
	switch t.Kind() {
	case reflect.Pointer:
		return all.of(t.Elem())
	case reflect.Struct:
		return all.named(t.Name(), func() *schema { return all.ofFields(t) })
	case reflect.Slice:
		return &schema{Type: "array", Items: all.of(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Values: all.of(t.Elem())}
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Float64:
		return &schema{Type: "number"}
	default:
		return &schema{Type: "integer"}
	}
}

func (all schemas) ofKinds(name string, of func(model.Kind) *schema) *schema {
	return all.named(name, func() *schema {
		s, seen := &schema{}, map[string]bool{}
		for _, kind := range model.Kinds {
			if one := of(kind); !seen[one.Ref] {
				s.AnyOf, seen[one.Ref] = append(s.AnyOf, one), true
			}
		}
		return s
	})
}

func (all schemas) ofFields(t reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if name == "spec" {
			field.Type = reflect.TypeFor[model.Spec]() // a change keeps it as text
		}
		if s.Properties[name] = all.of(field.Type); s.Properties[name].Ref == "" {
			s.Properties[name].Description = field.Tag.Get("doc")
		}
	}
	return s
}

func ofAttributes(from *model.Schema) *schema {
	s := &schema{Type: "object", Description: from.Doc, Properties: map[string]*schema{}}
	for _, a := range from.Attributes {
		text, number := &schema{Type: "string"}, &schema{Type: "integer"}
		p := map[model.Type]*schema{
			model.Text: text, model.Secret: text, model.Number: number, model.Flag: {Type: "boolean"}, model.TextMap: {Type: "object", Values: text},
			model.TextList: {Type: "array", Items: text}, model.NumberList: {Type: "array", Items: number}, model.Blocks: {Type: "array"},
		}[a.Type]
		p.Description, p.Nullable, s.Properties[a.Name] = a.Description(), !a.Required, p
		if a.Required {
			s.Required = append(s.Required, a.Name)
		}
		if a.Block != nil {
			p.Items = ofAttributes(a.Block)
		}
		if a.Type == model.Secret {
			p.WriteOnly, s.Properties[a.Name+model.WriteOnlySuffix], s.Properties[a.Name+model.VersionSuffix] = true, p, number
		}
	}
	return s
}
