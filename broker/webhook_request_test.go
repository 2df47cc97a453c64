package broker_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eclipse/paho.golang/paho"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// serve starts an HTTP server, with TLS if there are settings for it, and returns it as a consumer's attributes want it.
func serve(t *testing.T, config *tls.Config, handle http.HandlerFunc) *brokertest.Webhook {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if server.TLS = config; config != nil {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return &brokertest.Webhook{Server: server}
}

func TestAWebhooksAnswerIsTheReply(t *testing.T) {
	app := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "text/x-answer")
		w.Header().Set("Solace-User-Property-Cached", "true; type=bool")
		w.Header().Set("Solace-Reply-To-Destination", r.Header.Get("Solace-Reply-To-Destination"))
		if string(body) == "too much" {
			body = make([]byte, 10_000_001)
		}
		_, _ = w.Write(append([]byte("re: "), body...))
	})
	b := start(t, queue("v/q"), subscribe("v/q", "ask"), queue("v/replies", `"ingress_enabled": false`), deliver("v/q", consumer(app)))
	got := b.Post("v", "/ask", "rest", "Solace-Reply-Wait-Time-In-ms: 60000", "Solace-Correlation-ID: 7")
	if h := got.Header; got.Body != "re: rest" || h.Get("Content-Type") != "text/x-answer" || h.Get("Solace-Correlation-ID") != "7" ||
		h.Get("Solace-User-Property-Cached") != "true; type=bool" {
		t.Errorf("the REST requester got %+v", got)
	}
	c := connect5(t, b, "c")
	c.subscribe("answers", 1)
	for _, body := range []string{"too much", "mqtt"} {
		c.send(&paho.Publish{Topic: "ask", QoS: 1, Payload: []byte(body), Properties: &paho.PublishProperties{ResponseTopic: "answers", CorrelationData: []byte{0, 1}}})
	}
	if p := c.expect("re: mqtt").Properties; string(p.CorrelationData) != "\x00\x01" || p.User.Get("Cached") != "true" {
		t.Errorf("the MQTT requester got %+v", p)
	}
	if s := pointStatus(b, "v/q").Consumers[0]; s.RepliesDropped != 1 || !strings.Contains(s.LastError, "larger than") {
		t.Errorf("the status is %+v", s)
	}

	b.Post("v", "/ask", "given up", "Solace-Reply-To-Destination: /QUEUE/replies")
	brokertest.Eventually(t, "the reply is dropped", func() bool { return pointStatus(b, "v/q").Consumers[0].RepliesDropped == 2 })
	b.Apply(changed(deliver("v/q", strings.Replace(consumer(app), "5ms", "1h", 1))))
	b.Post("v", "/ask", "kept", "Solace-Reply-To-Destination: /QUEUE/replies")
	awaitPoint(t, b, "v/q", model.Down, "publish the reply")
	b.Apply(changed(queue("v/replies")), changed(deliver("v/q", consumer(app))))
	b.AwaitMessages("v/q", 0)
	b.AwaitMessages("v/replies", 1)

	b.Post("v", "/ask", "echoed", "Solace-Reply-To-Destination: /QUEUE/q")
	b.AwaitMessages("v/q", 0) // the reply, which comes to the webhook too, asks for none
}

