package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// everything has each kind of object. In its full form every attribute differs from its plain form, which has only
// what is required: a line marked "+" is only in the full one, and one marked "-" only in the plain one.
const everything = `
variable "webhook" { type = string }
variable "ca" { type = string }
variable "cert" { type = string }
variable "key" { type = string }
variable "ports" { type = list(number) }
resource "pontoon_vpn" "shop" {
  name = "shop"
+ enabled         = false
+ allow_anonymous = true
+ max_spool       = "20 GB"
+ client_ca       = var.ca
+ max_connections = 5
+ rest_port       = var.ports[0]
+ mqtt_port       = var.ports[1]
}
resource "pontoon_vpn" "other" {
  for_each = toset(["east", "west"])
  name     = each.key
}
resource "pontoon_client_profile" "apps" {
  vpn  = pontoon_vpn.shop.name
  name = "apps"
+ allow_bridge_connections = true
+ allow_guaranteed_send    = false
+ allow_guaranteed_receive = false
+ publish_topics           = ["b/>", "a/*"]
+ subscribe_topics         = []
+ reject_unrouted          = true
}
resource "pontoon_client_username" "app" {
  vpn  = pontoon_vpn.shop.name
  name = "app"
+ enabled        = false
+ password       = "app-secret"
+ client_profile = pontoon_client_profile.apps.name
}
resource "pontoon_queue" "spare" {
  for_each = toset(["dead", "extra"])
  vpn      = pontoon_vpn.shop.name
  name     = each.key
}
resource "pontoon_queue" "orders" {
  vpn  = pontoon_vpn.shop.name
  name = "orders"
+ access_type          = "non-exclusive"
+ ingress_enabled      = false
+ egress_enabled       = false
+ consumers            = []
+ max_spool            = "64KiB"
+ max_message_size     = "1B"
+ max_unacked          = 1
+ max_ttl              = "1h30m"
+ max_redeliveries     = 1000000
+ redelivery_delay     = "10ms"
+ max_redelivery_delay = "0.02s"
+ dead_message_queue   = pontoon_queue.spare["dead"].name
+ reject_on_discard    = "never"
+ force_destroy        = true
}
resource "pontoon_subscription" "orders" {
  vpn   = pontoon_vpn.shop.name
  queue = pontoon_queue.orders.name
  topic = "orders/>"
}
resource "pontoon_bridge" "in" {
  vpn  = pontoon_vpn.shop.name
  name = "in"
+ enabled     = false
+ max_hops    = 2
+ retry_delay = "1m"
+ retry_count = 4
+ unrouted    = "hold"
+ delivery_priority = 3
  remote {
-   vpn      = pontoon_vpn.other["east"].name
-   queue    = "out"
-   username = "link"
+   vpn      = pontoon_vpn.other["west"].name
+   queue    = "out2"
+   username = "link2"
+   window   = 7
+   password = "link-secret"
+   url                  = "https://example.invalid"
+   broker               = "far"
+   compression          = true
+   peer_username        = "back"
+   ca_cert              = var.ca
+   client_cert          = file(var.cert)
+   client_key           = file(var.key)
+   trusted_common_names = ["far"]
+   cipher_suites        = ["TLS_AES_128_GCM_SHA256"]
  }
}
resource "pontoon_subscription" "prices" {
  vpn    = pontoon_vpn.shop.name
  bridge = pontoon_bridge.in.name
  topic  = "prices/>"
+ deliver_always = true
}
resource "pontoon_rest_delivery_point" "hook" {
  vpn  = pontoon_vpn.shop.name
  name = "hook"
+ enabled = false
+ queue_binding {
+   queue          = pontoon_queue.spare["extra"].name
+   request_target = "/x?y=1"
+   headers        = { "X-Team" = "a b" }
+   substitution   = true
+ }
  queue_binding { queue = pontoon_queue.orders.name }
+ consumer {
+   name                  = "second"
+   url                   = "https://example.invalid/2"
+   enabled               = false
+   method                = "PUT"
+   connections           = 2
+   retry_delay           = "1s"
+   timeout               = "5s"
+   accepted_status_codes = [204, 200]
+   rejected_status_codes = [410]
+   username              = "hook"
+   password              = "hook-secret"
+   local_address         = "127.0.0.1"
+   auth_header_name      = "X-Key"
+   auth_header_value     = "header-secret"
+   signing_secret        = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
+   ca_cert               = var.ca
+   client_cert           = file(var.cert)
+   client_key            = file(var.key)
+   trusted_common_names  = ["app"]
+   cipher_suites         = ["TLS_AES_128_GCM_SHA256"]
+ }
  consumer {
    name        = "first"
    url         = var.webhook
    connections = 1
    retry_delay = "50ms"
  }
+ consumer {
+   name                = "third"
+   url                 = "https://example.invalid/3"
+   enabled             = false
+   oauth_token_url     = "https://example.invalid/token"
+   oauth_client_id     = "id"
+   oauth_client_secret = "oauth-secret"
+   oauth_scopes        = ["write"]
+ }
}
`

