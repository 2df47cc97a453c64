// Package terraformtest runs the real Terraform, or OpenTofu, with binaries built from this tree.
package terraformtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
)

const module = "github.com/pontoonmq/terraform-provider-pontoon"

// Requirements is the block that every module needs.
const Requirements = `terraform {
  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}
`

var built string // the folder that Main builds into

// Binary returns the absolute path of the Terraform to test with, which is the one that the command would run.
func Binary() (string, error) {
	path, err := terraform.FindBinary()
	if err != nil {
		return "", fmt.Errorf("%w; `make test` fetches one", err)
	}
	return filepath.Abs(path)
}

// Command returns the path of the built command.
func Command() string { return filepath.Join(built, "pontoon") }

// Main builds the provider and the command, and runs a package's tests.
func Main(m *testing.M) {
	var err error
	if built, err = os.MkdirTemp("", "pontoon-test-"); err == nil {
		err = build()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(built)
	os.Exit(code)
}

func build() error {
	if _, err := Binary(); err != nil {
		return err
	}
	mirror := filepath.Join(built, "mirror")
	provider := filepath.Join(mirror, "terraform.local/pontoon/pontoon/0.0.1", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-pontoon")
	for output, pkg := range map[string]string{provider: module, Command(): module + "/broker/cmd/pontoon"} {
		if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", output, pkg).CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", pkg, err, out)
		}
	}
	config := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror)
	return os.WriteFile(filepath.Join(built, "terraformrc"), []byte(config), 0o600)
}

// A Folder is a Terraform root module with local state.
type Folder struct {
	Dir string
	// Env is added to the environment of each command, after the broker's URL and token.
	Env []string

	t      testing.TB
	broker *brokertest.Broker
}

// Empty returns a folder with nothing in it. The broker may be nil.
func Empty(t testing.TB, b *brokertest.Broker) *Folder {
	return &Folder{Dir: t.TempDir(), t: t, broker: b}
}

// New returns an initialised folder with config as its main.tf.
func New(t testing.TB, b *brokertest.Broker, config string) *Folder {
	t.Helper()
	f := Empty(t, b)
	f.WriteFile("versions.tf", Requirements)
	f.Run(0, "init")
	f.Write(config)
	return f
}

// Copy returns an initialised copy of a folder, which is given by its path relative to root.
func Copy(t testing.TB, b *brokertest.Broker, root, folder string) *Folder {
	t.Helper()
	dir := t.TempDir()
	// What someone's own run has left in the original must not come along.
	err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".terraform":
			return filepath.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, name), 0o700)
		case strings.HasPrefix(entry.Name(), ".terraform") || strings.Contains(entry.Name(), ".tfstate"):
			return nil
		}
		data, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	})
	if err != nil {
		t.Fatal(err)
	}
	f := &Folder{Dir: filepath.Join(dir, folder), t: t, broker: b}
	f.Run(0, "init")
	return f
}

// Write replaces main.tf.
func (f *Folder) Write(config string) { f.WriteFile("main.tf", config) }

// WriteFile writes a file in the folder.
func (f *Folder) WriteFile(name, text string) {
	f.t.Helper()
	path := filepath.Join(f.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		f.t.Fatal(err)
	}
}

// ReadFile returns a file in the folder.
func (f *Folder) ReadFile(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.Dir, name))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(data)
}

// Cmd returns a program set up to run in the folder, with none of the user's own Terraform or Pontoon settings.
func (f *Folder) Cmd(program string, args ...string) *exec.Cmd {
	binary, _ := Binary()
	cmd := exec.CommandContext(f.t.Context(), program, args...)
	cmd.Dir = f.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TF_") || strings.HasPrefix(v, "PONTOON_") })
	cmd.Env = append(cmd.Env, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_IN_AUTOMATION=1", "PONTOON_TERRAFORM="+binary,
		"TF_CLI_CONFIG_FILE="+filepath.Join(built, "terraformrc"),
		// Terraform is short-lived, and spends much of that time collecting garbage.
		"GOGC=400",
		// Without a broker, the provider must still never try the default address.
		"PONTOON_URL=none")
	for _, command := range []string{"init", "validate", "plan", "apply", "destroy", "import", "test", "query"} {
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS_"+command+"=-no-color")
	}
	if f.broker != nil {
		cmd.Env = append(cmd.Env, "PONTOON_URL="+f.broker.AdminURL(), "PONTOON_TOKEN="+f.broker.AdminToken())
	}
	cmd.Env = append(cmd.Env, f.Env...)
	return cmd
}

// Output is what a program printed.
type Output struct{ Stdout, Stderr string }

func (o Output) String() string { return o.Stdout + o.Stderr }

// Has fails the test unless the output has each of the parts.
func (o Output) Has(t testing.TB, parts ...string) {
	t.Helper()
	brokertest.Contains(t, o.String(), parts...)
}

// Expect runs a command, which must exit with the code.
func (f *Folder) Expect(code int, cmd *exec.Cmd) Output {
	f.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	output := Output{stdout.String(), stderr.String()}
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		f.t.Fatalf("%v: %v, want exit status %d\n%s", cmd.Args, err, code, output)
	}
	return output
}

// Run runs Terraform, which must exit with the code.
func (f *Folder) Run(code int, args ...string) Output {
	f.t.Helper()
	binary, _ := Binary()
	return f.Expect(code, f.Cmd(binary, args...))
}

// Pontoon runs the command, which must exit with the code.
func (f *Folder) Pontoon(code int, args ...string) Output {
	f.t.Helper()
	return f.Expect(code, f.Cmd(Command(), args...))
}

// Apply runs a plain apply, which must succeed.
func (f *Folder) Apply(args ...string) Output {
	f.t.Helper()
	return f.Run(0, append([]string{"apply", "-auto-approve"}, args...)...)
}

// PlanEmpty fails the test if a plan has changes.
func (f *Folder) PlanEmpty(args ...string) {
	f.t.Helper()
	f.Run(0, append([]string{"plan", "-detailed-exitcode"}, args...)...)
}

// With returns the folder with more variables in its environment.
func (f *Folder) With(env ...string) *Folder {
	other := *f
	other.Env = slices.Concat(f.Env, env)
	return &other
}
