package broker_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// routes has a request for each route, about the VPN "VPN", and those who may make it: n for nobody in particular, p and
// a for the roles in a token of that VPN alone, and P and A for the roles in a token of all.
var routes = []struct{ operation, request, body, allowed string }{
	{"getHealth", "GET /healthz", "", "npaPA"},
	{"getReadiness", "GET /readyz", "", "npaPA"},
	{"getOpenAPI", "GET /openapi.json", "", "npaPA"},
	{"getMetrics", "GET /metrics", "", "paPA"},
	{"getConfig", "GET /v1/config", "", "paPA"},
	{"getHistory", "GET /v1/changesets?limit=5", "", "paPA"},
	{"getObject", "GET /v1/objects/bridge/VPN%2Fin", "", "paPA"},
	{"getHCL", "GET /v1/hcl/bridge/VPN%2Fin", "", "paPA"},
	{"getRoute", "GET /v1/route?vpn=VPN&topic=%23P2P/QUE/q", "", "paPA"},
	{"listConsumers", "GET /v1/queues/VPN%2Fq/consumers", "", "paPA"},
	{"getStatus", "GET /v1/status", "", "paPA"},
	{"getStatus", "GET /v1/status?vpn=VPN", "", "paPA"},
	{"listSessions", "GET /v1/sessions", "", "paPA"},
	{"listSessions", "GET /v1/sessions?vpn=VPN", "", "paPA"},
	{"applyChangeset", "POST /v1/changesets?dry_run=true", `{"changes": [{"op": "create", "kind": "queue", "spec": {"vpn": "VPN", "name": "new"}}]}`, "paPA"},
	{"applyChangeset", "POST /v1/changesets?dry_run=false", `{"changes": [{"op": "update", "kind": "queue", "spec": {"vpn": "VPN", "name": "q", "max_ttl": "1h"}}]}`, "aA"},
	{"mark", "POST /v1/marks", `{"source": "s", "objects": [{"kind": "vpn", "id": "VPN", "uid": "u"}]}`, "aA"},
	{"publish", "POST /v1/vpns/VPN/messages", `{"topic": "#P2P/QUE/q", "payload": "eA==", "properties": [{"name": "k", "value": "v"}]}`, "aA"},
	{"browse", "GET /v1/queues/VPN%2Fq/messages", "", "aA"},
	{"redrive", "POST /v1/queues/VPN%2Fq/redrive", "", "aA"},
	{"purge", "POST /v1/queues/VPN%2Fq/purge", "", "aA"},
	{"deleteSession", "DELETE /v1/sessions?vpn=VPN&client_id=device", "", "aA"},
	{"createToken", "POST /v1/tokens", `{"name": "new", "role": "plan", "scope": ["v"], "expires_in": "1h"}`, "A"},
	{"listTokens", "GET /v1/tokens", "", "A"},
	{"revokeToken", "DELETE /v1/tokens/new", "", "A"},
	{"backUp", "GET /v1/backup", "", "A"},
}

// furnish gives a VPN an object of each kind, and a session.
func furnish(t *testing.T, b *brokertest.Broker, vpn string) {
	t.Helper()
	b.Apply(append(site(vpn)[1:], queue(vpn+"/q"), pull(vpn, remote("nowhere")), deliver(vpn+"/out", consumer(brokertest.NewWebhook(t))))...)
	connect5(t, b, "device", as("link@"+vpn), persistent).subscribe("t", 1)
}

// bearer creates a token and returns its header.
func bearer(t *testing.T, b *brokertest.Broker, request model.TokenRequest) string {
	t.Helper()
	token, err := b.Client.CreateToken(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return "Authorization: Bearer " + token.Secret
}

// describedBy returns a function that checks an exchange against the broker's OpenAPI document, in which it allows no
// property that is not listed, and the IDs of that document's operations.
func describedBy(t *testing.T, b *brokertest.Broker) (check func(operation, method, path, body string, answer brokertest.Answer), operations map[string]bool) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(b.Admin("GET", "/openapi.json", "").Body))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range document.Components.Schemas {
		if len(s.Value.Properties) > 0 {
			s.Value.AdditionalProperties.Has = new(false)
		}
	}
	router, err := legacy.NewRouter(document) // which validates it
	if err != nil {
		t.Fatal(err)
	}
	operations = map[string]bool{}
	for _, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			operations[operation.OperationID] = true
		}
	}
	return func(operation, method, path, body string, answer brokertest.Answer) {
		t.Helper()
		r := httptest.NewRequest(method, strings.ReplaceAll(path, "%2F", "-"), strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		in := &openapi3filter.RequestValidationInput{Request: r, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}}
		if in.Route, in.PathParams, err = router.FindRoute(r); err != nil || in.Route.Operation.OperationID != operation {
			t.Fatalf("%s is not %s: %v", path, operation, err)
		}
		out := &openapi3filter.ResponseValidationInput{RequestValidationInput: in, Status: answer.Status, Header: answer.Header}
		for _, err := range []error{openapi3filter.ValidateRequest(t.Context(), in), openapi3filter.ValidateResponse(t.Context(), out.SetBodyBytes([]byte(answer.Body)))} {
			if err != nil {
				t.Errorf("%s, answered %d: %.1500v", operation, answer.Status, err)
			}
		}
	}, operations
}

