package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// land runs `pontoon apply`, which must make this many changesets and leave every object recorded.
func land(t *testing.T, b *brokertest.Broker, f *terraformtest.Folder, changesets uint64, args ...string) terraformtest.Output {
	t.Helper()
	before := b.Listing().Revision
	out := f.Pontoon(0, append([]string{"apply", "--auto-approve"}, args...)...)
	after := b.Listing()
	if after.Revision != before+changesets {
		t.Fatalf("%d changesets, want %d:\n%s", after.Revision-before, changesets, out)
	}
	if changesets > 0 {
		out.Has(t, fmt.Sprintf("committed revision %d,", before+1))
	}
	for _, o := range after.Objects {
		if o.Unrecorded {
			t.Errorf("%s is not recorded", o.Label())
		}
	}
	return out
}

// refuse runs `pontoon apply`, which must fail with one error and change neither the broker nor the state.
func refuse(t *testing.T, b *brokertest.Broker, f *terraformtest.Folder, args ...string) terraformtest.Output {
	t.Helper()
	listing, state := b.Listing(), f.Run(0, "state", "pull").Stdout
	out := f.Pontoon(1, append([]string{"apply", "--auto-approve"}, args...)...)
	if strings.Count(out.Stderr, "Error:") != 1 || !reflect.DeepEqual(b.Listing(), listing) || f.Run(0, "state", "pull").Stdout != state {
		t.Fatalf("there was not one error, or something changed:\n%s", out)
	}
	return out
}

func ids(b *brokertest.Broker) string {
	var all []string
	for _, o := range b.Listing().Objects {
		all = append(all, o.ID)
	}
	return strings.Join(all, " ")
}

func TestAWholePlanIsOneChangeset(t *testing.T) {
	b, f := start(t, full)
	f = f.With(everythingVariables(t, "http://example.invalid")...)
	land(t, b, f, 1).Has(t, "Plan: 12 to add", "pontoon_vpn.shop: Creation complete", "with 12 changes")
	f.PlanEmpty()
	land(t, b, f, 0).Has(t, "no changes")
	f.Write(plain)
	land(t, b, f, 1).Has(t, "with 7 changes")
	f.PlanEmpty()
	if land(t, b, f, 1, "--", "-destroy"); ids(b) != "" {
		t.Errorf("destroy left %s", ids(b))
	}
}

func TestApplyGivesAScriptItsReceipts(t *testing.T) {
	_, f := start(t, shop)
	for _, want := range []string{"[{test 1}]", "[]"} {
		var result struct {
			Commits []struct {
				Name     string `json:"broker_name"`
				Revision int
			}
		}
		out := f.Pontoon(0, "apply", "--auto-approve", "--format", "json")
		if readJSON(t, out.Stdout, &result); fmt.Sprint(result.Commits) != want || !strings.Contains(out.Stderr, "Apply complete") {
			t.Errorf("want the commits %s from:\n%s", want, out)
		}
	}
}

func TestApplyAsks(t *testing.T) {
	b, f := start(t, shop+`output "early" { value = "Saved the plan to: x" }`+"\n"+`output "late" { value = "still shown" }`)
	f = f.With("TF_CLI_ARGS=-input=false")
	for _, answer := range []string{"", "y\n"} {
		cmd := f.Cmd(terraformtest.Command(), "apply")
		cmd.Stdin = strings.NewReader(answer)
		if f.Expect(1, cmd).Has(t, "will be created", "still shown", "cancelled"); ids(b) != "" {
			t.Fatalf("the answer %q applied the plan", answer)
		}
	}
	cmd := f.Cmd(terraformtest.Command(), "apply")
	cmd.Stdin = strings.NewReader("yes\r\n")
	if out := f.Expect(0, cmd); ids(b) != "shop" || strings.Contains(out.String(), "\nSaved the plan") {
		t.Errorf("the broker has %q after:\n%s", ids(b), out)
	}
}

