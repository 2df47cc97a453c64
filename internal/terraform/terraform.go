// Package terraform runs Terraform, or OpenTofu, in the current folder on behalf of the command: it plans, reads plans
// and state, finds the brokers that the configuration names, and applies.
package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// ErrInterrupted is the error of work that a signal ended.
var ErrInterrupted = errors.New("interrupted")

// A Runner runs one Terraform process at a time, inside a transaction's folder. From Open to Close it owns the
// process's interrupts: one that comes while Terraform runs is Terraform's to handle, and any other ends the context.
type Runner struct {
	Folder transaction.Folder

	binary string
	args   arguments
	// interactive tells that Terraform shares the terminal, and so gets Ctrl-C from there.
	interactive bool
	colour      bool
	signals     chan os.Signal
	watcher     sync.WaitGroup

	mu          sync.Mutex
	running     *os.Process
	interrupted bool
}

// Open prepares to run Terraform with the user's arguments.
func Open(ctx context.Context, folder transaction.Folder, args []string) (*Runner, context.Context, error) {
	r := &Runner{
		Folder: folder, signals: make(chan os.Signal, 2),
		interactive: term.IsTerminal(int(os.Stdin.Fd())),
		colour:      term.IsTerminal(int(os.Stdout.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("NO_COLOR") == "",
	}
	var err error
	if r.args, err = parseArguments(args); err != nil {
		return nil, nil, err
	}
	if r.binary, err = FindBinary(); err != nil {
		return nil, nil, err
	}
	if err := folder.Offer(nil); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	signal.Notify(r.signals, os.Interrupt, syscall.SIGTERM)
	r.watcher.Go(func() {
		defer cancel(nil)
		for received := range r.signals {
			if !r.pass(received) {
				cancel(ErrInterrupted)
			}
		}
	})
	return r, ctx, nil
}

// Close gives the interrupts back.
func (r *Runner) Close() {
	signal.Stop(r.signals)
	close(r.signals)
	r.watcher.Wait()
}

// FindBinary returns the program that PONTOON_TERRAFORM names, or else terraform or tofu from PATH.
func FindBinary() (string, error) {
	if name := os.Getenv("PONTOON_TERRAFORM"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("PONTOON_TERRAFORM: %w", err)
		}
		return path, nil
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH: install one, or name it in PONTOON_TERRAFORM")
}

// pass makes sure that a running Terraform gets a signal exactly once, since a second one makes it quit without saving.
func (r *Runner) pass(received os.Signal) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interrupted = true
	if r.running != nil && (!r.interactive || received != os.Interrupt) {
		_ = r.running.Signal(received) // fails only if it has just ended
	}
	return r.running != nil
}

// Interrupted reports whether a signal has come.
func (r *Runner) Interrupted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.interrupted
}

// run runs Terraform to its end. It is never killed from here: only it can stop without losing state.
func (r *Runner) run(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
	cmd := exec.Command(r.binary, args...)
	cmd.Env = append(os.Environ(), transaction.Variable+"="+string(r.Folder))
	if args[0] != "plan" && args[0] != "apply" {
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS=") // it usually holds options that only those two take
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if r.interactive {
		cmd.Stdin = os.Stdin
	} else {
		cmd.SysProcAttr = ownGroup()
	}
	r.mu.Lock()
	err := context.Cause(ctx)
	if err == nil {
		err = cmd.Start()
		r.running = cmd.Process
	}
	r.mu.Unlock()
	if err != nil {
		return err
	}
	err = cmd.Wait()
	r.mu.Lock()
	r.running = nil
	r.mu.Unlock()
	if err != nil {
		return fmt.Errorf("%s %s failed (%w)", filepath.Base(r.binary), args[0], err)
	}
	return nil
}

// output runs Terraform for what it prints, and puts its complaints in the error.
func (r *Runner) output(ctx context.Context, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	if err := r.run(ctx, &stdout, &stderr, args...); err != nil {
		return nil, fmt.Errorf("%w\n\n%s", err, cmp.Or(strings.TrimSpace(stderr.String()), "It said nothing."))
	}
	return stdout.Bytes(), nil
}

// earlyVariables returns the variables for a command that only reads a plan or the state. OpenTofu may need them to
// find or decrypt those, and Terraform refuses them.
func (r *Runner) earlyVariables() []string {
	if !strings.Contains(filepath.Base(r.binary), "tofu") {
		return nil
	}
	return r.args.only(variableOptions...)
}

// presentation returns the arguments that fit Terraform's output to where it goes.
func (r *Runner) presentation() []string {
	var args []string
	if !r.colour {
		args = append(args, "-no-color")
	}
	if !r.interactive {
		args = append(args, "-input=false")
	}
	return args
}
