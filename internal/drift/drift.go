// Package drift is `pontoon drift`: it compares a Terraform state with its brokers, and says who made each difference.
package drift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// What says what has happened to an object.
type What string

// The kinds of drift.
const (
	Changed    What = "changed"        // an attribute has another value
	Rotated    What = "secret_rotated" // a secret was set, changed or cleared
	Deleted    What = "deleted"
	Recreated  What = "recreated"  // deleted and made again
	Added      What = "added"      // made, not by Terraform, in an object that the state manages
	Unrecorded What = "unrecorded" // made by an interrupted apply of this state
)

// A Report lists the drift of a state.
type Report struct {
	// Resources counts those that were compared.
	Resources int       `json:"resources"`
	Drift     []Finding `json:"drift"`
}

// A Finding is one difference between the state and a broker.
type Finding struct {
	What     What   `json:"what"`
	BrokerID string `json:"broker_id"`
	model.Key
	Address   string `json:"address,omitzero"`
	Attribute string `json:"attribute,omitzero"`
	// State and Broker are the two values of a changed attribute. Either is absent where it is unset.
	State  json.RawMessage `json:"state,omitzero"`
	Broker json.RawMessage `json:"broker,omitzero"`
	// Sensitive tells that both are left out, since Terraform would hide them.
	Sensitive bool `json:"sensitive,omitzero"`
	// By is the changeset that did it. It is absent if the broker's history no longer has that.
	By *model.Stamp `json:"by,omitzero"`

	uid string
}

// Run finds the drift of the current folder's state.
func Run(ctx context.Context, r *terraform.Runner) (*Report, error) {
	state, err := r.State(ctx)
	if err != nil {
		return nil, err
	}
	if state.Lineage == "" {
		return nil, errors.New("there is no Terraform state here to compare: run this where `pontoon apply` has run")
	}
	var ids []string
	for _, resource := range state.Resources {
		ids = append(ids, resource.BrokerID)
	}
	brokers, err := r.Brokers(ctx, ids)
	if err != nil {
		return nil, err
	}
	report := &Report{Resources: len(state.Resources), Drift: []Finding{}}
	for _, b := range brokers {
		findings, err := compare(b, state)
		if err == nil {
			err = attribute(ctx, b, findings)
		}
		if err != nil {
			return nil, err
		}
		report.Drift = append(report.Drift, findings...)
	}
	return report, nil
}

func compare(b *transaction.Broker, state *tfplan.State) ([]Finding, error) {
	var findings []Finding
	managed := map[model.Key]bool{}
	for _, r := range state.Resources {
		key := r.Spec.Key()
		if r.BrokerID != b.Listing.BrokerID {
			continue
		}
		if !b.Listing.Covers(key) {
			return nil, fmt.Errorf("the token cannot see VPN %q, so nothing can be said about %s", key.VPN(), r.Address)
		}
		managed[key] = true
		findings = append(findings, differences(Finding{BrokerID: r.BrokerID, Key: key, Address: r.Address, uid: r.UID}, r, b.Config.Get(key))...)
	}

	orphans := transaction.Orphans(b.Listing, state)
	for _, o := range b.Listing.Objects {
		f := Finding{What: Added, BrokerID: b.Listing.BrokerID, Key: o.Key, By: &o.Created}
		switch {
		case managed[o.Key]:
		case orphans[o.Key] != nil:
			f.What, f.Address = Unrecorded, o.Address
			findings = append(findings, f)
		case !o.Source.Within(model.Terraform) && inManaged(o.Key, managed):
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func inManaged(key model.Key, managed map[model.Key]bool) bool {
	parent, ok := key.Parent()
	return ok && (managed[parent] || inManaged(parent, managed))
}

// differences completes a finding for each way in which an object, which may be nil, is not as the state has it.
func differences(f Finding, r tfplan.Resource, o *model.Object) []Finding {
	switch {
	case o == nil:
		f.What = Deleted
		return []Finding{f}
	case o.UID != r.UID:
		f.What, f.By = Recreated, &o.Created
		return []Finding{f}
	}
	var findings []Finding
	for _, d := range model.Diff(r.Spec, o.Spec) {
		changed := f
		changed.What, changed.Attribute, changed.State, changed.Broker = Changed, d.Attribute, d.Before, d.After
		if changed.Sensitive = r.Sensitive(d.Attribute); changed.Sensitive {
			changed.State, changed.Broker = nil, nil
		}
		findings = append(findings, changed)
	}
	now := tfplan.Refreshed(r.Instance, o, r.BrokerID)
	for _, slot := range model.SecretSlots(o.Spec) {
		old, had := slot.Predecessor(model.SecretSlots(r.Spec))
		cleared := had && o.Secrets[slot.Path] == 0 && (r.Secrets[old.Path].Value != "" || *old.Version != 0)
		if cleared || now.Secrets[slot.Path].Value == tfplan.UnknownSecret {
			f.What, f.Attribute = Rotated, slot.Path
			findings = append(findings, f)
		}
	}
	return findings
}

// attribute finds in the history the last changeset that did what each finding is about.
func attribute(ctx context.Context, b *transaction.Broker, findings []Finding) error {
	open := map[string][]*Finding{}
	for i := range findings {
		if f := &findings[i]; f.By == nil {
			open[f.uid] = append(open[f.uid], f)
		}
	}
	if len(open) == 0 {
		return nil
	}
	for receipt, err := range b.Client.Receipts(ctx, b.Listing.Revision+1, 0) {
		if err != nil {
			return err
		}
		for _, outcome := range receipt.Changes {
			for _, uid := range []string{outcome.UID, outcome.ReplacedUID} {
				open[uid] = slices.DeleteFunc(open[uid], func(f *Finding) bool {
					if f.explainedBy(outcome) {
						f.By = &receipt.Stamp
					}
					return f.By != nil
				})
				if len(open[uid]) == 0 {
					delete(open, uid)
				}
			}
		}
		if len(open) == 0 {
			break
		}
	}
	return nil
}

func (f *Finding) explainedBy(o model.Outcome) bool {
	switch f.What {
	case Deleted:
		return o.Op == model.Delete || o.ReplacedUID == f.uid
	case Rotated:
		return slices.Contains(o.SecretsChanged, f.Attribute)
	default:
		return slices.ContainsFunc(o.Differences, func(d model.Difference) bool { return d.Attribute == f.Attribute })
	}
}
