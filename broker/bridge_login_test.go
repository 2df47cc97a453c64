package broker_test

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// startSite starts a broker whose VPN "v" is a site, with the queue "q" for the topic "t".
func startSite(t *testing.T, name string, options ...func(*broker.Config)) *brokertest.Broker {
	t.Helper()
	b := brokertest.Start(t, append(options, brokertest.Named(name), brokertest.FixedPorts(t))...)
	b.Apply(append(site("v"), queue("v/q"), subscribe("v/q", "t"))...)
	return b
}

// startSites runs a test in parallel, on two sites.
func startSites(t *testing.T, options ...func(*broker.Config)) (near, far *brokertest.Broker) {
	t.Helper()
	t.Parallel()
	return startSite(t, "near", options...), startSite(t, "far", options...)
}

// at returns a remote for the site at a URL, with more attributes.
func at(url string, attributes ...string) string {
	return with(remote("v"), append(attributes, fmt.Sprintf(`"url": %q`, url))...)
}

func with(object string, attributes ...string) string {
	return "{" + strings.Join(append(attributes, object[1:]), ", ")
}

func TestABridgeIsAnOrdinaryClientOfAnotherBroker(t *testing.T) {
	near, far := startSites(t)
	near.Apply(pull("v", at(far.RESTURL()+"/")))
	far.Publish("v", "/t", "1")
	near.AwaitMessages("v/q", 1)
	if s := awaitBridge(t, near, "v/in", model.Up, ""); s.RemoteBroker != "far" || s.Connection != "outbound" || s.Shared || vpnStatus(far, "v").Connections == 0 {
		t.Errorf("the status is %+v", s)
	}

	good := site("v")
	for _, c := range []struct {
		breaks, mends model.Change
		reason        string
	}{
		{spec(model.KindClientUsername, "v/link", `"client_profile": "bridges", "password": "new"`), good[2], "wrong VPN, username or password"},
		{user("v/link", `"client_profile": "bridges", "enabled": false`), good[2], "disabled"},
		{spec(model.KindClientProfile, "v/bridges"), good[1], "does not allow bridge connections"},
		{queue("v/out", `"consumers": ["other"]`), good[3], "not among the queue's consumers"},
		{queue("v/out", `"access_type": "non-exclusive"`), good[3], "not exclusive"},
	} {
		far.Apply(changed(c.breaks))
		awaitBridge(t, near, "v/in", model.Down, c.reason)
		far.Apply(changed(c.mends))
		awaitBridge(t, near, "v/in", model.Up, "")
	}

	for remote, reason := range map[string]string{
		at(far.RESTURL(), `"broker": "other"`): `calls itself "far", not "other"`,
		at(far.AdminURL()):                     "must be a broker's REST listener",
		at(near.RESTURL()):                     "the bridge's own VPN",
		at(fmt.Sprint("http://127.0.0.1:", brokertest.FreePort(t))): "refused",
	} {
		near.Apply(changed(pull("v", remote)))
		awaitBridge(t, near, "v/in", model.Down, reason)
	}
}

func TestABridgeKeepsOutOfDeniedRanges(t *testing.T) {
	near, far := startSites(t, func(c *broker.Config) { c.DenyOutbound = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	near.Apply(pull("v", at(far.RESTURL())))
	awaitBridge(t, near, "v/in", model.Down, "may not connect")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// secureAs is an option with which a broker speaks TLS under its own name.
func secureAs(a *brokertest.Authority, name string) func(*broker.Config) {
	return func(c *broker.Config) { c.TLSCertFile, c.TLSKeyFile = a.IssueFiles(name) }
}

func TestABridgeChecksTheRemotesCertificate(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	near, far := startSite(t, "near"), startSite(t, "far", secureAs(authority, "far"))
	ca := fmt.Sprintf(`"ca_cert": %q`, authority.PEM)
	near.Apply(pull("v", at(far.RESTURL(), ca)))
	awaitBridge(t, near, "v/in", model.Up, "")
	for attributes, reason := range map[string]string{
		fmt.Sprintf(`"ca_cert": %q`, brokertest.NewAuthority(t).PEM):          "unknown authority",
		ca + `, "trusted_common_names": ["other"]`:                            `common name "far"`,
		ca + `, "trusted_common_names": ["other", "far"]`:                     "",
		ca + `, "cipher_suites": ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]`:   "handshake failure",
		ca + `, "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"]`: "",
	} {
		near.Apply(changed(pull("v", at(far.RESTURL(), attributes))))
		if reason == "" {
			awaitBridge(t, near, "v/in", model.Up, "")
		} else {
			awaitBridge(t, near, "v/in", model.Down, reason)
		}
	}
}

func TestABridgeLogsInByItsOwnCertificateOrItsBrokers(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	near, far := startSite(t, "near", secureAs(authority, "near")), startSite(t, "far", secureAs(authority, "far"))
	far.Apply(changed(create(model.KindVPN, `{"name": "v", "client_ca": %q}`, authority.PEM)),
		changed(queue("v/out", `"consumers": ["link"]`)), spec(model.KindClientUsername, "v/near", `"client_profile": "bridges"`))
	nameless := fmt.Sprintf(`{"vpn": "v", "queue": "out", "url": %q, "ca_cert": %q}`, far.RESTURL(), authority.PEM)
	presenting := func(a *brokertest.Authority) string {
		cert, key := a.IssueFiles("link")
		return with(nameless, fmt.Sprintf(`"client_cert": %q, "client_key": %q`, readFile(t, cert), readFile(t, key)))
	}

	near.Apply(pull("v", presenting(authority)))
	awaitBridge(t, near, "v/in", model.Up, "")
	near.Apply(changed(pull("v", presenting(brokertest.NewAuthority(t)))))
	awaitBridge(t, near, "v/in", model.Down, "wrong VPN, username or password")
	near.Apply(changed(pull("v", with(nameless, `"client_key": null`))))
	awaitBridge(t, near, "v/in", model.Down, "not among the queue's consumers")
	far.Apply(changed(queue("v/out", `"consumers": ["near"]`)))
	awaitBridge(t, near, "v/in", model.Up, "")
}

func TestALinkOfAnotherVersionIsRefused(t *testing.T) {
	b := start(t)
	answer := b.Do("GET", b.RESTURL()+"/_pontoon/v1/bridge", "", "Connection: Upgrade", "Upgrade: websocket", "Sec-Websocket-Version: 13",
		"Sec-Websocket-Key: AAAAAAAAAAAAAAAAAAAAAA==", "Sec-Websocket-Protocol: pontoon-link.2")
	if answer.Status != 426 || !strings.Contains(answer.Body, "pontoon-link.1") {
		t.Errorf("got %+v", answer)
	}
}

func TestABridgeWithNothingToLogInWithSaysSo(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	near, far := startSite(t, "near"), startSite(t, "far", secureAs(authority, "far"))
	near.Apply(pull("v", fmt.Sprintf(`{"vpn": "v", "url": %q, "ca_cert": %q}`, far.RESTURL(), authority.PEM)))
	awaitBridge(t, near, "v/in", model.Down, "neither a password nor a certificate")
}
