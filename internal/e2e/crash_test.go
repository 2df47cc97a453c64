//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A victim is a `pontoon apply` whose requests to the broker a test can stop it at.
type victim struct {
	t      *testing.T
	cmd    *exec.Cmd
	output brokertest.Log
	temp   string // its TMPDIR
	pids   string // the file in which each Terraform leaves its process ID
}

// A moment is before or after the broker handles the nth changeset request of a kind.
type moment struct {
	dryRun bool
	nth    int32
	after  bool
}

// strike runs `pontoon apply`, holds the request of a moment, and calls act. If that returns false, the request is
// dropped. It returns what the command printed, once all that the command started has ended.
func strike(t *testing.T, b *brokertest.Broker, f *terraformtest.Folder, at moment, act func(*victim) bool) string {
	t.Helper()
	// The path of a provider's socket must be short, which that of t.TempDir is not.
	temp, err := os.MkdirTemp("", "t") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp) //nolint:errcheck // scratch
	v := &victim{t: t, temp: temp, pids: filepath.Join(f.Dir, "pid")}
	terraform, _ := terraformtest.Binary()
	var seen atomic.Int32
	reached, resume := make(chan struct{}), make(chan bool)
	url := proxy(t, b, func(w http.ResponseWriter, r *http.Request, broker http.Handler) {
		held := r.URL.RawQuery == fmt.Sprint("dry_run=", at.dryRun) && seen.Add(1) == at.nth
		hold := func(now bool) {
			if held && now {
				close(reached)
				if !<-resume {
					panic(http.ErrAbortHandler)
				}
			}
		}
		hold(!at.after)
		answer := httptest.NewRecorder()
		broker.ServeHTTP(answer, r)
		hold(at.after)
		relay(w, answer)
	})
	v.cmd = f.With("PONTOON_URL="+url, "TMPDIR="+temp, "PONTOON_TERRAFORM="+recorder(t), "REAL_TERRAFORM="+terraform).
		Cmd(terraformtest.Command(), "apply", "--auto-approve")
	v.cmd.Stdout, v.cmd.Stderr, v.cmd.SysProcAttr = &v.output, &v.output, &syscall.SysProcAttr{Setpgid: true}
	if err := v.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- v.cmd.Wait() }()
	select {
	case <-reached:
	case <-ended:
		t.Fatalf("the moment never came:\n%s", &v.output)
	}
	for _, folder := range v.folders() {
		if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the folder is not private: %v, %v", info, err)
		}
	}
	if len(v.folders()) != 1 {
		t.Errorf("the folders are %v", v.folders())
	}
	resume <- act(v)
	<-ended
	brokertest.Eventually(t, "the private folder is removed", func() bool { return len(v.folders()) == 0 })
	return v.output.String()
}