func TestReplacingInATransaction(t *testing.T) {
	const early = "lifecycle { create_before_destroy = true }"
	b, f := start(t, shop+queue("orders", "")+subscription)
	land(t, b, f, 1)
	subscriptionUID := b.Object(model.KindSubscription, "shop/queue/orders/orders/>").UID
	replaced := func(args ...string) {
		t.Helper()
		uid := b.Object(model.KindQueue, "shop/orders").UID
		land(t, b, f, 1, args...)
		if b.Object(model.KindQueue, "shop/orders").UID == uid || b.Object(model.KindSubscription, "shop/queue/orders/orders/>").UID != subscriptionUID {
			t.Fatal("the queue was not replaced, or its subscription was")
		}
		f.PlanEmpty()
	}
	replaced("--", "-replace=pontoon_queue.orders", "-replace", "pontoon_vpn.shop")
	f.Run(0, "taint", "pontoon_queue.orders")
	replaced()
	f.Write(shop + queue("orders", early) + subscription)
	b.Publish("shop", "/orders/1", "1")
	refuse(t, b, f, "--", "-replace=pontoon_queue.orders").Has(t, "holds 1 message", "--allow-data-loss")
	replaced("--allow-data-loss", "--", "-replace=pontoon_queue.orders")

	f.Write(strings.ReplaceAll(shop+queue("orders", early)+subscription, `name = "orders"`, `name = "renamed"`))
	if out := land(t, b, f, 1); ids(b) != "shop shop/renamed shop/queue/renamed/orders/>" || strings.Contains(out.String(), "gap") {
		t.Errorf("the broker has %s after:\n%s", ids(b), out)
	}
}

func TestMovedImportedAndRemoved(t *testing.T) {
	b, f := start(t, shop+queue("old", "")+queue("forgotten", ""))
	land(t, b, f, 1)
	b.Publish("shop", "/QUEUE/old", "1")
	b.Apply(brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "plain"}`), brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "edited"}`))
	config := shop + strings.Replace(queue("old", ""), `"old" {`, `"new" {`, 1) + queue("plain", "") + queue("edited", "max_unacked = 1") + `
removed {
  from = pontoon_queue.forgotten
  lifecycle { destroy = false }
}
import {
  to = pontoon_queue.plain
  id = "shop/plain"
}
import {
  to = pontoon_queue.edited
  id = "shop/edited"
}
`
	const moved = "moved {\n  from = pontoon_queue.old\n  to   = pontoon_queue.new\n}"
	f.Write(config)
	refuse(t, b, f).Has(t, "pontoon_queue.old: queue", strings.Join(strings.Fields(moved), " "))
	f.Write(config + moved)
	land(t, b, f, 1).Has(t, "with 1 change")
	f.PlanEmpty()
	b.AwaitMessages("shop/old", 1)
	source := b.Object(model.KindVPN, "shop").Source
	for id, address := range map[string]string{"shop/old": "pontoon_queue.new", "shop/plain": "pontoon_queue.plain", "shop/forgotten": "pontoon_queue.forgotten"} {
		if o := b.Object(model.KindQueue, id); o.Address != address || o.Source != source || source == model.Terraform {
			t.Errorf("%s is %s of %s", id, o.Address, o.Source)
		}
	}
}

func TestCountForEachModulesAndTarget(t *testing.T) {
	b, f := start(t, shop+`
variable "n" { type = number }
module "outer" {
  source   = "./outer"
  for_each = toset(["a\"$${b}", "é"])
  prefix   = each.key
  vpn      = pontoon_vpn.shop.name
  n        = var.n
}
resource "terraform_data" "other" { input = var.n }`)
	const inputs = "variable \"prefix\" {}\nvariable \"vpn\" {}\nvariable \"n\" {}\n"
	f.WriteFile("outer/main.tf", inputs+"module \"inner\" {\n source = \"./inner\"\n prefix = var.prefix\n vpn = var.vpn\n n = var.n\n}")
	f.WriteFile("outer/inner/main.tf", terraformtest.Requirements+inputs+`
resource "pontoon_queue" "q" {
  count = var.n
  vpn   = var.vpn
  name  = "${var.prefix}${count.index}"
}`)
	f.Run(0, "init")
	land(t, b, f, 1, "--", "-var", "n=2", `-target=module.outer["é"]`)
	if got := ids(b); got != "shop shop/é0 shop/é1" {
		t.Errorf("the broker has %s", got)
	}
	land(t, b, f, 1, "--", "-var=n=1").Has(t, "may come before the 1 change by other providers")
	f.PlanEmpty("-var=n=1")
	if got := b.Object(model.KindQueue, `shop/a"${b}0`).Address; got != `module.outer["a\"$${b}"].module.inner.pontoon_queue.q[0]` {
		t.Errorf("the address is %s", got)
	}
}

