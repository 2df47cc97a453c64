package e2e

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// edit returns an update that gives an object its own spec with one piece of text replaced.
func edit(b *brokertest.Broker, kind model.Kind, id, old, replacement string) model.Change {
	return brokertest.Update(kind, "%s", strings.Replace(string(model.EncodeSpec(b.Object(kind, id).Spec, nil)), old, replacement, 1))
}

func TestEditsThroughTheAPIAreDriftAndApplyRepairsThem(t *testing.T) {
	b, f, _ := startEverything(t, full)
	want := b.Listing().Objects
	repair := func(summary string, changes ...model.Change) {
		t.Helper()
		b.Commit(model.Changeset{Changes: changes, AllowDangling: true})
		f.Run(2, "plan", "-detailed-exitcode", "-out=plan").Has(t, summary)
		f.Run(0, "apply", "plan")
		for i, o := range b.Listing().Objects {
			if !reflect.DeepEqual(o.Spec, want[i].Spec) || len(o.Secrets) != len(want[i].Secrets) {
				t.Errorf("%s was not repaired", o.Label())
			}
		}
	}
	repair("0 to add, 7 to change",
		edit(b, model.KindVPN, "shop", `"20 GB"`, `"20GB"`),
		edit(b, model.KindQueue, "shop/orders", `"consumers":[],`, ``),
		edit(b, model.KindQueue, "shop/dead", `}`, `,"max_ttl":"1h"}`),
		edit(b, model.KindClientProfile, "shop/apps", `"a/*"`, `"c"`),
		edit(b, model.KindClientUsername, "shop/app", `false`, `true`),
		edit(b, model.KindBridge, "shop/in", `"window":7`, `"window":8`),
		edit(b, model.KindDeliveryPoint, "shop/hook", `"a b"`, `"c"`))
	repair("0 to add, 3 to change",
		edit(b, model.KindClientUsername, "shop/app", `}`, `,"password":"stolen"}`),
		edit(b, model.KindBridge, "shop/in", `"window"`, `"password":null,"window"`),
		edit(b, model.KindVPN, "east", `true`, `false`))
	repair("0 to add, 1 to change", edit(b, model.KindDeliveryPoint, "shop/hook", `"method"`, `"password":"other","method"`))
	repair("7 to add, 0 to change",
		brokertest.Delete(model.KindSubscription, "shop/bridge/in/prices/>"),
		brokertest.Delete(model.KindVPN, "east"), brokertest.Delete(model.KindQueue, "shop/dead"),
		brokertest.Delete(model.KindSubscription, "shop/queue/orders/orders/>"), brokertest.Delete(model.KindBridge, "shop/in"),
		brokertest.Delete(model.KindClientProfile, "shop/apps"), brokertest.Delete(model.KindDeliveryPoint, "shop/hook"))
	f.PlanEmpty()

	b.Apply(edit(b, model.KindVPN, "shop", `"enabled":false`, `"enabled":true`))
	if got := b.Post("app@shop:app-secret", "/TOPIC/a/b", "").Body; !strings.Contains(got, "Client Username Is Shutdown") {
		t.Errorf("the configured password was not put back: %s", got)
	}
}

func TestAPasswordSetByHandIsDriftEvenIfNoneIsConfigured(t *testing.T) {
	b, f, _ := startEverything(t, plain)
	b.Apply(edit(b, model.KindClientUsername, "shop/app", `}`, `,"password":"back-door"}`))
	f.Apply("-refresh-only")
	f.Run(2, "plan", "-detailed-exitcode")
	f.Apply()
	if got := b.Post("app@shop:back-door", "/TOPIC/a", "").Status; got != http.StatusUnauthorized {
		t.Errorf("the password still works: %d", got)
	}
}

