package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func examples(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob("../../examples/" + pattern)
	if len(paths) == 0 {
		t.Fatalf("no example matches %s", pattern)
	}
	var all strings.Builder
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(data)
	}
	return all.String()
}

func TestTheReferenceExamplesWorkTogether(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	resources := examples(t, "resources/*/resource.tf")
	f := terraformtest.New(t, b, resources).With("TF_VAR_checkout_password=a", "TF_VAR_bridge_password=b")
	f.WriteFile("versions.tf", examples(t, "provider/provider.tf"))
	f.Apply().Has(t, "10 added")
	f.Write(resources + examples(t, "data-sources/*/data-source.tf"))
	if out := f.Apply(); !strings.Contains(out.Stdout, "queue_status") || strings.Contains(out.String(), "Warning") {
		t.Errorf("an output is missing, or a check failed:\n%s", out)
	}

	f.Run(0, "state", "rm", "pontoon_vpn.shop", "pontoon_client_profile.checkout", "pontoon_client_username.checkout",
		"pontoon_queue.orders", "pontoon_subscription.created", "pontoon_bridge.from_partner", "pontoon_rest_delivery_point.fulfilment")
	f.Write(resources + examples(t, "resources/*/import-by-string-id.tf"))
	f.Apply().Has(t, "7 imported, 0 added")

	if strings.Contains(f.Run(0, "-help").Stdout, " query ") { // from Terraform 1.14
		f.WriteFile("all.tfquery.hcl", examples(t, "list-resources/*/*.tfquery.hcl"))
		found := f.Run(0, "query")
		for _, kind := range model.Kinds {
			found.Has(t, "list.pontoon_"+string(kind)+".all")
		}
	}
}

func TestModulesAndEnvironmentsPassTheirOwnTests(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{
		"modules/queue", "modules/webhook", "modules/bridge-pair", "environments/dev", "environments/staging", "environments/prod",
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			b := brokertest.Start(t)
			out := terraformtest.Copy(t, b, "../../examples", folder).Run(0, "test")
			if out.Has(t, "passed, 0 failed"); b.Listing().Revision == 0 || len(b.Listing().Objects) > 0 {
				t.Errorf("the tests made nothing, or left something:\n%s", out)
			}
		})
	}
}

func TestReorderingAModulesInputsPlansNothing(t *testing.T) {
	t.Parallel()
	config := func(a, b string) string {
		return strings.NewReplacer("$A", a, "$B", b).Replace(terraformtest.Requirements + `
module "vpns" {
  source = "./testing/vpns"
  names  = ["$A", "$B"]
}
module "queue" {
  source     = "./queue"
  for_each   = toset(["$A", "$B"])
  vpn        = "x"
  name       = each.key
  topics     = ["$A", "$B"]
  depends_on = [module.vpns]
}
module "webhook" {
  source = "./webhook"
  vpn    = "x"
  name   = "hook"
  queues = { (module.queue["$A"].name) = "/$A", (module.queue["$B"].name) = "/$B" }
  urls   = { $A = "http://$A.invalid", $B = "http://$B.invalid" }
}
module "bridge" {
  source        = "./bridge-pair"
  from_vpn      = "x"
  to_vpn        = "y"
  topics        = ["$A", "$B"]
  return_topics = ["$A", "$B"]
  password      = "p"
  depends_on    = [module.vpns]
}`)
	}
	f := terraformtest.Copy(t, brokertest.Start(t), "../../examples/modules", ".")
	f.Write(config("x", "y"))
	f.Run(0, "init")
	f.Pontoon(0, "apply", "--auto-approve").Has(t, "27 added")
	f.Write(config("y", "x"))
	f.PlanEmpty()
}

func TestOnlyDevLetsGoOfMessages(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	for environment, code := range map[string]int{"dev": 0, "prod": 1} {
		f := terraformtest.Copy(t, b, "../../examples", "environments/"+environment).With("TF_VAR_bridge_password=p")
		f.Pontoon(0, "apply", "--auto-approve")
		b.Apply(edit(b, model.KindVPN, "warehouse-"+environment, `"allow_anonymous":false`, `"allow_anonymous":true`))
		b.Publish("warehouse-"+environment, "/shipments/1", "crosses back")
		b.AwaitMessages("store-"+environment+"/shipments", 1)
		f.Pontoon(code, "apply", "--auto-approve", "--", "-destroy")
	}
	b.AwaitMessages("store-prod/shipments", 1)
}

func TestTheWebhookGuidesExampleRuns(t *testing.T) {
	t.Parallel()
	b, hook := brokertest.Start(t), brokertest.NewWebhook(t)
	f := terraformtest.Copy(t, b, "../../examples/webhook", ".").With("TF_VAR_url="+hook.URL, "TF_VAR_signing_secret=whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz")
	f.Pontoon(0, "apply", "--auto-approve")
	f.Pontoon(0, "publish", "hooks", "orders/eu/created", `{"id":1}`)
	if got := hook.Await(1)[0]; got.Target != "/orders/eu" || got.Body != `{"id":1}` || !strings.HasPrefix(got.Header.Get("Webhook-Signature"), "v1,") {
		t.Errorf("got %+v", got)
	}
	b.AwaitMessages("hooks/orders", 0)
	f.Pontoon(0, "status", "--vpn", "hooks").Has(t, "hooks/app up 1 0")
	f.PlanEmpty()
}