// recorder returns a Terraform that leaves its process ID in the file "pid".
func recorder(t *testing.T) string {
	path, err := filepath.Abs("testdata/recording-terraform.sh")
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func (v *victim) folders() []string {
	folders, _ := filepath.Glob(filepath.Join(v.temp, "pontoon-*"))
	return folders
}

// killTerraform kills the running Terraform with its providers, which are in its process group.
func (v *victim) killTerraform() bool {
	data, _ := os.ReadFile(v.pids)
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	if err != nil || syscall.Kill(-pid, syscall.SIGKILL) != nil {
		v.t.Errorf("no Terraform to kill: %v", err)
	}
	return false
}

// killAll is a crash of the machine.
func (v *victim) killAll() bool {
	_ = v.cmd.Process.Signal(syscall.SIGSTOP)
	v.killTerraform()
	_ = v.cmd.Process.Kill()
	return false
}

// The plan from earlier to later has every kind of step, and a secret that follows the commit.
var (
	earlier = shop + queue("orders", "") + subscription + queue("dropped", "") + queue("replaced", "")
	later   = shop + queue("orders", "max_unacked = 5") + strings.Replace(subscription, "orders/>", "new/>", 1) + queue("added", "") +
		queue("replaced", "lifecycle {\n create_before_destroy = true\n replace_triggered_by = [pontoon_queue.orders.max_unacked]\n}") + `
resource "pontoon_client_username" "app" {
  vpn                 = pontoon_vpn.shop.name
  name                = "app"
  password_wo         = "secret"
  password_wo_version = 1
}
`
)

const (
	idsEarlier = "shop shop/dropped shop/orders shop/replaced shop/queue/orders/orders/>"
	idsLater   = "shop shop/app shop/added shop/orders shop/replaced shop/queue/orders/new/>"
)

// converge checks that one more apply finishes the plan, and loses no message.
func converge(t *testing.T, b *brokertest.Broker, f *terraformtest.Folder, queues ...string) terraformtest.Output {
	t.Helper()
	for _, name := range queues {
		b.Publish("shop", "/QUEUE/"+name, "queued")
	}
	out := f.Pontoon(0, "apply", "--auto-approve")
	f.PlanEmpty()
	b.Publish("app@shop:secret", "/a", "")
	for _, name := range queues {
		if n := b.Queue("shop/" + name).Messages; n != 1 {
			t.Errorf("%s holds %d messages", name, n)
		}
	}
	for _, o := range b.Listing().Objects {
		if o.Unrecorded || len(o.PendingSecrets) > 0 || ids(b) != idsLater {
			t.Errorf("%s is not settled among %s", o.Label(), ids(b))
		}
	}
	return out
}

func TestKilledAroundTheCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		at        moment
		kill      func(*victim) bool
		committed bool
		says      string
	}{
		"at the provider's dry run": {moment{true, 2, true}, (*victim).killTerraform, false, "nothing was committed"},
		"before the commit":         {moment{false, 1, false}, (*victim).killTerraform, false, "nothing was committed"},
		"after the commit":          {moment{false, 1, true}, (*victim).killTerraform, true, "Run `pontoon apply` again"},
		"before the secret":         {moment{false, 2, false}, (*victim).killTerraform, true, "committed revision 2"},
		"after the secret":          {moment{false, 2, true}, (*victim).killTerraform, true, "committed revision 2"},
		"with the command":          {moment{false, 1, true}, (*victim).killAll, true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b, f := start(t, earlier)
			land(t, b, f, 1)
			f.Write(later)
			brokertest.Contains(t, strike(t, b, f, c.at, c.kill), c.says)
			if got := ids(b); got != map[bool]string{false: idsEarlier, true: idsLater}[c.committed] {
				t.Fatalf("the broker has %s", got)
			}
			if !c.committed {
				converge(t, b, f, "orders")
				return
			}
			out := converge(t, b, f, "orders", "added", "replaced")
			if c.at.nth == 1 {
				out.Has(t, `pontoon_queue.added adopts queue "shop/added"`)
			}
		})
	}
}

// Terraform empties a local state file before it writes it, so a kill can leave nothing.
func TestKilledWhileRewritingTheState(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(*victim) bool{"alone": (*victim).killTerraform, "with the command": (*victim).killAll} {
		t.Run(name, func(t *testing.T) {
			b, f := start(t, earlier)
			land(t, b, f, 1)
			f.Write(later)
			state := f.ReadFile("terraform.tfstate")
			out := strike(t, b, f, moment{false, 1, true}, func(v *victim) bool {
				f.WriteFile("terraform.tfstate.backup", state)
				f.WriteFile("terraform.tfstate", "")
				return kill(v)
			})
			if name == "alone" {
				brokertest.Contains(t, out, "back in place")
			} else {
				f.Pontoon(1, "apply", "--auto-approve").Has(t, "terraform.tfstate is empty", "copy terraform.tfstate.backup over it")
				f.WriteFile("terraform.tfstate", state)
			}
			converge(t, b, f, "orders", "added")
		})
	}
}

