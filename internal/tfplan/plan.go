package tfplan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// ProviderAddress is the provider's source address.
const ProviderAddress = "terraform.local/pontoon/pontoon"

// CodeUnknown is the fault of a value that is not known until apply.
const CodeUnknown model.Code = "unknown"

// A Plan is what a saved Terraform plan means for brokers.
type Plan struct {
	Steps []Step
	// Faults are the reasons why it cannot be a transaction, whatever the brokers say.
	Faults model.Faults
	// Foreign counts the changes to other providers' resources.
	Foreign int
	// Undecided has the addresses of the changed objects whose conditions Terraform can check only during the apply.
	Undecided []string
	// Variables holds the values that it was made with, as a JSON variables file.
	Variables json.RawMessage
}

// A Step is what a plan does with one object. A replacement is two steps.
type Step struct {
	// Op is empty for an object that is only kept, imported or moved.
	Op      model.Op
	Address string
	// Before is nil for a create, and After for a delete.
	Before, After *Instance
}

func (s Step) instance() *Instance {
	if s.After != nil {
		return s.After
	}
	return s.Before
}

// Key returns the step's object.
func (s Step) Key() model.Key { return s.instance().Spec.Key() }

// BrokerID returns the step's broker.
func (s Step) BrokerID() string { return s.instance().BrokerID }

// Change returns the change for a step that has an Op.
func (s Step) Change() model.Change {
	var change model.Change
	if s.Op == model.Delete {
		change = Delete(s.Before)
	} else {
		change = Write(s.Before, s.After)
	}
	change.Address = s.Address
	return change
}

// resourceChange is the part of Terraform's JSON that matters here. The values stay raw, for the model to decode.
type resourceChange struct {
	Address, Mode, Type string
	Provider            string `json:"provider_name"`
	Change              struct {
		Actions       []string
		Before, After json.RawMessage
		Unknown       json.RawMessage `json:"after_unknown"`
	}
}

// ReadPlan reads the output of `terraform show -json PLAN`.
func ReadPlan(data []byte) (*Plan, error) {
	var document struct {
		Format    string           `json:"format_version"`
		Changes   []resourceChange `json:"resource_changes"`
		Variables map[string]struct{ Value json.RawMessage }
		Planned   json.RawMessage `json:"planned_values"`
		Errored   bool
		Checks    []struct {
			Instances []struct {
				Status  string
				Address struct {
					Display string `json:"to_display"`
				}
			}
		}
	}
	switch err := json.Unmarshal(data, &document); {
	case err != nil:
		return nil, fmt.Errorf("read Terraform's plan: %w", err)
	case !strings.HasPrefix(document.Format, "1."):
		return nil, fmt.Errorf("the plan's JSON has format %q, and this version of Pontoon reads 1.x", document.Format)
	case document.Planned == nil:
		return nil, errors.New("the file is not a saved plan: make one with `terraform plan -out=FILE`")
	case document.Errored:
		return nil, errors.New("the plan is incomplete, since Terraform failed while making it")
	}
	p := &Plan{}
	for _, c := range document.Changes {
		if err := p.add(c); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Address, err)
		}
	}
	p.checkClaims()
	changed := map[string]bool{}
	for _, s := range p.Steps {
		changed[s.Address] = changed[s.Address] || s.Op != ""
	}
	for _, check := range document.Checks {
		for _, in := range check.Instances {
			if in.Status == "unknown" && changed[in.Address.Display] {
				p.Undecided = append(p.Undecided, in.Address.Display)
			}
		}
	}

	values := map[string]json.RawMessage{}
	for name, v := range document.Variables {
		if v.Value != nil && string(v.Value) != "null" {
			values[name] = v.Value
		}
	}
	var err error
	p.Variables, err = json.Marshal(values)
	return p, err
}

// kindOf returns the kind of a managed resource of this provider, wherever the provider was installed from.
func kindOf(mode, resourceType, provider string) (kind model.Kind, ours bool, err error) {
	name, prefixed := strings.CutPrefix(resourceType, typePrefix)
	if mode != "managed" || !prefixed || !strings.Contains(provider, "/pontoon") {
		return "", false, nil
	}
	if kind = model.Kind(name); kind.Schema() == nil {
		return "", false, fmt.Errorf("this version of the command does not know %s: upgrade it to match the provider", resourceType)
	}
	return kind, true, nil
}