func TestSwitchingProtocolsIsAFailureLikeAnyOther(t *testing.T) {
	app := serve(t, nil, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: x\r\nConnection: Upgrade\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	b := start(t, queue("v/q"), deliver("v/q", consumer(app)))
	b.Publish("v", "/QUEUE/q", "1")
	awaitPoint(t, b, "v/q", model.Down, "HTTP 101")
}

func TestSubstitutionKeepsWhatAPublisherWroteAsText(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	b := start(t, queue("v/q"), subscribe("v/q", ">"), spec(model.KindDeliveryPoint, "v/p", consumer(hook), `"queue_binding": [{
		"queue": "q", "substitution": true, "request_target": "/in/${topic()}?id=${msgId()}",
		"headers": {"X-Tenant": "${userProperty(\"tenantId\")}", "Solace-User-Property-role": "fixed"}}]`))
	b.Post("v", "/a/%2E%2E/%2E%2E/b%3Fx=1", "", "Solace-Message-ID: 1&admin=true", "Solace-User-Property-tenantId: t%0D%0AX-Admin: true", "Solace-User-Property-ROLE: admin")
	got := hook.Await(1)[0]
	if h := got.Header; got.Target != "/in/a/%252E%252E/%252E%252E/b%3Fx=1?id=1%26admin%3Dtrue" || h.Get("X-Tenant") != "t%0D%0AX-Admin: true" ||
		h.Get("X-Admin") != "" || fmt.Sprint(h["Solace-User-Property-Role"]) != "[fixed]" {
		t.Errorf("got %+v", got)
	}
}

func TestASecretHeaderAndASignature(t *testing.T) {
	hook, key := brokertest.NewWebhook(t), []byte("twenty-four bytes of key")
	header := `"auth_header_name": "x-api-key"`
	b := start(t, queue("v/q"), deliver("v/q", consumer(hook, header)))
	b.Publish("v", "/QUEUE/q", `{"a": 1}`)
	awaitPoint(t, b, "v/q", model.Down, "auth_header_value is not set")
	b.Apply(changed(deliver("v/q", consumer(hook, header, `"auth_header_value": "k"`, `"signing_secret": "whsec_`+base64.StdEncoding.EncodeToString(key)+`"`))))
	h := hook.Await(1)[0].Header
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(h.Get("webhook-id") + "." + h.Get("webhook-timestamp") + `.{"a": 1}`))
	if h.Get("X-Api-Key") != "k" || h.Get("webhook-id") != h.Get("Pontoon-Delivery-Id") || len(h.Get("webhook-timestamp")) != 10 ||
		h.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		t.Errorf("got %v", h)
	}
}

