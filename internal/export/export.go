// Package export writes a broker's configuration as HCL, for `pontoon export` and the console.
package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// Options say what to export.
type Options struct {
	// VPN, if set, is the only VPN to export.
	VPN string
	// NoImports leaves out the import blocks, for a configuration that builds a copy.
	NoImports bool
}

type exporter struct {
	config    *model.Config
	addresses map[model.Key]string
	taken     map[string]bool
	variables strings.Builder
	resources strings.Builder
}

// HCL returns a formatted root module with a resource for each object, and a variable for each secret.
func HCL(listing *model.Listing, options Options) ([]byte, error) {
	objects := slices.DeleteFunc(slices.Clone(listing.Objects), func(o *model.Object) bool { return options.VPN != "" && o.VPN() != options.VPN })
	if options.VPN != "" && len(objects) == 0 {
		return nil, fmt.Errorf("VPN %q does not exist", options.VPN)
	}
	slices.SortFunc(objects, func(a, b *model.Object) int { return cmp.Or(cmp.Compare(a.VPN(), b.VPN()), a.Compare(b.Key)) })
	x := newExporter(objects)
	for _, o := range objects {
		if o.Spec == nil {
			return nil, fmt.Errorf("this version of the command does not know the kind %q: upgrade it to match the broker", o.Kind)
		}
		x.addresses[o.Key] = x.unique(tfplan.ResourceType(o.Kind)+".", resourceName(o))
	}
	for _, o := range objects {
		x.resource(o)
		if !options.NoImports {
			fmt.Fprintf(&x.resources, "\n%s\n", tfplan.ImportBlock(x.addresses[o.Key], o.ID))
		}
	}
	return hclwrite.Format(fmt.Appendf(nil, "terraform {\nrequired_providers {\npontoon = { source = %q }\n}\n}\n%s%s",
		tfplan.ProviderAddress, &x.variables, &x.resources)), nil
}

// A Snippet is some HCL.
type Snippet struct {
	HCL string `json:"hcl"`
}

// Resource returns the block of one object, which has the names of others as text and a variable for each secret.
func Resource(o *model.Object) *Snippet {
	x := newExporter(nil)
	resourceType := tfplan.ResourceType(o.Kind) + "."
	if strings.HasPrefix(o.Address, resourceType) && hclsyntax.ValidIdentifier(o.Address[len(resourceType):]) {
		x.addresses[o.Key] = o.Address
	} else {
		x.addresses[o.Key] = x.unique(resourceType, resourceName(o))
	}
	x.resource(o)
	return &Snippet{string(hclwrite.Format([]byte(strings.TrimPrefix(x.resources.String(), "\n"))))}
}

func newExporter(objects []*model.Object) *exporter {
	return &exporter{config: model.NewConfig(objects), addresses: map[model.Key]string{}, taken: map[string]bool{}}
}

func (x *exporter) resource(o *model.Object) {
	resourceType, name, _ := strings.Cut(x.addresses[o.Key], ".")
	fmt.Fprintf(&x.resources, "\nresource %q %q {\n", resourceType, name)
	x.body(o, "", o.Kind.Schema(), model.EncodeSpec(o.Spec, nil))
	x.resources.WriteString("}\n")
}

func resourceName(o *model.Object) string {
	if s, ok := o.Spec.(*model.Subscription); ok {
		return s.VPN + "_" + s.Queue + s.Bridge + "_" + strings.NewReplacer("*", "_any", ">", "all", "!", "not_").Replace(s.Topic)
	}
	return o.ID
}

var notInIdentifier = regexp.MustCompile(`%2F|%25|[^A-Za-z0-9]`)

// unique returns prefix with an identifier that resembles text, which it has not returned before.
func (x *exporter) unique(prefix, text string) string {
	const maxLength = 64
	name := strings.ToLower(strings.Join(strings.Fields(notInIdentifier.ReplaceAllString(text, " ")), "_"))
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	name = prefix + name[:min(len(name), maxLength)]
	candidate := name
	for n := 2; x.taken[candidate]; n++ {
		candidate = fmt.Sprint(name, "_", n)
	}
	x.taken[candidate] = true
	return candidate
}

