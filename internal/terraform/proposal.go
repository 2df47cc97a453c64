package terraform

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// A Proposal is a saved plan, with each broker's share of it.
type Proposal struct {
	*tfplan.Plan
	Parts []*transaction.Part
	// Stale tells that the state has changed since the plan was made, so that Terraform will refuse it.
	Stale bool
	// Empty tells that Terraform made the plan just now and found nothing to do.
	Empty bool

	file  string
	state *tfplan.State
}

// Propose reads a saved plan or, if file is empty, makes one and writes it to show. It reaches each broker in it.
func (r *Runner) Propose(ctx context.Context, file string, show io.Writer, allowDataLoss bool) (*Proposal, error) {
	p := &Proposal{file: r.Folder.Path("plan")}
	var err error
	if file == "" {
		p.Empty, err = r.plan(ctx, p.file, show)
	} else {
		err = r.takePlan(file, p.file)
	}
	if err != nil {
		return nil, err
	}
	if p.Plan, err = r.readPlan(ctx, p.file); err != nil {
		return nil, err
	}
	state, err := r.State(ctx)
	if err != nil {
		return nil, err
	}
	p.state = state
	p.Stale = isStale(p.file, state)

	var ids []string
	for _, step := range p.Steps {
		ids = append(ids, step.BrokerID())
	}
	brokers, err := r.brokers(ctx, ids, file != "", p.Variables)
	if err != nil {
		return nil, err
	}
	for _, b := range brokers {
		p.Parts = append(p.Parts, transaction.Prepare(b, p.Plan, state, allowDataLoss))
	}
	if r.Interrupted() {
		return nil, ErrInterrupted
	}
	return p, nil
}

// Apply has Terraform apply a proposal, and so has the providers commit its shares.
func (r *Runner) Apply(ctx context.Context, p *Proposal, show io.Writer) error {
	shares := map[string]transaction.Share{}
	for _, part := range p.Parts {
		shares[part.Listing.BrokerID] = part.Share
	}
	if err := r.Folder.Offer(shares); err != nil {
		return err
	}
	return r.run(ctx, show, os.Stderr, slices.Concat([]string{"apply"}, r.presentation(), r.args.only(applyOptions...), []string{p.file})...)
}

// DryRun asks each broker about its share, and returns the refusals, those that needed no broker first.
func (p *Proposal) DryRun(ctx context.Context) ([]*transaction.Refusal, error) {
	if len(p.Faults) > 0 {
		// The steps at fault are missing from the shares, so the brokers would find faults that are none.
		return []*transaction.Refusal{{Faults: p.Faults}}, nil
	}
	var refusals []*transaction.Refusal
	for _, part := range p.Parts {
		_, err := part.DryRun(ctx, part.Client)
		if refusal, ok := errors.AsType[*transaction.Refusal](err); ok {
			refusals = append(refusals, refusal)
		} else if err != nil {
			return nil, err
		}
	}
	return refusals, nil
}

// ErrStale is the error of a saved plan whose state has changed since.
var ErrStale = errors.New("the saved plan is stale: the state has changed since it was made. Plan again")

// Notes returns what a user should know before agreeing: where the plan is not one transaction, and what it adopts.
func (p *Proposal) Notes() []string {
	var notes, changed []string
	var pending int
	for _, part := range p.Parts {
		notes = append(notes, part.Notes()...)
		if len(part.Changeset.Changes) > 0 {
			changed = append(changed, part.Label())
		}
		for _, change := range part.Changeset.Changes {
			pending += min(1, len(change.PendingSecrets))
		}
	}
	if len(changed) > 1 {
		notes = append(notes, fmt.Sprintf("The plan is one transaction on each of %d brokers, so one may commit and another not: %s.",
			len(changed), strings.Join(changed, ", ")))
	}
	if len(changed) > 0 && p.Foreign > 0 {
		notes = append(notes, fmt.Sprintf("The commit may come before the %s by other providers, whatever depends_on says, and is "+
			"not undone if one fails.", model.Count(p.Foreign, "change")))
	}
	if len(p.Undecided) > 0 {
		notes = append(notes, fmt.Sprintf("The commit comes before Terraform can check the preconditions and postconditions of %s, and is "+
			"not undone if one fails.", strings.Join(p.Undecided, ", ")))
	}
	if pending > 0 {
		notes = append(notes, fmt.Sprintf("The secrets of %s are not in the plan, and are set just after the commit.", model.Count(pending, "object")))
	}
	return notes
}