func TestAKilledFirstApplyIsAdoptedOnlyByItsOwnConfiguration(t *testing.T) {
	b, f := start(t, later)
	strike(t, b, f, moment{false, 1, true}, (*victim).killAll)
	if status := b.Post("app@shop:", "/a", "").Status; status != http.StatusUnauthorized {
		t.Errorf("a username whose password is pending answered %d", status)
	}

	// Another state's first apply must leave these objects as it finds them.
	terraformtest.New(t, b, `resource "pontoon_vpn" "theirs" { name = "theirs" }`).Pontoon(0, "apply", "--auto-approve").Has(t, "may have been another state's")
	b.Apply(brokertest.Delete(model.KindVPN, "theirs"))
	stranger := terraformtest.New(t, b, `resource "terraform_data" "mine" {}`)
	stranger.Apply()
	stranger.Write(shop)
	refuse(t, b, stranger).Has(t, "already exists")
	f.Write(strings.Replace(shop, "true", "false", 1) + strings.Replace(queue("added", ""), `"added" {`, `"moved" {`, 1))
	refuse(t, b, f).Has(t, "with 2 faults")
	f.Write(shop)
	f.Pontoon(0, "check").Has(t, `pontoon_vpn.shop adopts`, `left queue "shop/orders" behind, as pontoon_queue.orders`)

	f.Write(later)
	converge(t, b, f, "orders")
}

func TestAnotherProviderFailsAfterTheCommit(t *testing.T) {
	const failing = `
variable "status" { type = number }
resource "terraform_data" "failing" {
  depends_on = [pontoon_vpn.shop]
  provisioner "local-exec" { command = "exit ${var.status}" }
}`
	b, f := start(t, strings.Replace(later, `name = "added"`, "name = \"added\"\ndepends_on = [terraform_data.failing]", 1)+failing)
	f.With("TF_VAR_status=1").Pontoon(1, "apply", "--auto-approve").Has(t, "committed revision 1", "yet to record 1 new object")
	if o := b.Object(model.KindQueue, "shop/added"); ids(b) != idsLater || !o.Unrecorded || b.Object(model.KindVPN, "shop").Unrecorded {
		t.Errorf("the broker has %s, and %+v", ids(b), o.Object)
	}
	f = f.With("TF_VAR_status=0")
	f.Pontoon(2, "drift").Has(t, "interrupted apply", "pontoon_queue.added")
	converge(t, b, f, "added").Has(t, "pontoon_queue.added adopts")
}

func TestAnInterruptReachesTerraformOnce(t *testing.T) {
	t.Parallel()
	for name, group := range map[string]int{"sent to the command": 1, "sent to its process group": -1} {
		t.Run(name, func(t *testing.T) {
			b, f := start(t, later)
			out := strike(t, b, f, moment{false, 1, false}, func(v *victim) bool {
				_ = syscall.Kill(group*v.cmd.Process.Pid, syscall.SIGINT)
				brokertest.Eventually(t, "Terraform says so", func() bool { return strings.Contains(v.output.String(), "Interrupt received") })
				return true
			})
			if brokertest.Contains(t, out, "pontoon_vpn.shop: Creation complete", "committed revision 1"); strings.Contains(out, "Two interrupts") {
				t.Errorf("Terraform was made to quit:\n%s", out)
			}
			converge(t, b, f, "orders")
		})
	}
}

func TestAnInterruptBeforeTerraformAppliesChangesNothing(t *testing.T) {
	b, f := start(t, shop)
	out := strike(t, b, f, moment{true, 1, false}, func(v *victim) bool {
		_ = v.cmd.Process.Signal(syscall.SIGINT)
		brokertest.Eventually(t, "the command says so", func() bool { return strings.Contains(v.output.String(), "Error:") })
		return false
	})
	if brokertest.Contains(t, out, "Error: interrupted"); ids(b) != "" {
		t.Errorf("the broker has %s", ids(b))
	}
}
