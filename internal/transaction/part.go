package transaction

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// A Part is a broker with its share of a plan.
type Part struct {
	*Broker
	Share
	// Steps are the plan's for this broker, with those that change nothing.
	Steps []tfplan.Step
	// Adopted has the objects that an interrupted apply created and this one takes over, and Leftovers the rest of them.
	Adopted, Leftovers []*model.Object
}

// Prepare works out a broker's share of a plan.
func Prepare(b *Broker, plan *tfplan.Plan, state *tfplan.State, allowDataLoss bool) *Part {
	p := &Part{Broker: b, Share: Share{
		IdempotencyKey: rand.Text(),
		Changeset:      model.Changeset{BrokerID: b.Listing.BrokerID, Source: state.Source(), AllowDataLoss: allowDataLoss, Unrecorded: true},
	}}
	orphans := Orphans(b.Listing, state)
	for _, step := range plan.Steps {
		if step.BrokerID() != b.Listing.BrokerID {
			continue
		}
		p.Steps = append(p.Steps, step)
		key := step.Key()
		if step.Op == "" {
			delete(orphans, key) // imported
			continue
		}
		change, o := step.Change(), b.Config.Get(key)
		switch {
		case step.Op == model.Delete && b.Listing.Covers(key) && (o == nil || o.UID != step.Before.UID):
			p.Gone = append(p.Gone, step.Before.UID)
			continue
		case step.Op == model.Create && orphans[key] != nil && o.Address == step.Address && sameSpec(o.Spec, step.After.Spec):
			change.Op, change.If = model.Update, &model.Precondition{UID: o.UID, Spec: model.EncodeSpec(o.Spec, nil)}
			p.Adopted = append(p.Adopted, o)
			delete(orphans, key)
		case step.Op != model.Create:
			delete(orphans, key)
		}
		p.Changeset.Changes = append(p.Changeset.Changes, change)
	}
	for _, o := range orphans {
		p.Leftovers = append(p.Leftovers, o)
	}
	model.SortObjects(p.Leftovers)
	return p
}

// sameSpec ignores the versions of write-only secrets, which lag while a secret is pending.
func sameSpec(a, b model.Spec) bool {
	return !slices.ContainsFunc(model.Diff(a, b), func(d model.Difference) bool { return !strings.HasSuffix(d.Attribute, model.VersionSuffix) })
}

// Orphans returns the objects that an apply of this state created and the state never recorded.
//
// A first apply has no lineage to name. If it is cut off after Terraform has saved part of the state, what it created
// is known by having come in the same changeset as an object that the state does hold.
func Orphans(listing *model.Listing, state *tfplan.State) map[model.Key]*model.Object {
	held := map[string]bool{}
	for _, r := range state.Resources {
		held[r.UID] = true
	}
	firstApply := map[uint64]bool{}
	for _, o := range listing.Objects {
		if held[o.UID] && o.Unrecorded && o.Source == model.Terraform {
			firstApply[o.Created.Revision] = true
		}
	}
	orphans := map[model.Key]*model.Object{}
	for _, o := range listing.Objects {
		if o.Unrecorded && !held[o.UID] && (o.Source == state.Source() || firstApply[o.Created.Revision]) {
			orphans[o.Key] = o
		}
	}
	return orphans
}

// Record tells the broker what the state holds now that Terraform has ended. What the state ought to hold and does not
// stays unrecorded, under the state's lineage, for the next apply to adopt. The receipt is nil if nothing was committed.
func (p *Part) Record(ctx context.Context, state *tfplan.State, receipt *model.Receipt) (unrecorded int, err error) {
	marks := model.Marks{Source: state.Source()}
	held := map[string]bool{}
	for _, r := range state.Resources {
		if r.BrokerID != p.Listing.BrokerID {
			continue
		}
		held[r.UID] = true
		key := r.Spec.Key()
		if o := p.Config.Get(key); o == nil || o.UID != r.UID || o.Unrecorded || o.Source != marks.Source || o.Address != r.Address {
			marks.Objects = append(marks.Objects, model.Mark{Key: key, UID: r.UID, Address: r.Address, Recorded: true})
		}
	}
	missing := map[string]model.Mark{}
	for _, o := range p.Adopted {
		missing[o.UID] = model.Mark{Key: o.Key, UID: o.UID, Address: o.Address}
	}
	// What a first apply left has no lineage, and is this state's only if the state has more of the same changeset.
	ours := map[uint64]bool{}
	for _, o := range p.Listing.Objects {
		if _, adopted := missing[o.UID]; o.Unrecorded && (adopted || held[o.UID]) {
			ours[o.Created.Revision] = true
		}
	}
	for _, o := range p.Leftovers {
		if ours[o.Created.Revision] {
			marks.Objects = append(marks.Objects, model.Mark{Key: o.Key, UID: o.UID, Address: o.Address})
		}
	}
	if receipt != nil {
		for _, o := range receipt.Changes {
			if o.Op == model.Create || o.Op == model.Replace {
				missing[o.UID] = model.Mark{Key: o.Key, UID: o.UID, Address: o.Address}
			}
		}
	}
	for uid, mark := range missing {
		if !held[uid] {
			marks.Objects = append(marks.Objects, mark)
			unrecorded++
		}
	}
	if len(marks.Objects) > 0 {
		err = p.Client.Mark(ctx, marks)
	}
	return unrecorded, err
}

// Notes returns what a user should know of an interrupted apply's objects.
func (p *Part) Notes() []string {
	var notes []string
	for _, o := range p.Adopted {
		notes = append(notes, fmt.Sprintf("%s adopts %s, which an interrupted apply created.", o.Address, o.Label()))
	}
	for _, o := range p.Leftovers {
		advice := "Import it, or delete it through the admin API."
		if o.Source == model.Terraform {
			advice = "That was a first apply, which may have been another state's."
		}
		notes = append(notes, fmt.Sprintf("An interrupted apply left %s behind, as %s, and this plan does not adopt it. %s", o.Label(), o.Address, advice))
	}
	return notes
}
