package e2e

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/check"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/drift"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// startQuickstart lands the quickstart, and returns its text for editing.
func startQuickstart(t *testing.T) (*brokertest.Broker, *terraformtest.Folder, string) {
	t.Parallel()
	b, hook := brokertest.Start(t), brokertest.NewWebhook(t)
	f := terraformtest.Copy(t, b, "../../examples/quickstart", ".").With("TF_VAR_webhook_url=" + hook.URL)
	land(t, b, f, 1)
	return b, f, f.ReadFile("main.tf")
}

func checked(t *testing.T, f *terraformtest.Folder, code int, args ...string) *check.Report {
	t.Helper()
	report := &check.Report{}
	readJSON(t, f.Pontoon(code, append([]string{"check", "--format=json"}, args...)...).Stdout, report)
	return report
}

func TestCheckReportsRefusalsAndLossAndChangesNothing(t *testing.T) {
	b, f, config := startQuickstart(t)
	f.Pontoon(0, "check").Has(t, "changes nothing")
	b.Publish("shop@store:shop-secret", "/orders/eu/created", "1")
	b.Apply(edit(b, model.KindVPN, "warehouse", `"allow_anonymous":false`, `"allow_anonymous":true`))
	b.Publish("warehouse", "/QUEUE/dead", "1", "2")
	listing, state := b.Listing(), f.ReadFile("terraform.tfstate")

	f.Write(strings.NewReplacer(`"pontoon_queue" "dead"`, `"pontoon_queue" "morgue"`, "pontoon_queue.dead", "pontoon_queue.morgue").Replace(config))
	report := checked(t, f, 2)
	if r := report.Refusals; report.WouldApply || len(r) != 1 || r[0].Address != "pontoon_queue.dead" || r[0].Messages != 2 ||
		!strings.Contains(r[0].Advice, "to   = pontoon_queue.morgue") {
		t.Errorf("the refusals are %+v", r)
	}
	f.With("PONTOON_ALLOW_DATA_LOSS=1").Run(0, "plan", "-out=plan")
	if d := checked(t, f, 0, "plan", "--allow-data-loss").Brokers[0].Destroyed; len(d) != 1 || d[0].Messages != 2 || !strings.Contains(d[0].Advice, "moved {") {
		t.Errorf("destroyed: %+v", d)
	}
	f.Pontoon(2, "check", "plan", "--format", "markdown").Has(t, "### Pontoon: The plan would be refused", "```hcl moved {", "```mermaid", ":::replace")
	if !reflect.DeepEqual(b.Listing(), listing) || f.ReadFile("terraform.tfstate") != state {
		t.Error("a check changed something")
	}
	f.Write(config + "broken")
	f.Pontoon(1, "check")
	f.Pontoon(1, "check", "--format=yaml").Has(t, "text, markdown, json")
}