var (
	plain = regexp.MustCompile(`(?m)^\+.*\n|^-`).ReplaceAllString(everything, "")
	full  = regexp.MustCompile(`(?m)^-.*\n|^\+`).ReplaceAllString(everything, "")
)

func everythingVariables(t *testing.T, webhook string) []string {
	authority := brokertest.NewAuthority(t)
	cert, key := authority.IssueFiles("broker")
	return []string{
		"TF_VAR_webhook=" + webhook, "TF_VAR_ca=" + authority.PEM, "TF_VAR_cert=" + cert, "TF_VAR_key=" + key,
		fmt.Sprintf("TF_VAR_ports=[%d, %d]", brokertest.FreePort(t), brokertest.FreePort(t)),
	}
}

// startEverything applies one form of everything, with a webhook that refuses its messages.
func startEverything(t *testing.T, config string) (*brokertest.Broker, *terraformtest.Folder, *brokertest.Webhook) {
	b, f := start(t, config)
	hook := brokertest.NewWebhook(t)
	hook.AnswerWith(http.StatusServiceUnavailable)
	f = f.With(everythingVariables(t, hook.URL)...)
	f.Apply()
	return b, f, hook
}

func TestEveryAttributeChangesInPlaceUnderABacklog(t *testing.T) {
	b, f, hook := startEverything(t, plain)
	b.Apply(brokertest.Create(model.KindClientUsername, `{"vpn": "shop", "name": "test", "password": "p"}`))
	backlog := brokertest.Numbered(25)
	b.Publish("test@shop:p", "/TOPIC/orders/new", backlog...)
	hook.Await(1)
	before := b.Listing().Objects

	f.Write(full)
	f.Apply().Has(t, "0 added, 7 changed, 0 destroyed")
	f.PlanEmpty()
	changed, index := map[string]bool{}, regexp.MustCompile(`\[\d+\]`)
	for i, o := range b.Listing().Objects {
		for _, d := range model.Diff(before[i].Spec, o.Spec) {
			changed[string(o.Kind)+"."+index.ReplaceAllString(d.Attribute, "")] = true
		}
		for path := range o.Secrets {
			changed[string(o.Kind)+"."+index.ReplaceAllString(path, "")] = true
		}
	}
	var requireChanged func(prefix string, s *model.Schema)
	requireChanged = func(prefix string, s *model.Schema) {
		for _, a := range s.Attributes {
			if a.Block != nil {
				requireChanged(prefix+a.Name+".", a.Block)
			} else if !a.Key && !changed[prefix+a.Name] {
				t.Errorf("this test does not change %s%s", prefix, a.Name)
			}
		}
	}
	for _, kind := range model.Kinds {
		requireChanged(string(kind)+".", kind.Schema())
	}

	f.Write(plain)
	f.Apply().Has(t, "0 added, 7 changed, 0 destroyed")
	f.PlanEmpty()
	for i, o := range b.Listing().Objects {
		if o.UID != before[i].UID || !reflect.DeepEqual(o.Spec, before[i].Spec) || len(o.Secrets) != len(before[i].Secrets) {
			t.Errorf("%s did not return to its defaults: %+v", o.Label(), o)
		}
	}
	hook.AnswerWith(http.StatusOK)
	hook.Expect(backlog...)
}

func TestImportPlansEmptyOnceSecretsAreSet(t *testing.T) {
	b, first, _ := startEverything(t, full)
	var state struct {
		Resources []struct {
			Type, Name string
			Instances  []struct {
				Key        string `json:"index_key"`
				Attributes struct{ ID string }
			}
		}
	}
	readJSON(t, first.ReadFile("terraform.tfstate"), &state)
	var imports strings.Builder
	for _, r := range state.Resources {
		for _, in := range r.Instances {
			address := r.Type + "." + r.Name
			if in.Key != "" {
				address += fmt.Sprintf("[%q]", in.Key)
			}
			fmt.Fprintln(&imports, tfplan.ImportBlock(address, in.Attributes.ID))
		}
	}
	before := b.Listing().Objects

	f := terraformtest.New(t, b, full+imports.String()).With(first.Env...)
	f.Apply().Has(t, "12 imported, 0 added, 3 changed, 0 destroyed")
	f.PlanEmpty()
	for i, o := range b.Listing().Objects {
		if o.UID != before[i].UID || !reflect.DeepEqual(o.Spec, before[i].Spec) || o.SecretChanges != before[i].SecretChanges {
			t.Errorf("importing changed %s", o.Label())
		}
	}
	f.Run(0, "state", "rm", "pontoon_vpn.shop")
	f.Write(full)
	f.Run(1, "import", "pontoon_vpn.shop", "absent").Has(t, "non-existent")
	f.Run(0, "state", "rm", "pontoon_subscription.orders")
	f.Run(1, "import", "pontoon_subscription.orders", "shop/orders").Has(t, "VPN/queue|bridge/NAME/TOPIC")
}

