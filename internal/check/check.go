// Package check is `pontoon check`: it works out whether a plan would land, and what it would do, changing nothing.
package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// A Report is the result of a check. Names and topics aside, it has no attribute's value, which may be sensitive.
type Report struct {
	// WouldApply is false if there are refusals.
	WouldApply bool           `json:"would_apply"`
	Refusals   []Finding      `json:"refusals"`
	Notes      []string       `json:"notes"`
	Brokers    []BrokerReport `json:"brokers"`
}

// A BrokerReport is what a plan would do to one broker.
type BrokerReport struct {
	ID       string   `json:"broker_id"`
	Name     string   `json:"name"`
	Revision uint64   `json:"revision"`
	Changes  []Change `json:"changes"`
	// Destroyed has the objects that would be deleted with messages in them, whether or not that is allowed.
	Destroyed []Finding `json:"messages_destroyed"`
	Routing   []Shift   `json:"routing"`
	Warnings  []Finding `json:"warnings"`

	diagram diagram
}

// An Object is an object with its Terraform address, where that is known.
type Object struct {
	Address string     `json:"address,omitzero"`
	Kind    model.Kind `json:"kind,omitzero"`
	ID      string     `json:"id,omitzero"`
}

func (o Object) key() model.Key { return model.Key{Kind: o.Kind, ID: o.ID} }

// name returns what a person knows the object by.
func (o Object) name() string {
	if o.Address == "" && o.ID != "" {
		return string(o.Kind) + " " + o.ID
	}
	return o.Address
}

// A Change is what a plan does to an object.
type Change struct {
	Op model.Op `json:"op"`
	Object
	// Attributes has those that an update changes.
	Attributes []string `json:"attributes,omitempty"`
}

// A Finding is a refusal, a loss of messages or a warning.
type Finding struct {
	Code string `json:"code"`
	Object
	Attribute string `json:"attribute,omitzero"`
	Detail    string `json:"detail"`
	Messages  int    `json:"messages,omitzero"`
	Advice    string `json:"advice,omitzero"`
}

// The codes of warnings.
const (
	codeCycle        = "bridge_cycle"
	codeParallel     = "parallel_paths"
	codeRemote       = "bridge_remote"
	codeNoDeadQueue  = "no_dead_message_queue"
	codeDisconnected = "clients_disconnected"
)

// A Shift is a [route.Shift] whose objects have their addresses.
type Shift struct {
	route.Shift
	Stops  []Object `json:"stops,omitempty"`
	Starts []Object `json:"starts,omitempty"`
}

// Run checks a proposal.
func Run(ctx context.Context, p *terraform.Proposal) (*Report, error) {
	if p.Stale {
		return nil, terraform.ErrStale
	}
	refusals, err := p.DryRun(ctx)
	if err != nil {
		return nil, err
	}
	report := &Report{WouldApply: len(refusals) == 0, Refusals: []Finding{}, Notes: append([]string{}, p.Notes()...), Brokers: []BrokerReport{}}
	for _, refusal := range refusals {
		for _, f := range refusal.Faults {
			report.Refusals = append(report.Refusals, Finding{
				Code: string(f.Code), Object: Object{f.Address, f.Kind, f.ID}, Attribute: f.Attribute,
				Detail: f.Error() + ".", Messages: f.Messages, Advice: refusal.Advice(f),
			})
		}
	}
	if len(p.Faults) > 0 {
		return report, nil // part of the plan is unknown, and so is its effect
	}
	for _, part := range p.Parts {
		broker, err := newAnalysis(part).report(ctx)
		if err != nil {
			return nil, err
		}
		for i, f := range broker.Destroyed {
			if slices.ContainsFunc(report.Refusals, func(r Finding) bool { return r.Object == f.Object && r.Advice == f.Advice }) {
				broker.Destroyed[i].Advice = "" // said once is enough
			}
		}
		report.Brokers = append(report.Brokers, broker)
	}
	return report, nil
}

// An analysis compares a broker's configuration with the one that the plan would leave.
type analysis struct {
	*transaction.Part
	after         *model.Config
	routes, later *route.Map
	addresses     map[model.Key]string
	ops           map[model.Key]model.Op
}