func TestAliasesAndTwoBrokers(t *testing.T) {
	other := brokertest.Start(t)
	config := fmt.Sprintf(`
variable "token" { type = string }
provider "pontoon" {}
provider "pontoon" { alias = "same" }
provider "pontoon" {
  alias = "other"
  url   = %q
  token = var.token
}
resource "pontoon_vpn" "other" {
  provider = pontoon.other
  name     = "shop"
}`, other.AdminURL()) + shop
	b, f := start(t, config+queue("orders", "provider = pontoon.same"))
	token := "-var=token=" + other.AdminToken()
	// The command is given only the plan, and must find the second broker by itself.
	f.Run(0, "plan", "-out=plan", token)
	land(t, b, f, 1, "plan").Has(t, "one transaction on each of 2 brokers", other.AdminURL()+"): committed revision 1, with 1 change")
	if ids(b) != "shop shop/orders" || ids(other) != "shop" {
		t.Errorf("the brokers have %q and %q", ids(b), ids(other))
	}

	other.Apply(brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "by-hand"}`))
	refuse(t, b, f, "--", token, "-destroy").Has(t, "pontoon_vpn.other:", "still contains")
	f.Pontoon(2, "drift", "--", token).Has(t, "shop/by-hand")
	f.Run(0, "plan", "-out=plan", token)
	other.Stop()
	f.Pontoon(1, "drift", "--", token).Has(t, "cannot reach the broker at "+other.AdminURL())
	f.Pontoon(1, "check", "plan").Has(t, "cannot reach the broker at "+other.AdminURL())
}

func TestARefusedPlanListsEachFaultByAddress(t *testing.T) {
	b, f := start(t, shop+queue("busy", ""))
	land(t, b, f, 1)
	b.Publish("shop", "/QUEUE/busy", "1", "2")
	b.Apply(brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "taken"}`))
	f.Write(shop + queue("fine", "") + queue("taken", "") + queue("dangling", `dead_message_queue = "absent"`) + `resource "terraform_data" "other" {}`)
	refuse(t, b, f).Has(t, "refused, with 3 faults",
		`pontoon_queue.busy: queue "shop/busy" holds 2 messages`,
		`pontoon_queue.taken: queue "shop/taken" already exists`, `import { to = pontoon_queue.taken id = "shop/taken" }`,
		`pontoon_queue.dangling: queue "shop/dangling": dead_message_queue names queue "shop/absent"`)
}

func TestARefusalAfterTheCommandsOwnCheckIsStillOneError(t *testing.T) {
	b, f := start(t, shop+queue("a", "")+queue("b", "")+queue("c", ""))
	land(t, b, f, 1)
	var once sync.Once
	f = f.With("PONTOON_URL=" + proxy(t, b, func(w http.ResponseWriter, r *http.Request, broker http.Handler) {
		answer := httptest.NewRecorder()
		broker.ServeHTTP(answer, r)
		if r.Method == http.MethodPost {
			once.Do(func() { b.Post("shop", "/QUEUE/b", "late") })
		}
		relay(w, answer)
	}))
	f.Write(shop)
	out := f.Pontoon(1, "apply", "--auto-approve")
	out.Has(t, "Error: The broker refuses the plan", "pontoon_queue.b: queue", "nothing was committed")
	if strings.Count(out.String(), "holds 1 message") != 1 || strings.Contains(out.Stdout, "Destroying") || ids(b) != "shop shop/a shop/b shop/c" {
		t.Errorf("the broker has %s after:\n%s", ids(b), out)
	}
}

func TestTwoAddressesCannotClaimOneObject(t *testing.T) {
	twin := strings.Replace(queue("orders", ""), `"orders" {`, `"twin" {`, 1)
	b, f := start(t, shop)
	land(t, b, f, 1)
	f.Write(shop + queue("orders", "") + twin)
	refuse(t, b, f).Has(t, "pontoon_queue.twin:", "also claimed by pontoon_queue.orders")
	f.Write(shop + queue("orders", ""))
	land(t, b, f, 1)
	const imported = "import {\n to = pontoon_queue.twin\n id = \"shop/orders\"\n}"
	f.Write(shop + queue("orders", "") + twin + imported)
	refuse(t, b, f).Has(t, "also claimed by")
	f.Write(shop + twin + imported)
	refuse(t, b, f).Has(t, "pontoon_queue.orders:", "pontoon_queue.twin still claims it")
}

func TestUnknownValuesAreRefusedUnlessTheyAreSecrets(t *testing.T) {
	const later = `resource "terraform_data" "later" { input = "late" }` + shop
	user := func(password string) string {
		return "resource \"pontoon_client_username\" \"app\" {\n vpn = pontoon_vpn.shop.name\n name = \"app\"\n password = " + password + "\n}"
	}
	b, f := start(t, later+queue("orders", `consumers = ["a", terraform_data.later.output]`)+user("terraform_data.later.output"))
	refuse(t, b, f).Has(t, "with 1 fault", "pontoon_queue.orders:", "consumers is not known until apply", "-target")
	f.Pontoon(2, "check").Has(t, "consumers is not known until apply")

	f.Write(later + user("terraform_data.later.output"))
	land(t, b, f, 2).Has(t, "secrets of 1 object are not in the plan")
	b.Publish("app@shop:late", "/a", "")
	f.PlanEmpty()

	f.Write(later + `provider "pontoon" { timeout = terraform_data.new.output }` + "\n" + `resource "terraform_data" "new" { input = "1m" }`)
	f.Run(0, "state", "rm", "pontoon_vpn.shop", "pontoon_client_username.app")
	refuse(t, b, f).Has(t, "pontoon_vpn.shop:", "provider block that is not known until apply")
}