func TestAnOAuthTokenIsCachedAndRenewedOn401(t *testing.T) {
	var issued, valid atomic.Int32
	endpoint := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "id" || secret != "right" || r.FormValue("scope") != "a b" || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(401)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "got %s%s"}`, secret, r.FormValue("client_secret"))
			return
		}
		valid.Store(issued.Add(1))
		fmt.Fprintf(w, `{"access_token": "t%d", "token_type": "bearer", "expires_in": 3600}`, valid.Load())
	})
	hook := brokertest.NewWebhook(t)
	hook.Answer(func(_ http.ResponseWriter, r brokertest.Request) int {
		return map[bool]int{true: 200, false: 401}[r.Header.Get("Authorization") == fmt.Sprint("Bearer t", valid.Load())]
	})
	point := func(url, secret string) model.Change {
		return deliver("v/q", consumer(hook, fmt.Sprintf(`"oauth_token_url": %q, "oauth_client_id": "id", "oauth_scopes": ["a", "b"]%s`, url, secret)))
	}
	b := start(t, queue("v/q", `"max_redeliveries": 1, "dead_message_queue": "dead"`), queue("v/dead"), point(endpoint.URL, `, "oauth_client_secret": "marker"`))
	b.Publish("v", "/QUEUE/q", "1", "2")
	brokertest.Eventually(t, "it has failed often", func() bool { return pointStatus(b, "v/q").Consumers[0].Failed > 3 })
	if reason := pointStatus(b, "v/q").Reason; reason != `consumer "app": get an OAuth token: HTTP 401 "invalid_client"` {
		t.Errorf("the reason is %s", reason)
	}
	b.Apply(changed(point(endpoint.URL, `, "oauth_client_secret": "right"`)))
	hook.Expect("1", "2")
	valid.Store(0)
	b.Publish("v", "/QUEUE/q", "3", "4")
	if hook.Expect("1", "2", "3", "4"); issued.Load() != 2 || len(hook.Requests()) != 5 || hook.Requests()[3].Header.Get("Pontoon-Delivery-Count") != "1" {
		t.Errorf("%d tokens were issued for %+v", issued.Load(), hook.Requests())
	}
	b.Apply(changed(point(endpoint.URL+"/elsewhere", "")))
	awaitPoint(t, b, "v/q", model.Down, "oauth_client_secret is not set")
}

func TestWebhookTLS(t *testing.T) {
	authority, stranger := brokertest.NewAuthority(t), brokertest.NewAuthority(t)
	pem := func(a *brokertest.Authority) (cert, key string) {
		certFile, keyFile := a.IssueFiles("broker")
		certData, _ := os.ReadFile(certFile)
		keyData, _ := os.ReadFile(keyFile)
		return fmt.Sprintf(`"client_cert": %q`, certData), fmt.Sprintf(`"client_key": %q`, keyData)
	}
	cert, key := pem(authority)
	otherCert, otherKey := pem(stranger)
	ca := fmt.Sprintf(`"ca_cert": %q`, authority.PEM)
	seen := make(chan string, 1)
	app := serve(t, &tls.Config{
		Certificates: []tls.Certificate{authority.Issue("app")}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: model.CertPool(authority.PEM),
	}, func(_ http.ResponseWriter, r *http.Request) {
		seen <- r.TLS.PeerCertificates[0].Subject.CommonName + " " + tls.CipherSuiteName(r.TLS.CipherSuite)
	})
	b := start(t, queue("v/q", `"max_redeliveries": 1, "dead_message_queue": "dead"`), queue("v/dead"), deliver("v/q", consumer(app)))
	b.Publish("v", "/QUEUE/q", "1")
	awaitPoint(t, b, "v/q", model.Down, "unknown authority")
	for reason, attributes := range map[string][]string{
		"certificate required":           {ca, `"client_key": null`},
		"unknown authority":              {cert, key, `"trusted_common_names": ["app"]`},
		"not among trusted_common_names": {ca, cert, key, `"trusted_common_names": ["other"]`},
		"not among cipher_suites":        {ca, cert, key, `"cipher_suites": ["TLS_AES_256_GCM_SHA384"]`},
		"remote error":                   {ca, otherCert, otherKey},
	} {
		b.Apply(changed(deliver("v/q", consumer(app, attributes...))))
		failed := pointStatus(b, "v/q").Consumers[0].Failed
		brokertest.Eventually(t, "it has failed often: "+reason, func() bool {
			s := pointStatus(b, "v/q").Consumers[0]
			return s.Failed > failed+3 && strings.Contains(s.LastError, reason)
		})
	}
	brokertest.Contains(t, refused(t, b, 422, changed(deliver("v/q", consumer(app, cert, otherKey)))).Error(), "client_key is not the key of client_cert")

	const suite = "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"
	b.Apply(changed(deliver("v/q", consumer(app, ca, cert, key, `"trusted_common_names": ["app"]`, `"cipher_suites": ["`+suite+`"]`))))
	if got := await(t, seen); got != "broker "+suite {
		t.Errorf("the server saw %s", got)
	}
	b.AwaitMessages("v/dead", 0)
}

func TestLocalAddressAndDeniedRanges(t *testing.T) {
	t.Parallel()
	source := "127.0.0.2"
	if l, err := net.Listen("tcp", source+":0"); err != nil || l.Close() != nil {
		source = "127.0.0.1" // all that macOS has
	}
	hook := brokertest.NewWebhook(t)
	b := brokertest.Start(t, func(c *broker.Config) { c.DenyOutbound = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	b.Apply(vpn("v"), queue("v/q"), deliver("v/q", consumer(hook, fmt.Sprintf(`"local_address": %q`, source))))
	b.Publish("v", "/QUEUE/q", "1")
	awaitPoint(t, b, "v/q", model.Down, "it is in 127.0.0.0/8")
	b.Config.DenyOutbound = nil
	b.Restart()
	if got := hook.Await(1); len(got) != 1 || !strings.HasPrefix(got[0].From, source+":") {
		t.Errorf("got %+v", got)
	}
}
