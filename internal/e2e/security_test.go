package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestAPlanTokenIsEnoughToPlanCheckAndFindDrift(t *testing.T) {
	b, f := start(t, shop+queue("orders", ""))
	f.Apply()
	b.Apply(brokertest.Create(model.KindVPN, `{"name": "hidden"}`))
	f.Pontoon(1, "token", "create", "ci", "--role=plan", "--vpn=").Has(t, "--vpn is empty")
	secret := f.Pontoon(0, "token", "create", "ci", "--role=plan", "--vpn=shop", "--expires-in=1h").Stdout
	f.Pontoon(0, "token", "list").Has(t, "ci plan shop 20")

	ci := f.With("PONTOON_TOKEN=" + strings.ReplaceAll(secret, "\n", "\r\n"))
	ci.PlanEmpty()
	ci.Pontoon(0, "drift")
	f.Write(shop + queue("orders", "") + subscription + `
resource "pontoon_bridge" "in" {
  vpn  = pontoon_vpn.shop.name
  name = "in"
  remote {
    vpn      = "hidden"
    username = "u"
    password = "p"
  }
}`)
	ci.Run(2, "plan", "-detailed-exitcode")
	if report := ci.Pontoon(0, "check", "--format=json").Stdout; strings.Contains(report, "bridge_remote") {
		t.Errorf("the check speaks of a VPN that it cannot see:\n%s", report)
	}
	ci.Pontoon(1, "apply", "--auto-approve").Has(t, "role admin")
	ci.Pontoon(1, "queue", "browse", "shop", "orders").Has(t, "role admin")

	f.Pontoon(0, "token", "revoke", "ci").Has(t, "Revoked")
	ci.Pontoon(1, "status").Has(t, "wrong or revoked")
}

func TestNoSecretShowsAnywhere(t *testing.T) {
	t.Parallel()
	const marker = "m4rk3r"
	log, hook := &brokertest.Log{}, brokertest.NewWebhook(t)
	b := brokertest.Start(t, log.Record)
	hook.AnswerWith(http.StatusUnauthorized)
	cert, key := brokertest.NewAuthority(t).IssueFiles("client")
	signing := base64.StdEncoding.EncodeToString([]byte(strings.Repeat(marker, 4)))
	config := func(version int) string {
		return strings.NewReplacer("SECRET", fmt.Sprintf(`"%s%d"`, marker, version), "HOOK", hook.URL, "REST", b.RESTURL(), "SIGNING", signing, "CERT", cert, "KEY", key).Replace(shop + queue("orders", "") + subscription + `
resource "pontoon_client_username" "app" {
  vpn      = pontoon_vpn.shop.name
  name     = "app"
  password = SECRET
}
resource "pontoon_bridge" "in" {
  vpn         = pontoon_vpn.shop.name
  name        = "in"
  retry_delay = "10ms"
  remote {
    url      = "REST"
    vpn      = "absent"
    username = "u"
    password = SECRET
  }
  remote {
    url         = replace("REST", "http", "https")
    vpn         = "absent"
    client_cert = file("CERT")
    client_key  = file("KEY")
  }
}
resource "pontoon_rest_delivery_point" "hook" {
  vpn  = pontoon_vpn.shop.name
  name = "hook"
  queue_binding { queue = pontoon_queue.orders.name }
  consumer {
    name              = "basic"
    url               = "HOOK"
    username          = "u"
    password          = SECRET
    auth_header_name  = "X-Key"
    auth_header_value = SECRET
    signing_secret    = "whsec_SIGNING"
  }
  consumer {
    name                = "oauth"
    url                 = "HOOK"
    oauth_token_url     = "HOOK/token"
    oauth_client_id     = "id"
    oauth_client_secret = SECRET
  }
}`)
	}
	f := terraformtest.New(t, b, config(1))
	shown := map[string]string{"apply": f.Pontoon(0, "apply", "--auto-approve").String()}
	token := strings.TrimSpace(f.Pontoon(0, "token", "create", "ci", "--role=plan").Stdout)
	b.Publish("shop", "/orders/1", brokertest.Numbered(10)...)
	brokertest.Eventually(t, "everything has failed", func() bool {
		consumers := b.Object(model.KindDeliveryPoint, "shop/hook").Status.(*model.DeliveryPointStatus).Consumers
		bridge := b.Object(model.KindBridge, "shop/in").Status.Summary().Reason
		shown["bridge: "+bridge] = "because " + bridge
		return consumers[0].Failed > 0 && consumers[1].Failed > 0 && strings.Contains(bridge, "https://")
	})

	f.Write(config(2))
	for _, command := range []string{"check", "check --format=json", "apply --auto-approve", "drift --format=json", "export", "history", "history --format=json", "status --format=json", "token list --format=json"} {
		shown[command] = f.Pontoon(0, strings.Fields(command)...).String()
	}
	for _, path := range []string{"/metrics", "/v1/config", "/v1/objects/bridge/shop%2Fin", "/v1/objects/rest_delivery_point/shop%2Fhook"} {
		shown[path] = b.Admin("GET", path, "").Body
	}
	for _, secret := range []string{`"%s\u0000"`, `["%s"]`, `{"%s": 1}`, `"%s`, `%s`, `"x", "password_wo": "%s"`} {
		for _, request := range []string{
			`"create", "kind": "client_username", "spec": {"vpn": "shop", "name": "app", "password": ` + secret + `}`,
			`"create", "kind": "rest_delivery_point", "spec": {"consumer": [{"signing_secret": ` + secret + `, "client_key": ` + secret + `, "url": "http://u:%s@x/"}]}`,
			`"delete", "kind": "client_username", "id": "shop/app", "if": {"spec": {"password": ` + secret + `}}`,
		} {
			shown[request] = b.Admin("POST", "/v1/changesets?dry_run=true", `{"changes": [{"op": `+strings.ReplaceAll(request, "%s", marker)+`}]}`).Body
		}
	}
	shown["login"] = b.Post("app@shop:"+marker, "/t", "").Body
	shown["token"] = f.With("PONTOON_TOKEN="+marker).Pontoon(1, "status").String() + f.With("PONTOON_TOKEN=a "+marker).Pontoon(1, "status").String()
	shown["log"] = log.String()
	brokertest.Contains(t, shown["log"], "a bridge is down", "a webhook request failed")

	f.Dir = "/"
	keyLine := strings.Split(f.ReadFile(key), "\n")[2]
	basic := base64.StdEncoding.EncodeToString([]byte("u:" + marker))[:10]
	for where, text := range shown {
		for _, secret := range []string{marker, signing, keyLine, basic, token, b.AdminToken(), "argon2id"} {
			if text == "" || strings.Contains(text, secret) {
				t.Errorf("%s shows %s:\n%s", where, secret, text)
			}
		}
	}
}