func TestCheckReportsRoutingAndWarnings(t *testing.T) {
	_, f, config := startQuickstart(t)
	warnings := func(report *check.Report) string {
		var all []string
		for _, w := range report.Brokers[0].Warnings {
			all = append(all, fmt.Sprintf("%s %s: %s", w.Code, w.Address, w.Detail))
		}
		return strings.Join(all, "\n")
	}
	f.Write(strings.Replace(config, `topic = "orders/*/created"`, `topic = "orders/eu/>"`, 1))
	f.Pontoon(0, "check").Has(t,
		`Topics that would reach nothing orders/*/created: published in VPN "store" except orders/eu/created no longer reaches `+
			`pontoon_queue.to_warehouse, pontoon_queue.picking, pontoon_bridge.from_store, pontoon_rest_delivery_point.picking`,
		`Topics that would newly reach something orders/eu/>: published in VPN "store" except orders/eu/created newly reaches `+
			`pontoon_queue.to_warehouse, pontoon_bridge.from_store`)

	bridge := func(name, into, from string) string {
		return fmt.Sprintf("resource \"pontoon_bridge\" %q {\n vpn = %q\n name = %[1]q\n remote {\n vpn = %[3]q\n queue = \"absent\"\n username = \"warehouse\"\n}\n}\n", name, into, from)
	}
	f.Write(strings.NewReplacer(
		"  max_redeliveries   = 5\n  dead_message_queue = pontoon_queue.dead.name\n", "",
		`retry_delay = "500ms"`, "rejected_status_codes = [400]",
		`password = "shop-secret"`, `password = "new-marker"`,
		"consumers = [pontoon_client_username.warehouse.name]", "consumers = []",
	).Replace(config) + bridge("back", "store", "warehouse") + bridge("twice", "warehouse", "store"))
	brokertest.Contains(t, warnings(checked(t, f, 0)),
		`bridge_cycle pontoon_bridge.back: The bridges form a cycle, "store" → "warehouse" → "store"`,
		`parallel_paths pontoon_bridge.twice:`,
		`bridge_remote pontoon_bridge.back: The bridge could not pull from VPN "warehouse": client username "warehouse/warehouse" does not exist`,
		`bridge_remote pontoon_bridge.twice: The bridge could not pull from VPN "store": queue "store/absent" does not exist`,
		`bridge_remote pontoon_bridge.from_store: The bridge could not pull from VPN "store": "warehouse" is not among the consumers`,
		`no_dead_message_queue pontoon_rest_delivery_point.picking:`,
		`clients_disconnected pontoon_client_username.shop: The clients logged in as "shop@store"`,
		`clients_disconnected pontoon_queue.to_warehouse: Up to 1 consumer`)
	if out := f.Pontoon(0, "check", "--format=markdown").Stdout; strings.Contains(out, "new-marker") || !strings.Contains(out, "password") {
		t.Errorf("the comment has the secret, or not its name:\n%s", out)
	}

	f.Write(strings.Replace(config, "allow_bridge_connections = true", "", 1))
	brokertest.Contains(t, warnings(checked(t, f, 0)), "has no profile with allow_bridge_connections", "clients_disconnected pontoon_client_profile.bridges:")
}

