package e2e

import (
	"archive/zip"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestMessageGuard(t *testing.T) {
	b, f := start(t, shop+queue("orders", ""))
	f.Apply()
	f.Write(shop)
	f.Run(0, "plan", "-out=plan")
	b.Publish("shop", "/QUEUE/orders", "1", "2", "3")
	const refusal = "holds 3 messages"
	f.Run(1, "apply", "plan").Has(t, refusal, "may have lost its subscriptions")
	f.Run(1, "plan").Has(t, refusal, "force_destroy")

	f.Write(shop + strings.Replace(queue("orders", ""), `name = "orders"`, `name = "renamed"`, 1))
	f.Run(1, "plan").Has(t, refusal)
	f.Write(shop + queue("orders", ""))
	f.Run(1, "plan", "-replace=pontoon_queue.orders").Has(t, refusal)
	f.Run(1, "plan", "-destroy").Has(t, refusal)
	f.Run(0, "taint", "pontoon_queue.orders")
	f.Run(1, "plan").Has(t, refusal)
	b.AwaitMessages("shop/orders", 3)

	f.With("PONTOON_ALLOW_DATA_LOSS=1").Apply()
	b.AwaitMessages("shop/orders", 0)
	b.Publish("shop", "/QUEUE/orders", "4")
	f.Write(shop + queue("orders", "force_destroy = true"))
	f.Apply()
	f.Run(0, "destroy", "-auto-approve")
}

func TestASavedPlanYieldsOnlyToEditsOfItsOwnObjects(t *testing.T) {
	user := func(attributes string) string {
		return "resource \"pontoon_client_username\" \"app\" {\n vpn = pontoon_vpn.shop.name\n name = \"app\"\n password = \"p\"\n" + attributes + "\n}"
	}
	b, f := start(t, shop+queue("orders", "")+queue("other", "")+user(""))
	f.Apply()
	f.Write(shop + queue("orders", `max_spool = "1GB"`) + queue("other", "") + user("enabled = false"))
	f.Run(0, "plan", "-out=plan")
	b.Apply(edit(b, model.KindQueue, "shop/orders", "10000", "7"), edit(b, model.KindClientUsername, "shop/app", "}", `,"password":"new"}`))
	f.Run(1, "apply", "plan").Has(t, "it differs in max_unacked.", "a secret has changed", "by admin", "Plan again")
	if spec := b.Object(model.KindQueue, "shop/orders").Spec.(*model.Queue); spec.MaxUnacked != 7 || spec.MaxSpool != "5GB" {
		t.Errorf("the edit was overwritten: %+v", spec)
	}
	b.Publish("app@shop:new", "/TOPIC/a", "")

	f.Run(0, "plan", "-out=plan")
	b.Apply(edit(b, model.KindQueue, "shop/other", "10000", "7"))
	f.Run(0, "apply", "plan").Has(t, "2 changed")
}

func TestALostReplyIsRetriedWithoutCommittingTwice(t *testing.T) {
	b, f := start(t, shop+queue("orders", ""))
	var posts atomic.Int32
	f = f.With("PONTOON_URL=" + proxy(t, b, func(w http.ResponseWriter, r *http.Request, broker http.Handler) {
		if r.Method != http.MethodPost {
			broker.ServeHTTP(w, r)
			return
		}
		switch posts.Add(1) % 4 {
		case 1: // no answer at all
			broker.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case 2: // half of one
			broker.ServeHTTP(httptest.NewRecorder(), r)
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"revi`)
		case 3: // a proxy's own
			broker.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			broker.ServeHTTP(w, r)
		}
	}))
	f.Apply()
	if revision := b.Listing().Revision; revision != 2 || posts.Load() != 8 {
		t.Errorf("%d requests made %d revisions, want 8 and 2", posts.Load(), revision)
	}
	f.PlanEmpty()
}

func TestAQueueAndWhatNamesItGoInOneApply(t *testing.T) {
	point := func(bindings string) string {
		return `
resource "pontoon_rest_delivery_point" "hook" {
  vpn  = pontoon_vpn.shop.name
  name = "hook"
  queue_binding { queue = pontoon_queue.kept.name }
  ` + bindings + `
  consumer {
    name = "app"
    url  = "http://example.invalid"
  }
}`
	}
	b, f := start(t, shop+queue("kept", "dead_message_queue = pontoon_queue.orders.name")+queue("orders", "")+
		point("queue_binding { queue = pontoon_queue.orders.name }"))
	f.Apply()
	f.Write(shop + queue("kept", "") + point(""))
	f.Apply().Has(t, "2 changed, 1 destroyed")
	brokertest.Eventually(t, "the delivery point is up", func() bool {
		return b.Object(model.KindDeliveryPoint, "shop/hook").Status.(*model.DeliveryPointStatus).State == model.Up
	})
}

func TestReplacing(t *testing.T) {
	b, f := start(t, shop+queue("orders", "")+subscription)
	f.Apply()
	uid := b.Object(model.KindQueue, "shop/orders").UID
	f.Run(1, "apply", "-auto-approve", "-replace=pontoon_queue.orders").
		Has(t, `still contains subscription "shop/queue/orders/orders/>"`, "also give -replace for each resource in it")
	f.PlanEmpty()
	f.Apply("-replace=pontoon_queue.orders", "-replace=pontoon_subscription.orders")
	if b.Object(model.KindQueue, "shop/orders").UID == uid {
		t.Error("the advice did not replace the queue")
	}
	f.Write(shop + queue("orders", "") + strings.Replace(subscription, "orders/>", "new/>", 1))
	f.Apply().Has(t, "leaves a gap", "create_before_destroy", "1 added, 0 changed, 1 destroyed")
}

const writeOnly = shop + `
variable "secret" {
  type      = string
  ephemeral = true
}
variable "secret_version" { type = number }
variable "url" { type = string }
resource "pontoon_client_username" "app" {
  vpn                 = pontoon_vpn.shop.name
  name                = "app"
  password_wo         = var.secret
  password_wo_version = var.secret_version
}
resource "pontoon_queue" "orders" {
  vpn           = pontoon_vpn.shop.name
  name          = "orders"
  force_destroy = true
}
resource "pontoon_rest_delivery_point" "hook" {
  vpn  = pontoon_vpn.shop.name
  name = "hook"
  queue_binding { queue = pontoon_queue.orders.name }
  consumer {
    name                = "app"
    url                 = var.url
    username            = "hook"
    password_wo         = var.secret
    password_wo_version = var.secret_version
  }
}
`

// secretsInUse checks the password that the username has, and the one that the webhook is sent.
func secretsInUse(t *testing.T, b *brokertest.Broker, hook *brokertest.Webhook, client, outbound string) {
	t.Helper()
	n := len(hook.Requests())
	b.Publish("app@shop:"+client, "/QUEUE/orders", "")
	if _, got, _ := (&http.Request{Header: hook.Await(n + 1)[n].Header}).BasicAuth(); got != outbound {
		t.Errorf("the webhook was sent the password %q, want %q", got, outbound)
	}
}

func TestWriteOnlySecrets(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "broker.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	b := brokertest.Start(t, func(c *broker.Config) {
		c.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	hook := brokertest.NewWebhook(t)
	f := terraformtest.New(t, b, writeOnly).With("TF_VAR_url="+hook.URL, "TF_VAR_secret_version=1", "TF_VAR_secret=marker-one")

	traced := f.With("TF_LOG=trace")
	places := map[string]string{
		"the plan's log":  traced.Run(0, "plan", "-out=plan").String(),
		"the plan's JSON": f.Run(0, "show", "-json", "plan").Stdout,
		"the apply's log": traced.Run(0, "apply", "plan").String(),
		"the state":       f.ReadFile("terraform.tfstate"),
		"the config":      b.Admin("GET", "/v1/config", "").Body,
		"the history":     b.Admin("GET", "/v1/changesets", "").Body,
	}
	secretsInUse(t, b, hook, "marker-one", "marker-one")
	logged, _ := os.ReadFile(log.Name())
	places["the broker's log"] = string(logged)
	plan, err := zip.OpenReader(filepath.Join(f.Dir, "plan"))
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	for _, file := range plan.File {
		data, _ := fs.ReadFile(plan, file.Name)
		places["the plan's "+file.Name] = string(data)
	}
	for place, text := range places {
		if text == "" || strings.Contains(text, "marker-one") {
			t.Errorf("%s is empty or has the secret", place)
		}
	}

	// A new value is sent only with a new version, or to a new address.
	f = f.With("TF_VAR_secret=marker-two")
	f.PlanEmpty()
	f = f.With("TF_VAR_url=" + hook.URL + "/moved")
	f.Apply().Has(t, "1 changed")
	secretsInUse(t, b, hook, "marker-one", "marker-two")
	f = f.With("TF_VAR_secret=marker-three", "TF_VAR_secret_version=2")
	f.Apply().Has(t, "2 changed")
	secretsInUse(t, b, hook, "marker-three", "marker-three")

	b.Apply(edit(b, model.KindClientUsername, "shop/app", "}", `,"password":"by-hand"}`))
	f.Apply().Has(t, "1 changed")
	secretsInUse(t, b, hook, "marker-three", "marker-three")
	f.PlanEmpty()
}

func TestAnUpdateHonoursIgnoreChanges(t *testing.T) {
	config := func(attribute string) string {
		return shop + queue("orders", attribute+"\nlifecycle { ignore_changes = [egress_enabled] }") + `
resource "pontoon_client_profile" "p" {
  vpn  = pontoon_vpn.shop.name
  name = "p"
}
resource "pontoon_client_username" "app" {
  vpn            = pontoon_vpn.shop.name
  name           = "app"
  password       = "initial"
  client_profile = pontoon_queue.orders.max_unacked == 1 ? pontoon_client_profile.p.name : null
  lifecycle { ignore_changes = [password] }
}`
	}
	b, f := start(t, config(""))
	f.Apply()
	b.Apply(edit(b, model.KindQueue, "shop/orders", `"egress_enabled":true`, `"egress_enabled":false`),
		edit(b, model.KindClientUsername, "shop/app", "}", `,"password":"rotated"}`))
	f.Write(config("max_unacked = 1"))
	f.Apply().Has(t, "2 changed")
	f.Write(config(""))
	f.Pontoon(0, "apply", "--auto-approve").Has(t, "2 changed")
	b.Publish("app@shop:rotated", "/a", "")
	if b.Object(model.KindQueue, "shop/orders").Spec.(*model.Queue).EgressEnabled {
		t.Error("an ignored attribute was overwritten")
	}
	f.PlanEmpty()
}
