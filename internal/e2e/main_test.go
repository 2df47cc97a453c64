package e2e

import (
	"encoding/json"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
)

func TestMain(m *testing.M) { terraformtest.Main(m) }

// start runs a test in parallel, with a broker and a folder of its own.
func start(t *testing.T, config string) (*brokertest.Broker, *terraformtest.Folder) {
	t.Helper()
	t.Parallel()
	b := brokertest.Start(t)
	return b, terraformtest.New(t, b, config)
}

// proxy returns the URL of a server that hands each request, with a way to pass it on to the broker, to handle.
func proxy(t *testing.T, b *brokertest.Broker, handle func(w http.ResponseWriter, r *http.Request, broker http.Handler)) string {
	target, _ := url.Parse(b.AdminURL())
	next := httputil.NewSingleHostReverseProxy(target)
	next.ErrorLog = log.New(t.Output(), "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(server.Close)
	return server.URL
}

// relay sends on an answer that was held back.
func relay(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

const shop = `
resource "pontoon_vpn" "shop" {
  name            = "shop"
  allow_anonymous = true
}
`

// queue returns a queue in the VPN shop, with more attributes.
func queue(name, attributes string) string {
	return `
resource "pontoon_queue" "` + name + `" {
  vpn  = pontoon_vpn.shop.name
  name = "` + name + `"
  ` + attributes + `
}
`
}

const subscription = `
resource "pontoon_subscription" "orders" {
  vpn   = pontoon_vpn.shop.name
  queue = pontoon_queue.orders.name
  topic = "orders/>"
}
`

func readJSON(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
}