func (p *Plan) add(c resourceChange) error {
	kind, ours, err := kindOf(c.Mode, c.Type, c.Provider)
	if !ours {
		if slices.ContainsFunc(c.Change.Actions, func(a string) bool { return a == "create" || a == "update" || a == "delete" }) {
			p.Foreign++
		}
		return err
	}
	before, _ := ReadInstance(kind, c.Change.Before, nil)
	unknown := unknownPaths("", kind.Schema(), c.Change.Unknown)
	for _, action := range c.Change.Actions {
		step := Step{Op: model.Op(action), Address: c.Address, Before: before}
		switch action {
		case "no-op":
			step.Op, step.After = "", before
			if before.UID == "" {
				continue // a deposed object that is already gone
			}
		case "create", "update":
			if step.After = p.readAfter(kind, c, slices.Clone(unknown)); step.After == nil {
				continue
			}
			if action == "create" {
				step.Before = nil
			} else if len(unknown) == 0 && bytes.Equal(c.Change.Before, c.Change.After) {
				step.Op = "" // only a value's sensitivity changes, and Terraform will not call the provider
			}
		case "delete":
			if before.UID == "" {
				continue
			}
		case "forget":
			continue
		default:
			return fmt.Errorf("this version of the command does not know the action %q", action)
		}
		p.Steps = append(p.Steps, step)
	}
	return nil
}

// readAfter returns a planned instance, or records why it cannot be committed and returns nil.
func (p *Plan) readAfter(kind model.Kind, c resourceChange, unknown []string) *Instance {
	after, faults := ReadInstance(kind, c.Change.After, unknown)
	for _, path := range after.Unknown {
		if !slices.ContainsFunc(model.SecretSlots(after.Spec), func(s model.SecretSlot) bool { return s.Path == path }) {
			faults = append(faults, model.Fault{Code: CodeUnknown, Attribute: path, Detail: "is not known until apply"})
		}
	}
	if after.BrokerID == "" {
		faults = append(faults, model.Fault{Code: CodeUnknown, Detail: "has a provider block that is not known until apply"})
	}
	for _, f := range faults {
		f.Address, f.Kind, f.ID = c.Address, kind, after.ID
		p.Faults = append(p.Faults, f)
	}
	if len(faults) > 0 {
		return nil
	}
	return after
}

// unknownPaths lists the attributes of which Terraform's after_unknown marks any part.
func unknownPaths(prefix string, s *model.Schema, marks json.RawMessage) []string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(marks, &fields) // it is false where nothing is unknown
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		i := slices.IndexFunc(s.Attributes, func(a model.Attribute) bool { return a.Name == name && a.Block != nil })
		var blocks []json.RawMessage
		if i >= 0 && json.Unmarshal(fields[name], &blocks) == nil && !slices.ContainsFunc(blocks, isTrue) {
			for j, block := range blocks {
				paths = append(paths, unknownPaths(prefix+model.BlockPath(name, j), s.Attributes[i].Block, block)...)
			}
		} else if anyTrue(fields[name]) {
			paths = append(paths, prefix+name)
		}
	}
	return paths
}

func isTrue(mark json.RawMessage) bool { return string(mark) == "true" }

func anyTrue(marks json.RawMessage) bool {
	for tokens := json.NewDecoder(bytes.NewReader(marks)); ; {
		if token, err := tokens.Token(); err != nil || token == true {
			return err == nil
		}
	}
}

// checkClaims finds two addresses for one object. The broker would not see those that the plan leaves unchanged.
func (p *Plan) checkClaims() {
	type claim struct {
		broker string
		key    model.Key
	}
	owners := map[claim]Step{}
	refuse := func(s Step, detail, other string) {
		key := s.Key()
		p.Faults = append(p.Faults, model.Fault{
			Code: model.CodeDuplicate, Address: s.Address, Kind: key.Kind, ID: key.ID, Detail: fmt.Sprintf(detail, other),
		})
	}
	for _, s := range p.Steps {
		if c := (claim{s.BrokerID(), s.Key()}); s.After != nil {
			if owner, taken := owners[c]; taken {
				refuse(s, "is also claimed by %s", owner.Address)
			}
			owners[c] = s
		}
	}
	for _, s := range p.Steps {
		owner := owners[claim{s.BrokerID(), s.Key()}]
		if s.Op == model.Delete && owner.Before != nil && owner.Before.UID == s.Before.UID {
			refuse(s, "would be deleted, though %s still claims it: use a removed block to forget this address", owner.Address)
		}
	}
}
