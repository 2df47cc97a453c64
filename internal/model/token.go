package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Role says what a token may do.
type Role string

// The roles.
const (
	// RoleAdmin may do everything.
	RoleAdmin Role = "admin"
	// RolePlan may read all but messages, and dry-run.
	RolePlan Role = "plan"
)

// Operator is the name of the operator's own token, which is not stored with the others.
const Operator = "admin"

// ScopeAll in a scope stands for every VPN.
const ScopeAll = "*"

// A Scope names the VPNs that a token can see.
type Scope []string

// Everything is the scope of every VPN.
var Everything = Scope{ScopeAll}

// All reports whether the scope has every VPN, those to come included.
func (s Scope) All() bool { return slices.Contains(s, ScopeAll) }

// Covers reports whether the scope has a VPN.
func (s Scope) Covers(vpn string) bool { return s.All() || slices.Contains(s, vpn) }

// A Token is a right to use the admin API, without its secret.
type Token struct {
	// Name is what the history calls it.
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	Scope     Scope     `json:"scope"`
	Expires   time.Time `json:"expires,omitzero"`
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"created_by"`
}

// Expired reports whether the token's time is over.
func (t *Token) Expired() bool { return !t.Expires.IsZero() && !time.Now().Before(t.Expires) }

// Tokens is a list of tokens.
type Tokens struct {
	Tokens []Token `json:"tokens"`
}

// A NewToken is a token with its secret, which is shown only this once.
type NewToken struct {
	Token
	Secret string `json:"secret"`
}

// A TokenRequest asks for a token.
type TokenRequest struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Scope is every VPN unless it is set.
	Scope     Scope    `json:"scope,omitzero"`
	ExpiresIn Duration `json:"expires_in,omitzero"`
}

// TrimToken drops what an editor saves around a token.
func TrimToken(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")) }

// CheckToken reports why text cannot be a token of the admin API.
func CheckToken(text string) error {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("must be one word of visible ASCII characters")
	}
	return nil
}

var tokenName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// Check returns the faults of a request.
func (r *TokenRequest) Check() (faults Faults) {
	if !tokenName.MatchString(r.Name) {
		faults = append(faults, invalid("name", "must be 1 to 64 letters, digits and any of ._@-, and begin with a letter or digit"))
	}
	if r.Role != RoleAdmin && r.Role != RolePlan {
		faults = append(faults, invalid("role", "must be %q or %q, not %q", RoleAdmin, RolePlan, r.Role))
	}
	if r.Scope != nil && len(r.Scope) == 0 || len(r.Scope) > 1 && r.Scope.All() {
		faults = append(faults, invalid("scope", "must be names of VPNs, or only %q", ScopeAll))
	}
	for i, vpn := range r.Scope {
		if err := checkVPNName(vpn); err != nil && vpn != ScopeAll {
			faults = append(faults, invalid(fmt.Sprintf("scope[%d]", i), "%v", err))
		}
	}
	if r.ExpiresIn != "" {
		if err := DurationUpTo("876000h")(string(r.ExpiresIn)); err != nil {
			faults = append(faults, invalid("expires_in", "%v", err))
		}
	}
	return faults
}
