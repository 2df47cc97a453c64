package broker_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestATokenLastsUntilItExpiresOrIsRevoked(t *testing.T) {
	b := start(t)
	kept, brief := bearer(t, b, model.TokenRequest{Name: "deploy", Role: model.RoleAdmin}), bearer(t, b, model.TokenRequest{Name: "brief", Role: model.RolePlan, ExpiresIn: "50ms"})
	b.Restart()
	b.Do("POST", b.AdminURL()+"/v1/changesets", `{"changes": [{"op": "create", "kind": "vpn", "spec": {"name": "w"}}]}`, kept)
	brokertest.Contains(t, b.Admin("GET", "/v1/changesets?limit=1", "").Body, `"actor":"deploy"`)
	config := func(header string) brokertest.Answer { return b.Do("GET", b.AdminURL()+"/v1/config", "", header) }
	brokertest.Eventually(t, "the token expires", func() bool { return strings.Contains(config(brief).Body, "expired at") })

	_, secret, _ := strings.Cut(kept, "pontoon_")
	if strings.Contains(readFile(t, filepath.Join(b.Config.DataDir, "pontoon.db")), secret) {
		t.Error("the token is stored in clear")
	}
	b.Admin("DELETE", "/v1/tokens/deploy", "")
	for range 2 {
		if got := config(kept); got.Status != http.StatusUnauthorized {
			t.Errorf("a revoked token got %d", got.Status)
		}
		b.Restart()
	}
}

func TestABadTokenRequestNamesItsCause(t *testing.T) {
	b := start(t)
	bearer(t, b, model.TokenRequest{Name: "taken", Role: model.RolePlan})
	for body, want := range map[string]string{
		`{"name": "taken", "role": "plan"}`:                 "is another token's",
		`{"name": "admin", "role": "plan"}`:                 "is another token's",
		`{"name": "a b", "role": "plan"}`:                   "name must be 1 to 64",
		`{"name": "t"}`:                                     "role must be",
		`{"name": "t", "role": "plan", "vpns": ["v"]}`:      "vpns is not a field",
		`{"name": "t", "role": "plan", "scope": "v"}`:       "scope must not be a JSON string",
		`{"name": "t", "role": "plan", "scope": []}`:        "scope must be names of VPNs",
		`{"name": "t", "role": "plan", "expires_in": 3600}`: "expires_in must not be a JSON number",
		`{"name": "t", "role": "plan", "expires_in": "0s"}`: "expires_in must",
	} {
		brokertest.Contains(t, b.Admin("POST", "/v1/tokens", body).Body, want)
	}
	if list, err := b.Client.Tokens(t.Context()); err != nil || len(list.Tokens) != 1 {
		t.Errorf("the tokens are %v; error %v", list, err)
	}
}

// beginUpload sends the head of an admin request, and returns when the handler has begun to read its body.
func beginUpload(t *testing.T, b *brokertest.Broker, path, token string, length int) (net.Conn, *bufio.Reader) {
	t.Helper()
	conn := dial(t, b.AdminURL())
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: b\r\n%s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", path, token, length)
	answers := bufio.NewReader(conn)
	if response, err := http.ReadResponse(answers, nil); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusContinue {
		t.Fatalf("got %v, %v", response, err)
	}
	return conn, answers
}

func TestARevokedTokenCannotFinishARequest(t *testing.T) {
	b := start(t)
	const body = `{"name": "back-door", "role": "admin"}`
	conn, answers := beginUpload(t, b, "/v1/tokens", bearer(t, b, model.TokenRequest{Name: "leaked", Role: model.RoleAdmin}), len(body))
	b.Admin("DELETE", "/v1/tokens/leaked", "")
	fmt.Fprint(conn, body)
	if response, err := http.ReadResponse(answers, nil); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusUnauthorized {
		t.Errorf("got %v, %v", response, err)
	}
}