func TestEveryRouteWithEveryRoleAnswersAsDocumented(t *testing.T) {
	t.Parallel()
	for _, holder := range "npaPA" {
		t.Run(string(holder), func(t *testing.T) {
			b := start(t)
			furnish(t, b, "v")
			check, unwalked := describedBy(t, b)
			headers, refusal := []string{"X: y", "Authorization: Bearer ", "Authorization: Bearer wrong", "Authorization: Basic " + b.AdminToken()}, http.StatusUnauthorized
			if holder != 'n' {
				headers, refusal = []string{bearer(t, b, map[rune]model.TokenRequest{
					'p': {Name: "t", Role: model.RolePlan, Scope: model.Scope{"v"}}, 'P': {Name: "t", Role: model.RolePlan},
					'a': {Name: "t", Role: model.RoleAdmin, Scope: model.Scope{"v"}}, 'A': {Name: "t", Role: model.RoleAdmin},
				}[holder])}, http.StatusForbidden
			}
			for _, route := range routes {
				method, path, _ := strings.Cut(strings.ReplaceAll(route.request, "VPN", "v"), " ")
				body, want := strings.ReplaceAll(route.body, "VPN", "v"), refusal
				if strings.ContainsRune(route.allowed, holder) {
					want = http.StatusOK
				}
				for _, header := range headers {
					answer := b.Do(method, b.AdminURL()+path, body, header)
					if check(route.operation, method, path, body, answer); answer.Status != want {
						t.Errorf("%s: got %d %s, want %d", route.request, answer.Status, answer.Body, want)
					}
				}
				delete(unwalked, route.operation)
			}
			if len(unwalked) > 0 {
				t.Errorf("the test leaves out %v", unwalked)
			}
		})
	}
}

func TestALimitedTokenLearnsNothingOfOtherVPNs(t *testing.T) {
	port := brokertest.FreePort(t)
	b := start(t, create(model.KindVPN, `{"name": "hidden", "rest_port": %d}`, port))
	furnish(t, b, "v")
	furnish(t, b, "hidden")
	token := bearer(t, b, model.TokenRequest{Name: "team", Role: model.RoleAdmin, Scope: model.Scope{"v"}})
	ask := func(request, body, vpn string) brokertest.Answer {
		method, path, _ := strings.Cut(strings.ReplaceAll(request, "VPN", vpn), " ")
		return b.Do(method, b.AdminURL()+path, strings.ReplaceAll(body, "VPN", vpn), token)
	}
	alike := func(request, body string) {
		t.Helper()
		there, absent := ask(request, body, "hidden"), ask(request, body, "absent")
		if there.Status == http.StatusOK || there.Body != strings.ReplaceAll(absent.Body, "absent", "hidden") {
			t.Errorf("%s %s tells them apart:\n%s%s", request, body, there.Body, absent.Body)
		}
	}
	for _, route := range routes {
		if strings.Contains(route.request+route.body, "VPN") {
			alike(route.request, route.body)
		}
		if answer := ask(route.request, route.body, "v"); strings.Contains(answer.Body, "hidden") {
			t.Errorf("%s: %s", route.request, answer.Body)
		}
	}
	for _, change := range []model.Change{vpn("VPN"), changed(vpn("VPN")), remove(model.KindVPN, "VPN"), remove(model.KindQueue, "VPN/q"),
		queue("VPN/q", `"max_spool": "bad"`), queue("VPN/r", `"dead_message_queue": "q"`), subscribe("VPN/q", "t")} {
		body, _ := json.Marshal(model.Changeset{Changes: []model.Change{change}})
		alike("POST /v1/changesets?dry_run=true", string(body))
	}
	taken := ask("POST /v1/changesets", fmt.Sprintf(`{"changes": [{"op": "update", "kind": "vpn", "spec": {"name": "v", "rest_port": %d}}]}`, port), "v")
	if metrics := ask("GET /metrics", "", "v").Body; taken.Status != http.StatusConflict || strings.Contains(taken.Body, "hidden") || strings.Contains(metrics, "pontoon_store_bytes") {
		t.Errorf("the answers are %s and %s", taken.Body, metrics)
	}
}

func TestLongAnswersComeInGzipOnlyIfAsked(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	for i := range 10 {
		b.Apply(site(fmt.Sprint("v", i))...)
	}
	for _, path := range []string{"/v1/config", "/v1/status", "/v1/changesets"} {
		plain, packed := b.Admin("GET", path, "", "Accept-Encoding: identity"), b.Admin("GET", path, "", "Accept-Encoding: gzip")
		if plain.Header.Get("Content-Encoding") != "" || packed.Header.Get("Content-Encoding") != "gzip" || len(packed.Body) > len(plain.Body)/2 {
			t.Fatalf("%s is %d bytes with %v, and %d with %v", path, len(plain.Body), plain.Header, len(packed.Body), packed.Header)
		}
		reader, err := gzip.NewReader(strings.NewReader(packed.Body))
		if err != nil {
			t.Fatal(err)
		}
		unpacked, err := io.ReadAll(reader)
		if err != nil || !json.Valid(unpacked) || !json.Valid([]byte(plain.Body)) {
			t.Errorf("%s gives %s, and in gzip %s (%v)", path, plain.Body, unpacked, err)
		}
		brokertest.Contains(t, string(unpacked), `"v0`, `"v9`)
	}
}