func TestAnObjectMadeAgainByHandNeedsAnImport(t *testing.T) {
	b, f := start(t, shop+queue("orders", ""))
	f.Apply()
	b.Apply(brokertest.Delete(model.KindQueue, "shop/orders"), brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "orders"}`))
	const block = `import { to = pontoon_queue.NAME id = "shop/orders" }`
	f.Run(2, "plan", "-detailed-exitcode")
	f.Run(1, "apply", "-auto-approve").Has(t, "already exists", "made again by hand", block)
	b.Publish("shop", "/QUEUE/orders", "1")
	f.Run(1, "plan").Has(t, "already exists", block)
	f.Run(0, "import", "pontoon_queue.orders", "shop/orders")
	f.PlanEmpty()
}

func TestARefreshThatCannotSeeIsAnErrorAndLeavesStateAlone(t *testing.T) {
	b, f := start(t, `provider "pontoon" { retries = 1 }`+shop+queue("orders", ""))
	f.Apply()
	state := f.ReadFile("terraform.tfstate")
	answer := func(status int, contentType, body string) string {
		return "PONTOON_URL=" + proxy(t, b, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	other := brokertest.Start(t)
	onOther := []string{"PONTOON_URL=" + other.AdminURL(), "PONTOON_TOKEN=" + other.AdminToken()}
	const foreign = "not an answer of Pontoon's admin API"
	for _, c := range []struct {
		want string
		env  []string
	}{
		{"does not accept the token", []string{"PONTOON_TOKEN=wrong"}},
		{"set PONTOON_TOKEN", []string{"PONTOON_TOKEN="}},
		{foreign, []string{answer(404, "text/html", "<h1>Not Found</h1>")}},
		{foreign, []string{answer(502, "text/html", "<h1>Bad Gateway</h1>")}},
		{foreign, []string{answer(200, "text/html", "<h1>Sign in</h1>")}},
		{foreign, []string{answer(200, "application/json", "{}")}},
		{`cannot see VPN "shop"`, []string{answer(200, "application/json", `{"broker_id": "`+b.ID()+`", "scope": ["x"], "objects": []}`)}},
		{"PONTOON_NEW_BROKER=1", onOther},
	} {
		f.With(c.env...).Run(1, "apply", "-refresh-only", "-auto-approve").Has(t, c.want)
	}
	b.Stop()
	f.Run(1, "apply", "-refresh-only", "-auto-approve").Has(t, "Cannot reach the broker")
	if f.ReadFile("terraform.tfstate") != state {
		t.Error("the state changed")
	}

	f.With(onOther...).With("PONTOON_NEW_BROKER=1").Apply().Has(t, "2 added")
	f.With(onOther...).PlanEmpty()
}

func TestAnUnknownURLNeverDialsADefault(t *testing.T) {
	const config = `
variable "url" { type = string }
resource "terraform_data" "broker" { input = var.url }
provider "pontoon" { url = terraform_data.broker.output }
` + shop
	b, f := start(t, config)
	var dialled atomic.Bool
	fallback := proxy(t, b, func(http.ResponseWriter, *http.Request, http.Handler) { dialled.Store(true) })
	f = f.With("PONTOON_URL="+fallback, "TF_VAR_url="+b.AdminURL())
	f.Apply().Has(t, "2 added")
	f.PlanEmpty()
	f.Run(1, "plan", "-replace=terraform_data.broker").Has(t, "not known until apply", "-target")
	if dialled.Load() {
		t.Error("the provider fell back to PONTOON_URL")
	}
}

func TestARefreshReadsTheConfigurationOnce(t *testing.T) {
	b, f, _ := startEverything(t, full)
	var requests atomic.Int32
	f.With("PONTOON_URL=" + proxy(t, b, func(w http.ResponseWriter, r *http.Request, broker http.Handler) {
		requests.Add(1)
		broker.ServeHTTP(w, r)
	})).PlanEmpty()
	if n := requests.Load(); n != 1 {
		t.Errorf("the plan made %d requests", n)
	}
}

func TestProviderTrustsOnlyItsCA(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	target, _ := url.Parse(b.AdminURL())
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer front.Close()
	f := terraformtest.New(t, b, shop).With("PONTOON_URL=" + front.URL)
	f.Run(1, "plan").Has(t, "unknown authority")
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	f.WriteFile("ca.pem", strings.ReplaceAll(ca, "\n", "\r\n"))
	f.Write(`provider "pontoon" { ca_cert = file("ca.pem") }` + shop)
	f.Apply().Has(t, "1 added")
}
