package terraform

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// State returns the current state.
func (r *Runner) State(ctx context.Context) (*tfplan.State, error) {
	state, err := r.pull(ctx)
	if err == nil && state.Lineage == "" {
		err = checkNotTruncated()
	}
	return state, err
}

func (r *Runner) pull(ctx context.Context) (*tfplan.State, error) {
	data, err := r.output(ctx, append([]string{"state", "pull"}, r.earlyVariables()...)...)
	if err != nil {
		return nil, err
	}
	return tfplan.ReadState(data)
}

// StateAfter returns the state that applying a proposal has left. Terraform empties a local state file before it
// writes it, so a kill can leave nothing at all. The state from before is then put back.
func (r *Runner) StateAfter(ctx context.Context, p *Proposal) (state *tfplan.State, restored bool, err error) {
	if state, err = r.pull(ctx); err != nil || state.Lineage != "" || p.state.Lineage == "" {
		return state, false, err
	}
	file := r.Folder.Path("earlier.tfstate")
	if err = os.WriteFile(file, p.state.JSON, 0o600); err == nil {
		_, err = r.output(ctx, slices.Concat([]string{"state", "push"}, r.earlyVariables(), []string{file})...)
	}
	if err != nil {
		return nil, false, fmt.Errorf("the state is empty, and putting back the one from before failed: %w", err)
	}
	return p.state, true, nil
}

// checkNotTruncated keeps a local state that a kill has emptied from being taken for a new one.
func checkNotTruncated() error {
	file := readBackend().localFile()
	_, backupErr := os.Stat(file + ".backup")
	if info, err := os.Stat(file); err == nil && backupErr == nil && info.Size() == 0 {
		return fmt.Errorf("%s is empty, as it is when Terraform is killed while writing it: copy %[1]s.backup over it or, to start afresh, delete both", file)
	}
	return nil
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
	return err == nil && (now.Serial != then.Serial || then.Lineage != "" && now.Lineage != "" && now.Lineage != then.Lineage)
}
