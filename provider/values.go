package provider

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// instance reads a configuration, plan or state, with what is wrong with it. It returns nil for a null value.
func (b base) instance(value tftypes.Value) (*tfplan.Instance, model.Faults) {
	if value.IsNull() {
		return nil, nil
	}
	var w jsonWriter
	w.write("", value)
	return tfplan.ReadInstance(b.kind, w.data, w.unknown)
}

// A jsonWriter writes a Terraform value as JSON, with null for what is unknown.
type jsonWriter struct {
	data    []byte
	unknown []string
}

func (w *jsonWriter) write(at string, value tftypes.Value) {
	if !value.IsKnown() {
		w.unknown = append(w.unknown, at)
	}
	if !value.IsKnown() || value.IsNull() {
		w.data = append(w.data, "null"...)
		return
	}
	switch t := value.Type(); t.(type) {
	case tftypes.Object, tftypes.Map:
		_, isMap := t.(tftypes.Map)
		w.data = append(w.data, '{')
		for name, field := range as[map[string]tftypes.Value](value) {
			w.separate()
			w.text(name)
			w.data = append(w.data, ':')
			if isMap {
				w.write(at, field) // paths do not go into maps
			} else {
				w.write(strings.TrimPrefix(at+"."+name, "."), field)
			}
		}
		w.data = append(w.data, '}')
	case tftypes.List:
		w.data = append(w.data, '[')
		for i, element := range as[[]tftypes.Value](value) {
			w.separate()
			w.write(fmt.Sprintf("%s[%d]", at, i), element)
		}
		w.data = append(w.data, ']')
	default:
		switch {
		case t.Is(tftypes.String):
			w.text(as[string](value))
		case t.Is(tftypes.Bool):
			w.data = strconv.AppendBool(w.data, as[bool](value))
		default:
			number := as[big.Float](value)
			w.data = number.Append(w.data, 'f', -1)
		}
	}
}

func (w *jsonWriter) separate() {
	if last := w.data[len(w.data)-1]; last != '{' && last != '[' {
		w.data = append(w.data, ',')
	}
}

func (w *jsonWriter) text(text string) {
	quoted, _ := json.Marshal(text)
	w.data = append(w.data, quoted...)
}

// as unwraps a known value whose type has been checked.
func as[T any](value tftypes.Value) T {
	var result T
	if err := value.As(&result); err != nil {
		panic(err)
	}
	return result
}

// fill replaces a value with what a JSON object has for the attributes of its type. The others become null.
func fill(value *tftypes.Value, data json.RawMessage, diags *diag.Diagnostics) {
	options := tfprotov6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}}
	filled, err := (&tfprotov6.RawState{JSON: data}).UnmarshalWithOpts(value.Type(), options)
	if err != nil {
		diags.AddError("Unexpected answer from the broker", err.Error())
		return
	}
	*value = filled
}

// identify sets an identity from a spec's key attributes.
func identify(identity *tfsdk.ResourceIdentity, spec model.Spec, diags *diag.Diagnostics) {
	if identity != nil {
		fill(&identity.Raw, model.EncodeSpec(spec, nil), diags)
	}
}

// attributePath parses a model's path, such as "remote[0].vpn".
func attributePath(text string) path.Path {
	p := path.Empty()
	for _, step := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		if index, err := strconv.Atoi(step); err == nil {
			p = p.AtListIndex(index)
		} else {
			p = p.AtName(step)
		}
	}
	return p
}