func TestDrift(t *testing.T) {
	b, f, _ := startQuickstart(t)
	neighbour := terraformtest.New(t, b, "resource \"pontoon_queue\" \"theirs\" {\n vpn = \"store\"\n name = \"theirs\"\n}")
	neighbour.Apply()
	b.Apply(brokertest.Create(model.KindVPN, `{"name": "unmanaged"}`), brokertest.Create(model.KindQueue, `{"vpn": "unmanaged", "name": "q"}`))
	f.Pontoon(0, "drift").Has(t, "No drift in 12 resources")

	const subscription = "warehouse/queue/picking/orders/*/created"
	want := map[string]uint64{}
	for finding, changes := range map[string][]model.Change{
		"changed pontoon_queue.picking max_spool":                     {edit(b, model.KindQueue, "warehouse/picking", "1GB", "2GB")},
		"secret_rotated pontoon_client_username.shop password":        {edit(b, model.KindClientUsername, "store/shop", "}", `,"password":"marker"}`)},
		"secret_rotated pontoon_bridge.from_store remote[0].password": {edit(b, model.KindBridge, "warehouse/from-store", `"window"`, `"password":null,"window"`)},
		"deleted pontoon_subscription.new_orders ":                    {brokertest.Delete(model.KindSubscription, subscription)},
		"recreated pontoon_queue.dead ":                               {brokertest.Delete(model.KindQueue, "warehouse/dead"), brokertest.Create(model.KindQueue, `{"vpn": "warehouse", "name": "dead"}`)},
		"added  ":                                                     {brokertest.Create(model.KindSubscription, `{"vpn": "store", "queue": "theirs", "topic": "tap/>"}`)},
	} {
		want[finding] = b.Apply(changes...).Revision
	}
	// A later change to the same object must not take the blame for an earlier one.
	want["changed pontoon_queue.picking max_unacked"] = b.Apply(edit(b, model.KindQueue, "warehouse/picking", "10000", "1")).Revision

	var report drift.Report
	readJSON(t, f.Pontoon(2, "drift", "--format=json").Stdout, &report)
	got := map[string]uint64{}
	for _, d := range report.Drift {
		got[fmt.Sprintf("%s %s %s", d.What, d.Address, d.Attribute)] = d.By.Revision
	}
	if !reflect.DeepEqual(got, want) || len(report.Drift) != len(want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	out := f.Pontoon(2, "drift")
	if out.Has(t, `pontoon_queue.picking: max_spool was changed from "1GB" to "2GB" by admin at 20`); strings.Count(out.Stdout, " by admin at ") != len(want) {
		t.Errorf("not every line says who and when:\n%s", out)
	}
	f.Pontoon(2, "drift", "--format=markdown").Has(t, "- `store/queue/theirs/tap/>`: subscription")
	f.With("PONTOON_TOKEN=wrong").Pontoon(1, "drift").Has(t, "does not accept the token")
	other := brokertest.Start(t)
	f.With("PONTOON_URL="+other.AdminURL(), "PONTOON_TOKEN="+other.AdminToken()).Pontoon(1, "drift").Has(t, "no provider block leads to broker "+b.ID())
	terraformtest.New(t, b, shop).Pontoon(1, "drift").Has(t, "no Terraform state here")
}

func TestExportRoundTrips(t *testing.T) {
	b, original, _ := startEverything(t, full)
	key, _ := os.ReadFile(strings.TrimPrefix(original.Env[slices.IndexFunc(original.Env, func(v string) bool { return strings.HasPrefix(v, "TF_VAR_key=") })], "TF_VAR_key="))
	const odd = `a\"$${b} %%{c} \\ ` + "`" + ` é`
	b.Apply(
		brokertest.Create(model.KindVPN, `{"name": "9 %s"}`, odd),
		brokertest.Create(model.KindQueue, `{"vpn": "9 %s", "name": "a-b", "dead_message_queue": "a_b", "consumers": ["nobody"]}`, odd),
		brokertest.Create(model.KindQueue, `{"vpn": "9 %s", "name": "a_b", "dead_message_queue": "a-b"}`, odd),
		brokertest.Create(model.KindSubscription, `{"vpn": "9 %s", "queue": "a_b", "topic": "!%[1]s/$$${x}/>"}`, odd),
		brokertest.Create(model.KindClientUsername, `{"vpn": "shop", "name": "日本", "password": "marker", "password_wo_version": 7}`),
		edit(b, model.KindDeliveryPoint, "shop/hook", `"X-Team"`, `"for":"${now()}","X-Team"`))
	// A clone on the same host could not have the same ports.
	b.Apply(brokertest.Update(model.KindVPN, "%s", regexp.MustCompile(`,"\w+_port":\d+`).ReplaceAll(model.EncodeSpec(b.Object(model.KindVPN, "shop").Spec, nil), nil)))
	before := b.Listing()
	command := terraformtest.New(t, b, "")
	exported := func(b *brokertest.Broker, args ...string) *terraformtest.Folder {
		hcl := command.Pontoon(0, append([]string{"export"}, args...)...).Stdout
		if string(hclwrite.Format([]byte(hcl))) != hcl || strings.Contains(hcl, "marker") {
			t.Errorf("it is not formatted, or has a secret:\n%s", hcl)
		}
		brokertest.Contains(t, hcl, "queue = pontoon_queue.shop_orders.name", "client_profile = pontoon_client_profile.shop_apps.name", "password_wo = var.")
		f := terraformtest.New(t, b, "")
		f.WriteFile("versions.tf", hcl)
		for _, variable := range regexp.MustCompile(`variable "(.*)"`).FindAllStringSubmatch(hcl, -1) {
			value := "whsec_YWdhaW4gYW5kIGFnYWluIGFuZCBhZ2Fpbg=="
			if strings.HasSuffix(variable[1], "client_key") {
				value = string(key)
			}
			f = f.With("TF_VAR_" + variable[1] + "=" + value)
		}
		return f
	}
	same := func(b *brokertest.Broker) {
		t.Helper()
		after := b.Listing().Objects
		if len(after) != len(before.Objects) {
			t.Fatalf("the broker has %s", ids(b))
		}
		for i, o := range before.Objects {
			differences := slices.DeleteFunc(model.Diff(o.Spec, after[i].Spec), func(d model.Difference) bool {
				return d.Before == nil && strings.HasSuffix(d.Attribute, model.VersionSuffix)
			})
			if after[i].Key != o.Key || len(differences) > 0 || len(after[i].Secrets) != len(o.Secrets) {
				t.Errorf("%s became %s, with %s", o.Label(), after[i].Label(), differences)
			}
		}
	}

	clone := brokertest.Start(t)
	f := exported(clone, "--no-imports")
	f.Pontoon(0, "apply", "--auto-approve")
	same(clone)
	f.PlanEmpty()

	f = exported(b)
	f.Apply().Has(t, "17 imported, 0 added, 4 changed, 0 destroyed")
	same(b)
	f.PlanEmpty()

	exported(b, "--vpn", "shop").Run(0, "plan").Has(t, "11 to import, 0 to add")
	command.Pontoon(1, "export", "--vpn", "absent").Has(t, `VPN "absent" does not exist`)
}

func TestHistoryAndRoute(t *testing.T) {
	b, f, config := startQuickstart(t)
	f.Pontoon(0, "route", "store", "orders/eu/cancelled").Has(t, "matches no subscription")
	if got := f.Pontoon(0, "route", "store", "orders/eu/created").Stdout; got != `queue "store/to-warehouse"
  bridge "warehouse/from-store"
    queue "warehouse/picking"
      REST delivery point "warehouse/picking"
` {
		t.Errorf("the route is:\n%s", got)
	}
	f.Pontoon(1, "route", "absent", "a").Has(t, `VPN "absent" does not exist`)

	f.Write(strings.NewReplacer(`unrouted = "hold"`, "enabled = false", "shop-secret", "marker").Replace(config))
	land(t, b, f, 1)
	f.Pontoon(0, "route", "store", "orders/eu/created").Has(t, `not bridge "warehouse/from-store": it is disabled`)
	f.Pontoon(0, "route", "--format=json", "store", "orders/eu/created").Has(t, `"blocked": "it is disabled"`)
	out := f.Pontoon(0, "history", "--limit=1")
	out.Has(t, "Revision 2 by admin at ", `~ bridge "warehouse/from-store" (pontoon_bridge.from_store) enabled = true -> false unrouted = "hold" -> "discard"`,
		"password = (secret changed)")
	if strings.Contains(out.Stdout, "Revision 1") || strings.Contains(out.Stdout, "marker") {
		t.Errorf("the history is:\n%s", out)
	}
	f.Pontoon(0, "history", "--before=2", "--format=json").Has(t, `"revision": 1`)
}

func TestReportsHideWhatTerraformHides(t *testing.T) {
	b, f := start(t, shop+queue("orders", "")+`
variable "target" { sensitive = true }
resource "pontoon_rest_delivery_point" "hook" {
  vpn  = pontoon_vpn.shop.name
  name = "hook"
  queue_binding {
    queue          = pontoon_queue.orders.name
    request_target = var.target
  }
  consumer {
    name = "app"
    url  = "http://example.invalid"
  }
  lifecycle {
    precondition {
      condition     = pontoon_queue.orders.uid != "x"
      error_message = "Never."
    }
  }
}`)
	land(t, b, f.With("TF_VAR_target=/marker-1"), 1).Has(t, "preconditions and postconditions of pontoon_rest_delivery_point.hook")
	b.Apply(edit(b, model.KindDeliveryPoint, "shop/hook", "marker-1", "marker-2"))
	f = f.With("TF_VAR_target=/marker-3")
	for _, args := range [][]string{{"drift"}, {"drift", "--format=json"}, {"check", "--", "-refresh=false"}} {
		if out := f.Pontoon(2, args...).String(); strings.Contains(out, "marker") || !strings.Contains(out, "request_target") {
			t.Errorf("%v printed:\n%s", args, out)
		}
	}
}
