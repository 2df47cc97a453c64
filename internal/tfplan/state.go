package tfplan

import (
	"bytes"
	"encoding/json"
	"fmt"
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
				state.Resources = append(state.Resources, Resource{address, instance})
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
