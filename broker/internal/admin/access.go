package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// An access says who may use a route. Each has those after it too.
type access int

const (
	anyone access = iota
	planners
	admins
	// owners are the admins of every VPN.
	owners
)

var needs = map[access]string{planners: "any token", admins: "a token with the role admin", owners: "a token with the role admin for all VPNs"}

var operator = &model.Token{Name: model.Operator, Role: model.RoleAdmin, Scope: model.Everything}

func (a *api) authenticate(r *http.Request) (*model.Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	token := a.engine.Token(secret)
	if hash := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(hash[:], a.operatorHash[:]) == 1 {
		token = operator
	}
	switch {
	case secret == "" || !strings.EqualFold(scheme, "Bearer"):
		return nil, problem(http.StatusUnauthorized, `there is no token: send "Authorization: Bearer TOKEN"`)
	case token == nil:
		return nil, problem(http.StatusUnauthorized, "the token is wrong or revoked")
	case token.Expired():
		return nil, problem(http.StatusUnauthorized, "the token %q expired at %s", token.Name, token.Expires.Format(time.RFC3339))
	}
	return token, nil
}

func (r *request) require(a access) error {
	if a >= admins && r.token.Role != model.RoleAdmin || a == owners && !r.token.Scope.All() {
		return problem(http.StatusForbidden, "this needs %s, which %q is not", needs[a], r.token.Name)
	}
	return nil
}

// within refuses a VPN outside the token's scope. It comes before any look at whether the VPN exists.
func (r *request) within(vpn string) error {
	if !r.token.Scope.Covers(vpn) {
		return engine.OutOfScope(vpn)
	}
	return nil
}
