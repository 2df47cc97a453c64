package transaction

import (
	"context"
	"fmt"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// A Share is one broker's part of a plan.
type Share struct {
	Changeset model.Changeset
	// IdempotencyKey lets each provider block for the broker commit the changeset, and the command ask whether one has.
	IdempotencyKey string
	// Gone has the uids of objects that the plan deletes and the broker no longer has.
	Gone []string
}

// DryRun asks the broker about the share. It returns the receipt if the share has been committed, and nil if it has
// not and would be accepted. The error of one that would not is a *[Refusal].
func (s *Share) DryRun(ctx context.Context, c *client.Client) (*model.Receipt, error) {
	if len(s.Changeset.Changes) == 0 {
		return nil, nil
	}
	receipt, err := s.send(ctx, c, true)
	if err != nil || receipt.DryRun {
		return nil, err
	}
	return receipt, nil
}

func (s *Share) send(ctx context.Context, c *client.Client, dryRun bool) (*model.Receipt, error) {
	receipt, err := c.Send(ctx, s.Changeset, client.Options{DryRun: dryRun, IdempotencyKey: s.IdempotencyKey})
	if faults := client.Faults(err); len(faults) > 0 {
		return nil, &Refusal{Faults: faults, Changes: s.Changeset.Changes}
	}
	return receipt, err
}

// A Refusal is the error of a plan that cannot land. It lists each fault by its Terraform address.
type Refusal struct {
	Faults model.Faults
	// Changes are those of the refused changeset, if there was one.
	Changes []model.Change
}

// Advice says what to do about one of the faults.
func (r *Refusal) Advice(f model.Fault) string {
	if f.Code == model.CodeHoldsMessages && f.Change != nil {
		if advice := MovedAdvice(r.Changes, *f.Change); advice != "" {
			return advice
		}
	}
	_, advice := tfplan.Explain(f, true)
	return advice
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("its share of the plan has %s, and none of it was committed.%s", model.Count(len(r.Faults), "fault"), r.List())
}

// List returns each fault with its advice, after an empty line.
func (r *Refusal) List() string {
	var text strings.Builder
	for i, f := range r.Faults {
		text.WriteString("\n\n  ")
		if f.Address != "" {
			text.WriteString(f.Address + ": ")
		}
		text.WriteString(f.Error() + ".")
		// Faults in a row that have the same advice share it.
		if advice := r.Advice(f); advice != "" && (i+1 == len(r.Faults) || advice != r.Advice(r.Faults[i+1])) {
			text.WriteString("\n" + tfplan.Indent(advice, "    "))
		}
	}
	return text.String()
}

// MovedAdvice suggests a moved block if the object of a delete is created again at another address.
func MovedAdvice(changes []model.Change, index int) string {
	deleted := changes[index]
	for _, c := range changes {
		if c.Op == model.Create && c.Kind == deleted.Kind && c.ID == deleted.ID && c.Address != deleted.Address {
			block := tfplan.MovedBlock(deleted.Address, c.Address)
			return "Only its address changes. To keep it and its messages, add a moved block:\n\n" + tfplan.Indent(block, "  ")
		}
	}
	return ""
}