func decode[T any](data json.RawMessage) T {
	var value T
	_ = json.Unmarshal(data, &value) // the model wrote it, with this type or not at all
	return value
}

// body writes the attributes of a spec or block that are not at their defaults.
func (x *exporter) body(o *model.Object, prefix string, s *model.Schema, data json.RawMessage) {
	fields := decode[map[string]json.RawMessage](data)
	vpn := cmp.Or(decode[string](fields["vpn"]), o.VPN()) // a remote's names are in its own VPN
	foreign := o.Kind == model.KindBridge && (fields["url"] != nil || fields["broker"] != nil)
	for _, a := range s.Attributes {
		value := fields[a.Name]
		byDefault, _ := json.Marshal(a.Default)
		if foreign {
			a.Names = "" // objects of this broker may have the same names
		}
		switch {
		case a.Type == model.Secret:
			x.secret(o, prefix, a.Name, decode[int](fields[a.Name+model.VersionSuffix]))
		case a.Type == model.Blocks:
			for i, block := range decode[[]json.RawMessage](value) {
				fmt.Fprintf(&x.resources, "\n%s {\n", a.Name)
				x.body(o, prefix+model.BlockPath(a.Name, i), a.Block, block)
				x.resources.WriteString("}\n")
			}
		case value != nil && string(value) != string(byDefault):
			fmt.Fprintf(&x.resources, "%s = %s\n", a.Name, x.expression(o, vpn, a, value))
		}
	}
}

func (x *exporter) secret(o *model.Object, prefix, name string, version int) {
	if _, pending := o.Secret(prefix + name); o.Secrets[prefix+name] == 0 && !pending {
		return
	}
	_, resource, _ := strings.Cut(x.addresses[o.Key], ".")
	variable := x.unique("var.", resource[:min(len(resource), 32)]+"_"+prefix+name)
	fmt.Fprintf(&x.variables, "\nvariable %q {\ndescription = %s\ntype = string\nsensitive = true\nephemeral = true\n}\n",
		strings.TrimPrefix(variable, "var."), tfplan.Quote(fmt.Sprintf("The %s of %s %s.", prefix+name, o.Kind.Noun(), o.ID)))
	fmt.Fprintf(&x.resources, "%s = %s\n%s = %d\n", name+model.WriteOnlySuffix, variable, name+model.VersionSuffix, max(1, version))
}

func (x *exporter) expression(o *model.Object, vpn string, a model.Attribute, value json.RawMessage) string {
	switch a.Type {
	case model.Text:
		return x.text(o, vpn, a.Names, decode[string](value))
	case model.TextList:
		elements := decode[[]string](value)
		for i, element := range elements {
			elements[i] = x.text(o, vpn, a.Names, element)
		}
		return "[" + strings.Join(elements, ", ") + "]"
	case model.TextMap:
		entries, text := decode[map[string]string](value), "{\n"
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text += tfplan.Quote(key) + " = " + tfplan.Quote(entries[key]) + "\n"
		}
		return text + "}"
	default: // numbers, lists of them and flags are the same in JSON and HCL
		return string(value)
	}
}

// text returns a reference if text names an exported object of the kind, and otherwise a literal.
func (x *exporter) text(o *model.Object, vpn string, kind model.Kind, text string) string {
	target := model.NewKey(kind, vpn, text)
	if kind == model.KindVPN {
		target = model.NewKey(kind, text)
	}
	if address, ok := x.addresses[target]; ok && !x.closesCycle(o.Key, target) {
		return address + ".name"
	}
	return tfplan.Quote(text)
}

// closesCycle reports whether a queue's dead message queues lead back to it, and it is the first of that ring. The
// broker allows such a ring, but Terraform's references cannot form one.
func (x *exporter) closesCycle(from, to model.Key) bool {
	for range len(x.addresses) {
		o := x.config.Get(to)
		if o == nil || from.Kind != model.KindQueue || to.Kind != model.KindQueue || to.Compare(from) < 0 {
			return false
		}
		if to == from {
			return true
		}
		next := model.References(o.Spec)
		if len(next) == 0 {
			return false
		}
		to = next[0].Target
	}
	return false
}