func TestWriteOnlySecretsFollowTheCommit(t *testing.T) {
	b, f := start(t, writeOnly)
	hook := brokertest.NewWebhook(t)
	f = f.With("TF_VAR_url="+hook.URL, "TF_VAR_secret_version=1")
	land(t, b, f, 3, "--", "-var=secret=one")
	secretsInUse(t, b, hook, "one", "one")
	f = f.With("TF_VAR_secret=two")
	f.Write(strings.Replace(writeOnly, `name = "hook"`, "name = \"hook\"\nenabled = true", 1) + queue("more", ""))
	land(t, b, f, 1)
	secretsInUse(t, b, hook, "one", "one")
	f = f.With("TF_VAR_secret_version=2")
	f.Run(0, "plan", "-out=plan")
	land(t, b, f, 3, "plan")
	secretsInUse(t, b, hook, "two", "two")
	f.PlanEmpty()
}

func TestOnlyACurrentSavedPlanIsApplied(t *testing.T) {
	b, f := start(t, shop)
	land(t, b, f, 1)
	f.Write(shop + queue("stale", ""))
	f.Run(0, "plan", "-out=stale")
	f.WriteFile("plan.json", f.Run(0, "show", "-json", "stale").Stdout)
	f.WriteFile("remote", `{"remote_plan_format": 1, "run_id": "run-1", "hostname": "example.invalid"}`)
	f.Write(shop + queue("fresh", ""))
	land(t, b, f, 1)
	for want, args := range map[string][]string{
		"plan is stale":             {"stale"},
		"name the saved plan":       {"plan.json"},
		"not a saved plan":          {"terraform.tfstate"},
		"no such file":              {"absent"},
		"runs Terraform remotely":   {"remote"},
		"cannot change a saved":     {"stale", "--", "-destroy"},
		"-out cannot be passed":     {"--", "-out=x"},
		"plan file goes before the": {"--", "stale"},
	} {
		refuse(t, b, f, args...).Has(t, want)
	}
	f.Pontoon(1, "check", "stale").Has(t, "plan is stale")

	f.Run(0, "plan", "-out=current")
	state := regexp.MustCompile(`"lineage": ?".`).ReplaceAllString(f.ReadFile("terraform.tfstate"), `"lineage": "other`)
	f.WriteFile("terraform.tfstate", state)
	f.Pontoon(1, "check", "current").Has(t, "plan is stale")
}

func TestAStateBackendOverHTTP(t *testing.T) {
	var mu sync.Mutex
	var state []byte
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPost {
			state, _ = io.ReadAll(r.Body)
		} else {
			_, _ = w.Write(state)
		}
	}))
	t.Cleanup(backend.Close)
	b, f := start(t, fmt.Sprintf("terraform {\n backend \"http\" { address = %q }\n}", backend.URL)+shop)
	f.Run(0, "init")
	// A migration from local state leaves these behind.
	f.WriteFile("terraform.tfstate", "")
	f.WriteFile("terraform.tfstate.backup", "{}")
	f.Run(0, "plan", "-out=plan")
	land(t, b, f, 1, "plan")
	var saved struct{ Lineage string }
	readJSON(t, f.Run(0, "state", "pull").Stdout, &saved)
	if source := b.Object(model.KindVPN, "shop").Source; source != model.TerraformState(saved.Lineage) {
		t.Errorf("the source is %s", source)
	}
	f.Pontoon(0, "drift")
}

func TestOpenTofusEncryptionWithAPassphraseFromTheCommandLine(t *testing.T) {
	if binary, _ := terraformtest.Binary(); !strings.HasSuffix(binary, "tofu") {
		t.Skip("only OpenTofu encrypts plans and state")
	}
	b, f := start(t, shop+`
variable "passphrase" { type = string }
terraform {
  encryption {
    key_provider "pbkdf2" "it" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.it }
    state { method = method.aes_gcm.it }
    plan { method = method.aes_gcm.it }
  }
}`)
	const passphrase = "-var=passphrase=sixteen-characters-or-more"
	land(t, b, f, 1, "--", passphrase)
	f.Pontoon(0, "drift", "--", passphrase)
}
