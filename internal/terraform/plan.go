package terraform

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

var errRemote = errors.New("this backend runs Terraform remotely, where a plan cannot be made one transaction. " +
	"Set the workspace's execution mode to local, or use a backend that only stores state")

// A Proposal is a saved plan, with each broker's share of it.
type Proposal struct {
	*tfplan.Plan
	Parts []*transaction.Part
	// Stale tells that the state has changed since the plan was made, so that Terraform will refuse it.
	Stale bool
	// Empty tells that Terraform made the plan just now and found nothing to do.
	Empty bool

	file string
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
	p.Stale = isStale(p.file, state)

	var ids []string
	for _, step := range p.Steps {
		if !slices.Contains(ids, step.BrokerID()) {
			ids = append(ids, step.BrokerID())
		}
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

func (r *Runner) plan(ctx context.Context, file string, show io.Writer) (empty bool, err error) {
	args := slices.Concat([]string{"plan", "-detailed-exitcode", "-out=" + file}, r.presentation(), r.args.only())
	err = r.run(ctx, &planView{to: show}, os.Stderr, args...)
	exit, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return true, nil
	case exit != nil && exit.ExitCode() == 2:
		return false, nil
	case backendMayBeRemote():
		return false, fmt.Errorf("%w. If the workspace is not set to local execution, the cause is that %w", err, errRemote)
	}
	return false, err
}

// A planView passes on Terraform's plan up to its closing advice, which is to run plain `terraform apply` on a file
// that is about to be deleted.
type planView struct {
	to     io.Writer
	closed bool
}

func (v *planView) Write(text []byte) (int, error) {
	if v.closed {
		return len(text), nil
	}
	shown := text
	if saved := bytes.Index(text, []byte("Saved the plan to:")); saved >= 0 {
		shown, v.closed = text[:saved], true
	}
	_, err := v.to.Write(shown)
	return len(text), err
}

func backendMayBeRemote() bool {
	var initialised struct{ Backend struct{ Type string } }
	data, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "terraform.tfstate"))
	return json.Unmarshal(data, &initialised) == nil && (initialised.Backend.Type == "remote" || initialised.Backend.Type == "cloud")
}

// takePlan copies the user's plan, so that what is applied is what was read, whatever happens to their file.
func (r *Runner) takePlan(from, to string) error {
	for _, o := range r.args {
		if !slices.Contains(applyOptions, o.name) {
			return fmt.Errorf("-%s cannot change a saved plan: give it to `terraform plan`", o.name)
		}
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// readPlan has Terraform turn a plan into JSON, which stays in memory. JSON is never taken from the user, since one
// that did not match the plan would commit changes that nobody reviewed.
func (r *Runner) readPlan(ctx context.Context, file string) (*tfplan.Plan, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var document struct {
		Bookmark int    `json:"remote_plan_format"`
		Format   string `json:"format_version"`
	}
	switch _ = json.Unmarshal(data, &document); {
	case document.Bookmark != 0:
		return nil, errRemote
	case document.Format != "":
		return nil, errors.New("the file is a plan's JSON: name the saved plan itself, from `terraform plan -out=FILE`")
	}
	if data, err = r.output(ctx, "show", "-json", "-no-color", file); err != nil {
		return nil, err
	}
	return tfplan.ReadPlan(data)
}

// isStale compares the state with the one in a plan. That only makes for a better error: Terraform has the last word.
func isStale(file string, now *tfplan.State) bool {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return false // encrypted
	}
	defer func() { _ = archive.Close() }()
	data, _ := fs.ReadFile(archive, "tfstate")
	then, err := tfplan.ReadState(data)
	return err == nil && now.Serial != then.Serial
}

// State returns the current state.
func (r *Runner) State(ctx context.Context) (*tfplan.State, error) {
	data, err := r.output(ctx, "state", "pull")
	if err != nil {
		return nil, err
	}
	return tfplan.ReadState(data)
}

// Apply has Terraform apply a proposal, and so has the providers commit its shares.
func (r *Runner) Apply(ctx context.Context, p *Proposal) error {
	shares := map[string]transaction.Share{}
	for _, part := range p.Parts {
		shares[part.Listing.BrokerID] = part.Share
	}
	if err := r.Folder.Offer(shares); err != nil {
		return err
	}
	return r.run(ctx, os.Stdout, os.Stderr, slices.Concat([]string{"apply"}, r.presentation(), r.args.only(applyOptions...), []string{p.file})...)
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
	if pending > 0 {
		notes = append(notes, fmt.Sprintf("The secrets of %s are not in the plan, and are set just after the commit.", model.Count(pending, "object")))
	}
	return notes
}