func TestDataSourcesHaveSpecAndLiveStatus(t *testing.T) {
	b, f, hook := startEverything(t, plain)
	b.Apply(brokertest.Create(model.KindClientUsername, `{"vpn": "shop", "name": "test", "password": "p"}`))
	b.Publish("test@shop:p", "/TOPIC/orders/new", "1", "2")
	hook.Await(2)
	reader := terraformtest.New(t, b, `
data "pontoon_vpn" "it" { name = "shop" }
data "pontoon_subscription" "it" {
  vpn   = "shop"
  queue = "orders"
  topic = "orders/>"
}
data "pontoon_subscription" "prices" {
  vpn    = "shop"
  bridge = "in"
  topic  = "prices/>"
}`+dataSource("queue", "orders")+dataSource("bridge", "in")+dataSource("rest_delivery_point", "hook")+
		dataSource("client_profile", "apps")+dataSource("client_username", "app")+`
output "all" {
  value = join(" | ", [
    data.pontoon_vpn.it.status.messages, data.pontoon_queue.it.status.messages, data.pontoon_queue.it.status.consumers,
    data.pontoon_queue.it.max_spool, data.pontoon_subscription.it.id, data.pontoon_bridge.it.remote[0].window,
    data.pontoon_bridge.it.status.state, data.pontoon_rest_delivery_point.it.status.consumers[0].last_error,
    data.pontoon_client_profile.it.allow_guaranteed_send, data.pontoon_client_username.it.status.state,
    data.pontoon_subscription.prices.id,
  ])
}`)
	reader.Apply().Has(t, `"2 | 2 | 1 | 5GB | shop/queue/orders/orders/> | 255 | down | HTTP 503 Service Unavailable | true | up | shop/bridge/in/prices/>"`)
	reader.Write(dataSource("queue", "absent"))
	reader.Run(1, "plan").Has(t, `Queue "shop/absent" does not exist`)
	f.PlanEmpty()
}

func dataSource(kind, name string) string {
	return fmt.Sprintf("\ndata \"pontoon_%s\" \"it\" {\n  vpn  = \"shop\"\n  name = %q\n}\n", kind, name)
}

func TestOddNamesSurviveCreateImportAndDestroy(t *testing.T) {
	const vpn, name, topic = "é/a%2F,#$ {x}", "q/@,%25#${y} %{z} ü\"\\/../.", "a/%2F/@, #$/${t}/日本*/../>"
	config := fmt.Sprintf(`
resource "pontoon_vpn" "it" { name = %s }
resource "pontoon_subscription" "it" {
  vpn   = pontoon_vpn.it.name
  queue = pontoon_queue.it.name
  topic = %s
}
resource "pontoon_rest_delivery_point" "it" {
  vpn  = pontoon_vpn.it.name
  name = pontoon_queue.it.name
  queue_binding { queue = pontoon_queue.it.name }
  consumer {
    name    = pontoon_queue.it.name
    url     = "http://example.invalid"
    enabled = false
  }
}
data "pontoon_subscription" "it" {
  vpn   = pontoon_subscription.it.vpn
  queue = pontoon_subscription.it.queue
  topic = pontoon_subscription.it.topic
}
`, tfplan.Quote(vpn), tfplan.Quote(topic))
	for _, kind := range []string{"queue", "client_profile", "client_username"} {
		config += fmt.Sprintf("resource \"pontoon_%s\" \"it\" {\n  vpn  = pontoon_vpn.it.name\n  name = %s\n}\n", kind, tfplan.Quote(name))
	}
	b, first := start(t, config)
	first.Apply()
	for _, o := range b.Listing().Objects {
		if o.VPN() != vpn || o.Name() != name && o.Name() != topic && o.Name() != vpn {
			t.Errorf("the broker has %s", o.Label())
		}
		config += tfplan.ImportBlock(tfplan.ResourceType(o.Kind)+".it", o.ID) + "\n"
	}
	f := terraformtest.New(t, b, config)
	f.Apply().Has(t, "6 imported, 0 added, 0 changed")
	f.PlanEmpty()
	f.Run(0, "destroy", "-auto-approve")
	if left := b.Listing().Objects; len(left) > 0 {
		t.Errorf("destroy left %d objects", len(left))
	}
}
