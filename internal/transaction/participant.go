package transaction

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Participant is one provider block's side of a transaction. Apply is safe for concurrent use.
type Participant struct {
	folder  Folder
	shares  map[string]Share
	failure error // why Begin was not possible

	client  *client.Client
	share   Share
	planned map[plannedChange]*model.Change

	once     sync.Once
	receipt  *model.Receipt
	outcomes map[model.Key]model.Outcome
}

type plannedChange struct {
	key     model.Key
	removal bool
}

func planned(c model.Change) plannedChange {
	return plannedChange{model.Key{Kind: c.Kind, ID: c.ID}, c.Op == model.Delete}
}

// Join returns the participant in the transaction that the environment names, or nil if it names none.
func Join() (*Participant, error) {
	folder := Folder(os.Getenv(Variable))
	if folder == "" {
		return nil, nil
	}
	var m manifest
	if err := folder.read(manifestFile, &m); err != nil {
		return nil, fmt.Errorf("%s is set, but the command that set it has ended: %w", Variable, err)
	}
	if m.Protocol != protocol {
		return nil, fmt.Errorf("the command speaks protocol %d and the provider %d: install the same release of both", m.Protocol, protocol)
	}
	return &Participant{folder: folder, shares: m.Shares}, nil
}

// Unreachable tells the command why the provider has no broker.
func (p *Participant) Unreachable(reason error) error {
	p.failure = reason
	return p.folder.leave(Contact{Failure: reason.Error()})
}

// Begin tells the command how to reach the broker, and dry-runs its share. Called from the provider's configuration,
// that makes a refusal one error, before Terraform touches any of the broker's resources.
func (p *Participant) Begin(ctx context.Context, c *client.Client, brokerID string) error {
	if err := p.folder.leave(Contact{BrokerID: brokerID, Settings: c.Settings()}); err != nil {
		return err
	}
	p.client, p.share = c, p.shares[brokerID]
	p.planned = make(map[plannedChange]*model.Change, len(p.share.Changeset.Changes))
	for i, change := range p.share.Changeset.Changes {
		p.planned[planned(change)] = &p.share.Changeset.Changes[i]
	}
	_, err := p.share.DryRun(ctx, c)
	return err
}

var errAbandoned = errors.New("the plan's changeset failed, as reported for another resource")

// Apply answers Terraform's call for one change with a receipt that has only its outcome. The first call commits the
// whole share.
func (p *Participant) Apply(ctx context.Context, change model.Change) (*model.Receipt, error) {
	if p.failure != nil {
		return nil, p.failure
	}
	if change.Op == model.Delete && slices.Contains(p.share.Gone, change.If.UID) {
		return &model.Receipt{}, nil
	}
	which := planned(change)
	plan := p.planned[which]
	if plan == nil {
		return nil, fmt.Errorf("this change to %s is not in the changeset that `pontoon apply` checked for this broker", which.key.Label())
	}
	err := errAbandoned
	p.once.Do(func() { err = p.commit(ctx) })
	if p.receipt == nil {
		return nil, err
	}
	outcome := p.outcomes[which.key]
	if len(plan.PendingSecrets) > 0 {
		return p.sendSecrets(ctx, change, outcome)
	}
	return &model.Receipt{BrokerID: p.receipt.BrokerID, Stamp: p.receipt.Stamp, Changes: []model.Outcome{outcome}}, nil
}

// commit goes on even if the user interrupts Terraform, which then records what it can of a known outcome.
func (p *Participant) commit(ctx context.Context) (err error) {
	if p.receipt, err = p.share.send(context.WithoutCancel(ctx), p.client, false); err != nil {
		return err
	}
	p.outcomes = make(map[model.Key]model.Outcome, len(p.receipt.Changes))
	for _, outcome := range p.receipt.Changes {
		p.outcomes[outcome.Key] = outcome
	}
	return nil
}

// sendSecrets repeats a change, now with the secrets that the plan did not have, as an update of what was committed.
func (p *Participant) sendSecrets(ctx context.Context, change model.Change, committed model.Outcome) (*model.Receipt, error) {
	ctx = context.WithoutCancel(ctx)
	now, err := p.client.Object(ctx, committed.Key)
	if err != nil {
		return nil, err
	}
	if now == nil || now.Updated.Revision != p.receipt.Revision {
		return nil, fmt.Errorf("%s was changed between the commit and the arrival of its secrets: run `pontoon apply` again", committed.Label())
	}
	change.Op, change.Address = model.Update, committed.Address
	change.If = &model.Precondition{UID: now.UID, Spec: model.EncodeSpec(now.Spec, nil), SecretChanges: &now.SecretChanges}
	return p.client.Commit(ctx, model.Changeset{Changes: []model.Change{change}, BrokerID: p.receipt.BrokerID, Source: p.share.Changeset.Source})
}
