package terraform

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

var errRemote = errors.New("this backend runs Terraform remotely, where a plan cannot be made one transaction. " +
	"Set the workspace's execution mode to local, or use a backend that only stores state")

func (r *Runner) plan(ctx context.Context, file string, show io.Writer) (empty bool, err error) {
	args := slices.Concat([]string{"plan", "-detailed-exitcode", "-out=" + file}, r.presentation(), r.args.only())
	if show == io.Discard {
		args = append(args, "-input=false") // nobody would see the question
	}
	err = r.run(ctx, &planView{to: show}, os.Stderr, args...)
	exit, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return true, nil
	case exit != nil && exit.ExitCode() == 2:
		return false, nil
	case slices.Contains([]string{"remote", "cloud"}, readBackend().Type):
		return false, fmt.Errorf("%w. If the workspace is not set to local execution, the cause is that %w", err, errRemote)
	}
	return false, err
}

// A planView passes on Terraform's plan up to its closing advice, which is to run plain `terraform apply` on a file
// that is about to be deleted.
type planView struct {
	to              io.Writer
	midLine, closed bool
}

func (v *planView) Write(text []byte) (int, error) {
	if v.closed {
		return len(text), nil
	}
	var shown []byte
	for line := range bytes.Lines(text) {
		if v.closed = !v.midLine && bytes.HasPrefix(line, []byte("Saved the plan to:")); v.closed {
			break
		}
		shown, v.midLine = append(shown, line...), !bytes.HasSuffix(line, []byte("\n"))
	}
	_, err := v.to.Write(shown)
	return len(text), err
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
	if data, err = r.output(ctx, slices.Concat([]string{"show", "-json", "-no-color"}, r.earlyVariables(), []string{file})...); err != nil {
		return nil, err
	}
	return tfplan.ReadPlan(data)
}
