package tfplan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A State is what a Terraform state holds of brokers.
type State struct {
	// Lineage names the state. It is empty before the first apply.
	Lineage   string
	Serial    uint64
	Resources []Resource
	// JSON is the whole state, other providers' resources included.
	JSON []byte
}

// A Resource is an instance in a state.
type Resource struct {
	Address string
	*Instance

	sensitive []string // paths
}

// Sensitive reports whether Terraform hides any part of an attribute's value. Blocks can change places, so what is
// sensitive in one counts for all of its kind.
func (r Resource) Sensitive(attribute string) bool {
	attribute = indexes.ReplaceAllString(attribute, "")
	return slices.ContainsFunc(r.sensitive, func(path string) bool { return model.PathWithin(attribute, path) })
}

var indexes = regexp.MustCompile(`\[\d+\]`)

type pathStep struct {
	Type  string
	Value json.RawMessage
}

// attributeNames writes a path without its indexes.
func attributeNames(steps []pathStep) string {
	var names []string
	for _, step := range steps {
		var name string
		if step.Type == "get_attr" && json.Unmarshal(step.Value, &name) == nil {
			names = append(names, name)
		}
	}
	return strings.Join(names, ".")
}

// Source returns the source of the objects that the state manages.
func (s *State) Source() model.Source { return model.TerraformState(s.Lineage) }

// ReadState reads the output of `terraform state pull`. It leaves out deposed instances.
func ReadState(data []byte) (*State, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return &State{}, nil
	}
	var document struct {
		Version   int
		Lineage   string
		Serial    uint64
		Resources []struct {
			Module, Mode, Type, Name, Provider string
			Instances                          []struct {
				Key        json.RawMessage `json:"index_key"`
				Deposed    string
				Attributes json.RawMessage
				Sensitive  [][]pathStep `json:"sensitive_attributes"`
			}
		}
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("read Terraform's state: %w", err)
	}
	if document.Version != 4 {
		return nil, fmt.Errorf("the state has version %d, and this version of Pontoon reads 4", document.Version)
	}
	state := &State{Lineage: document.Lineage, Serial: document.Serial, JSON: data}
	for _, r := range document.Resources {
		kind, ours, err := kindOf(r.Mode, r.Type, r.Provider)
		if err != nil {
			return nil, err
		}
		for _, in := range r.Instances {
			if ours && in.Deposed == "" {
				instance, _ := ReadInstance(kind, in.Attributes, nil)
				address := strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, ".") + indexSuffix(in.Key)
				resource := Resource{Address: address, Instance: instance}
				for _, steps := range in.Sensitive {
					resource.sensitive = append(resource.sensitive, attributeNames(steps))
				}
				state.Resources = append(state.Resources, resource)
			}
		}
	}
	return state, nil
}

func indexSuffix(key json.RawMessage) string {
	var text string
	switch {
	case key == nil:
		return ""
	case json.Unmarshal(key, &text) == nil:
		return "[" + Quote(text) + "]"
	default:
		return "[" + string(key) + "]"
	}
}
