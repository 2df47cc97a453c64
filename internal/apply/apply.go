// Package apply is `pontoon apply`: it has Terraform apply a plan so that each broker commits its share whole.
package apply

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// Options say what to apply.
type Options struct {
	// PlanFile is a saved plan, which is applied without asking. Without one, a plan is made and shown.
	PlanFile      string
	AutoApprove   bool
	AllowDataLoss bool
	In            io.Reader
	Out           io.Writer
}

// A Result lists the brokers that are known to have committed their share of a plan.
type Result struct {
	Commits []Commit `json:"commits"`
}

// A Commit is the receipt of one broker.
type Commit struct {
	BrokerName string `json:"broker_name"`
	*model.Receipt
}

// Run applies a plan, and reports the revision that each broker committed. Once Terraform has begun to apply, there is a
// result even beside an error.
func Run(ctx context.Context, r *terraform.Runner, o Options) (*Result, error) {
	p, err := r.Propose(ctx, o.PlanFile, o.Out, o.AllowDataLoss)
	if err != nil {
		return nil, err
	}
	if p.Stale {
		return nil, terraform.ErrStale
	}
	if err := dryRun(ctx, p); err != nil {
		return nil, err
	}
	for _, note := range p.Notes() {
		fmt.Fprintf(o.Out, "Note: %s\n", note)
	}
	if o.PlanFile == "" && !o.AutoApprove && !p.Empty {
		if err := ask(ctx, o); err != nil {
			return nil, err
		}
		// While the user read, one broker may have come to refuse what another would go on to commit.
		if err := dryRun(ctx, p); err != nil {
			return nil, err
		}
	}
	applyErr := r.Apply(ctx, p, o.Out)
	result := &Result{Commits: []Commit{}}
	return result, errors.Join(applyErr, result.conclude(ctx, r, p, applyErr == nil, o.Out))
}

func dryRun(ctx context.Context, p *terraform.Proposal) error {
	refusals, err := p.DryRun(ctx)
	if err != nil || len(refusals) == 0 {
		return err
	}
	var text strings.Builder
	var faults int
	for _, refusal := range refusals {
		faults += len(refusal.Faults)
		text.WriteString(refusal.List())
	}
	return fmt.Errorf("the plan is refused, with %s. Nothing was changed.%s", model.Count(faults, "fault"), &text)
}

func ask(ctx context.Context, o Options) error {
	fmt.Fprint(o.Out, "\nDo you want to perform these actions? Only 'yes' will be accepted.\n\n  Enter a value: ")
	answer := make(chan string, 1)
	// A read from a terminal cannot be cancelled. If the user interrupts instead, this ends with the process.
	go func() {
		line, _ := bufio.NewReader(o.In).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	defer fmt.Fprintln(o.Out)
	select {
	case line := <-answer:
		if line == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("the apply is cancelled, and nothing was changed; --auto-approve skips the question")
}

// conclude finds out what each broker committed, however Terraform ended, and tells it what the state has recorded.
func (result *Result) conclude(ctx context.Context, r *terraform.Runner, p *terraform.Proposal, applied bool, out io.Writer) error {
	if len(p.Parts) == 0 {
		return nil
	}
	state, restored, stateErr := r.StateAfter(ctx, p)
	errs := []error{stateErr}
	fmt.Fprintln(out)
	if restored {
		fmt.Fprintln(out, "Terraform was cut off while it rewrote the state, and left it empty. The state from before the apply is back in place.")
	}
	for _, part := range p.Parts {
		receipt, err := part.DryRun(ctx, part.Client)
		if _, refused := errors.AsType[*transaction.Refusal](err); err != nil && !refused {
			errs = append(errs, fmt.Errorf("whether %s committed is not known; `pontoon apply` again will converge: %w", part.Label(), err))
			continue
		}
		var unrecorded int
		if stateErr == nil {
			unrecorded, err = part.Record(ctx, state, receipt)
			errs = append(errs, wrapRecord(part, err))
		}
		switch changes := len(part.Changeset.Changes); {
		case changes == 0:
			fmt.Fprintf(out, "Broker %s: no changes, at revision %d.\n", part.Label(), part.Listing.Revision)
		case receipt == nil:
			fmt.Fprintf(out, "Broker %s: nothing was committed.\n", part.Label())
			if applied {
				errs = append(errs, fmt.Errorf("the provider did not apply the plan to %s as one changeset: is it older than the command?", part.Label()))
			}
		default:
			result.Commits = append(result.Commits, Commit{part.Listing.BrokerName, receipt})
			fmt.Fprintf(out, "Broker %s: committed revision %d, with %s.\n", part.Label(), receipt.Revision, model.Count(len(receipt.Changes), "change"))
			if unrecorded > 0 {
				fmt.Fprintf(out, "The state has yet to record %s.\n", model.Count(unrecorded, "new object"))
			}
			if !applied {
				fmt.Fprintln(out, "Run `pontoon apply` again to finish, once the cause of the failure is gone.")
			}
		}
	}
	return errors.Join(errs...)
}

func wrapRecord(part *transaction.Part, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("tell %s what the state holds; the next `pontoon apply` will: %w", part.Label(), err)
}