func newAnalysis(part *transaction.Part) *analysis {
	a := &analysis{Part: part, after: model.NewConfig(part.Listing.Objects), addresses: map[model.Key]string{}, ops: map[model.Key]model.Op{}}
	for _, s := range part.Steps {
		if s.Op == model.Delete && !slices.Contains(part.Gone, s.Before.UID) {
			a.after.Remove(s.Key())
			a.addresses[s.Key()], a.ops[s.Key()] = s.Address, model.Delete
		}
	}
	for _, s := range part.Steps {
		if s.After == nil {
			continue
		}
		key := s.Key()
		a.addresses[key] = s.Address
		if s.Op != "" {
			a.after.Put(&model.Object{Key: key, Spec: s.After.Spec})
			if a.ops[key] == model.Delete {
				s.Op = model.Replace
			}
			a.ops[key] = s.Op
		}
	}
	a.routes, a.later = route.NewMap(part.Config), route.NewMap(a.after)
	return a
}

func (a *analysis) object(key model.Key) Object {
	o := Object{a.addresses[key], key.Kind, key.ID}
	if other := a.Config.Get(key); other != nil {
		o.Address = cmp.Or(o.Address, other.Address)
	}
	return o
}

func (a *analysis) objects(keys []model.Key) []Object {
	var objects []Object
	for _, key := range keys {
		objects = append(objects, a.object(key))
	}
	return objects
}

func (a *analysis) report(ctx context.Context) (BrokerReport, error) {
	r := BrokerReport{
		ID: a.Listing.BrokerID, Name: a.Listing.BrokerName, Revision: a.Listing.Revision,
		Changes: a.changes(), Routing: []Shift{}, Warnings: []Finding{}, Destroyed: []Finding{},
	}
	if len(r.Changes) == 0 {
		return r, nil
	}
	for _, s := range route.Compare(a.routes, a.later) {
		r.Routing = append(r.Routing, Shift{s, a.objects(s.Stops), a.objects(s.Starts)})
	}
	statuses, err := a.statuses(ctx)
	if err != nil {
		return r, err
	}
	r.Destroyed = append(r.Destroyed, a.destroyed(statuses)...)
	r.Warnings = append(r.Warnings, slices.Concat(a.newHazards(), a.disconnections(statuses))...)
	r.diagram = a.draw()
	return r, nil
}

func (a *analysis) changes() []Change {
	changes := []Change{}
	for _, s := range a.Steps {
		op := a.ops[s.Key()]
		if s.Op == "" || op == "" || s.Op == model.Delete && op != model.Delete {
			continue
		}
		change := Change{Op: op, Object: a.object(s.Key())}
		if s.Op == model.Update {
			for _, d := range model.Diff(s.Before.Spec, s.After.Spec) {
				change.Attributes = append(change.Attributes, d.Attribute)
			}
			change.Attributes = append(change.Attributes, tfplan.ChangedSecrets(s.Before, s.After)...)
		}
		changes = append(changes, change)
	}
	return changes
}

// statuses returns the status of each existing VPN and queue that the plan changes.
func (a *analysis) statuses(ctx context.Context) (map[model.Key]model.Status, error) {
	statuses := map[model.Key]model.Status{}
	for key, op := range a.ops {
		if !key.Kind.HoldsMessages() || op == model.Create {
			continue
		}
		report, err := a.Client.Object(ctx, key)
		if err != nil {
			return nil, err
		}
		if report != nil {
			statuses[key] = report.Status
		}
	}
	return statuses, nil
}

func (a *analysis) destroyed(statuses map[model.Key]model.Status) []Finding {
	var findings []Finding
	for i, c := range a.Changeset.Changes {
		o := Object{c.Address, c.Kind, c.ID}
		if messages := model.HeldMessages(statuses[o.key()]); c.Op == model.Delete && messages > 0 {
			findings = append(findings, Finding{
				Code: string(model.CodeHoldsMessages), Object: o, Messages: messages,
				Detail: o.key().Label() + " would be destroyed with " + model.Count(messages, "message") + ".",
				Advice: transaction.MovedAdvice(a.Changeset.Changes, i),
			})
		}
	}
	return findings
}
