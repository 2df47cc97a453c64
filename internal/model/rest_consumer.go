package model

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/netip"
	"strings"
)

// A RESTConsumer is an HTTP server that a delivery point sends to.
type RESTConsumer struct {
	Name                string   `json:"name"`
	URL                 string   `json:"url"`
	Enabled             bool     `json:"enabled"`
	Method              string   `json:"method"`
	Connections         int      `json:"connections"`
	RetryDelay          Duration `json:"retry_delay"`
	Timeout             Duration `json:"timeout"`
	LocalAddress        string   `json:"local_address,omitzero"`
	AcceptedStatusCodes []int    `json:"accepted_status_codes,omitzero"`
	RejectedStatusCodes []int    `json:"rejected_status_codes,omitzero"`
	Username            string   `json:"username,omitzero"`
	PasswordVersion     int      `json:"password_wo_version,omitzero"`
	AuthHeaderName      string   `json:"auth_header_name,omitzero"`
	AuthHeaderVersion   int      `json:"auth_header_value_wo_version,omitzero"`
	OAuthTokenURL       string   `json:"oauth_token_url,omitzero"`
	OAuthClientID       string   `json:"oauth_client_id,omitzero"`
	OAuthSecretVersion  int      `json:"oauth_client_secret_wo_version,omitzero"`
	OAuthScopes         []string `json:"oauth_scopes,omitzero"`
	SigningVersion      int      `json:"signing_secret_wo_version,omitzero"`
	TLS
}

var restConsumerSchema = describe[RESTConsumer]("", append([]Attribute{
	{Name: "name", Required: true, check: checkObjectName, Doc: "Name of the consumer, as status shows it."},
	{Name: "url", Required: true, check: CheckURL, Doc: "`http` or `https` URL of the server."},
	{Name: "enabled", Default: true, Doc: "Whether it is sent requests."},
	{Name: "method", Default: http.MethodPost, values: []string{http.MethodPost, http.MethodPut}, Doc: "HTTP method."},
	{Name: "connections", Default: 3, min: 1, max: 1000,
		Doc: "Connections to keep, with one request at a time on each. Order is kept only with one consumer and one connection."},
	{Name: "retry_delay", Default: "3s", check: DurationUpTo("1h"), Doc: "How long a connection rests after a failure."},
	{Name: "timeout", Default: "30s", check: DurationUpTo("1h"), Doc: "How long a request may take."},
	{Name: "local_address", check: checkIP, Doc: "IP address of this host that its connections come from."},
	{Name: "accepted_status_codes", min: 200, max: 299, Doc: "Statuses that acknowledge a message. Unset, any 2xx."},
	{Name: "rejected_status_codes", min: 400, max: 599,
		Doc: "Statuses that send a message straight to its queue's dead message queue, if it has one."},
	{Name: "username", check: checkUsername, Doc: "Username for Basic authentication."},
	{Name: "password", Type: Secret, check: checkPassword, Doc: "Password for Basic authentication."},
	{Name: "auth_header_name", check: checkHeaderName, Doc: "Name of a header whose value is secret, such as `X-Api-Key`."},
	{Name: "auth_header_value", Type: Secret, check: checkPassword, Doc: "Value of that header."},
	{Name: "oauth_token_url", check: CheckURL, Doc: "Token endpoint for OAuth 2 client credentials."},
	{Name: "oauth_client_id", check: checkVisible, Doc: "OAuth 2 client ID."},
	{Name: "oauth_client_secret", Type: Secret, check: checkPassword, Doc: "OAuth 2 client secret."},
	{Name: "oauth_scopes", check: checkScope, Doc: "OAuth 2 scopes to ask for."},
	{Name: "signing_secret", Type: Secret, check: checkSigningSecret, Doc: "Secret, `whsec_` and base64, that signs each request as Standard Webhooks says."},
}, tlsAttributes()...)...)

func (c *RESTConsumer) checkRules(r ruleChecker) {
	if c.AcceptedStatusCodes != nil && len(c.AcceptedStatusCodes) == 0 {
		r.fail("accepted_status_codes", "must not be empty, or no message could ever be delivered")
	}
	r.needs("password", "username", c.Username)
	r.pair("auth_header_name", c.AuthHeaderName, "auth_header_value", c.AuthHeaderVersion)
	r.pair("oauth_client_id", c.OAuthClientID, "oauth_client_secret", c.OAuthSecretVersion)
	switch oauth := c.OAuthTokenURL != ""; {
	case oauth && c.OAuthClientID == "":
		r.fail("oauth_token_url", "needs oauth_client_id", "oauth_client_id")
	case !oauth && c.OAuthClientID != "":
		r.fail("oauth_client_id", "needs oauth_token_url", "oauth_token_url")
	case !oauth && c.OAuthScopes != nil:
		r.fail("oauth_scopes", "needs oauth_token_url", "oauth_token_url")
	case oauth && c.Username != "":
		r.fail("oauth_token_url", "cannot be used with username, since both set Authorization", "username")
	case strings.EqualFold(c.AuthHeaderName, "Authorization") && (oauth || c.Username != ""):
		r.fail("auth_header_name", "cannot be Authorization, which username or OAuth sets", "username", "oauth_token_url")
	}
	c.check(r, isHTTPS(c.URL))
}

func (c *RESTConsumer) secretOwner(secret string) ([]string, string) {
	if secret == "oauth_client_secret" {
		return []string{c.URL, c.OAuthTokenURL, c.OAuthClientID}, c.Name
	}
	return []string{c.URL, c.Username}, c.Name
}

// SigningKey returns the key in a Standard Webhooks secret.
func SigningKey(secret string) ([]byte, error) {
	const minBytes = 16
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < minBytes {
		return nil, errors.New(`must be "whsec_" and at least 16 bytes in base64, as from: echo whsec_$(openssl rand -base64 32)`)
	}
	return key, nil
}

func checkSigningSecret(secret string) error {
	_, err := SigningKey(secret)
	return err
}

func checkIP(text string) error {
	if _, err := netip.ParseAddr(text); err != nil {
		return errors.New("must be an IP address, without a port")
	}
	return nil
}

func checkScope(scope string) error {
	if strings.Contains(scope, " ") {
		return errors.New("must be one scope: give each an element of its own")
	}
	return checkVisible(scope)
}
