//go:build linux

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/natstest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// startPair returns the two processes of a broker on JetStream.
func startPair(t *testing.T, nats *natstest.Cluster) (active, standby *brokertest.Daemon) {
	start := func() *brokertest.Daemon {
		return brokertest.StartDaemon(t, brokertest.Program(terraformtest.Command()), nats.Store, func(c *broker.Config) { c.JetStream.Lease = 4 * time.Second })
	}
	active = start()
	brokertest.Eventually(t, "the first process serves", active.Ready)
	return active, start()
}

func TestClusterApplyFinishesOnTheStandbyAndIsCommittedOnce(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t, 3)
	active, standby := startPair(t, nats)
	f := terraformtest.New(t, active.Broker, "")
	for round, whole := range []bool{true, false} {
		// The process is killed once it has committed, and before its answer has arrived.
		var struck atomic.Bool
		doomed := proxy(t, active.Broker, func(w http.ResponseWriter, r *http.Request, broker http.Handler) {
			answer := httptest.NewRecorder()
			if broker.ServeHTTP(answer, r); r.URL.RawQuery == "dry_run=false" && answer.Code == http.StatusOK && !struck.Swap(true) {
				active.Kill()
				panic(http.ErrAbortHandler)
			}
			relay(w, answer)
		})
		both := f.With("PONTOON_URL=" + standby.AdminURL() + ", " + doomed + "/")
		config := shop + queue("orders", "") + subscription
		if whole {
			both.Write(config)
			both.Pontoon(0, "apply", "--auto-approve")
		} else {
			both.Write(config + queue("a", "") + queue("b", "") + queue("c", ""))
			both.Apply()
		}
		both.PlanEmpty()
		both.Pontoon(0, "drift")
		if revision := standby.Listing().Revision; !struck.Load() || revision != uint64(1+3*round) {
			t.Fatalf("round %d: the broker is at revision %d; killed: %t", round, revision, struck.Load())
		}
		active.Relaunch()
		active, standby = standby, active
	}
}

func TestClusterStandbyServesNothingAndAPausedLeaderAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	active, standby := startPair(t, natstest.Start(t, 3))
	f := terraformtest.New(t, active.Broker, shop+queue("orders", "")+subscription+`
resource "pontoon_client_username" "app" {
  vpn      = pontoon_vpn.shop.name
  name     = "app"
  password = "app"
}`).With("PONTOON_URL=" + standby.AdminURL() + "," + active.AdminURL())
	f.Apply()
	standsBy := func(d *brokertest.Daemon) {
		t.Helper()
		brokertest.Eventually(t, "the client ports are closed", func() bool {
			_, rest := net.Dial("tcp", d.Config.RESTListen)
			_, mqtt := net.Dial("tcp", d.Config.MQTTListen)
			return rest != nil && mqtt != nil
		})
		if d.Admin("GET", "/healthz", "").Status != 200 || d.Admin("GET", "/readyz", "").Status != 503 || d.Admin("GET", "/v1/config", "").Status != 503 {
			t.Error("a standby must be healthy, not ready, and without a configuration")
		}
	}
	standsBy(standby)
	f.With("PONTOON_URL="+standby.AdminURL()).Pontoon(1, "queue", "purge", "shop", "orders", "--yes").Has(t, "standing by")

	received := make(chan string, 10)
	consumer, must := device(t, active.Broker, received)
	must(consumer.Subscribe("$queue/orders", 1, nil))
	active.Publish("shop", "/orders/1", "before")
	active.AwaitMessages("shop/orders", 0)

	settings := active.Client.Settings()
	settings.URL, settings.Timeout, settings.Retries = active.AdminURL()+","+standby.AdminURL(), time.Hour, 1
	patient, _ := client.New(settings)
	defer patient.Close()
	_, before := patient.Config(t.Context())
	_ = active.Cmd().Process.Signal(syscall.SIGSTOP)
	defer func() { _ = active.Cmd().Process.Signal(syscall.SIGCONT) }()
	if _, err := patient.Config(t.Context()); before != nil || err != nil {
		t.Fatalf("a client that knew the paused process did not move on: %v, %v", before, err)
	}
	// These wait in its sockets. The second needs no write, and a stale configuration would have it acknowledged.
	routed, unrouted := consumer.Publish("orders/2", 1, false, "stale"), consumer.Publish("nowhere", 1, false, "stale")
	brokertest.Eventually(t, "the standby serves", standby.Ready)
	standby.Publish("shop", "/orders/3", "after")
	_ = active.Cmd().Process.Signal(syscall.SIGCONT)
	brokertest.Eventually(t, "the client is disconnected", func() bool { return !consumer.IsConnectionOpen() })
	standsBy(active)
	for i, token := range []paho.Token{routed, unrouted} {
		select {
		case <-token.Done():
			if token.Error() == nil {
				t.Errorf("the former leader has acknowledged message %d", i)
			}
		default:
		}
	}
	if got := f.Pontoon(0, "queue", "browse", "shop", "orders").Stdout; !strings.Contains(got, "after") || strings.Contains(got, "stale") || len(received) != 1 {
		t.Errorf("the former leader delivered %d messages, and the queue has:\n%s", len(received), got)
	}

	squatter, err := net.Listen("tcp", active.Config.RESTListen)
	if err != nil {
		t.Fatal(err)
	}
	standby.Stop()
	brokertest.Eventually(t, "the port is in the way", func() bool { return strings.Contains(active.Log(), "cannot take over") })
	_ = squatter.Close()
	brokertest.Eventually(t, "the former leader serves again", active.Ready)
	brokertest.Contains(t, f.Pontoon(0, "queue", "browse", "shop", "orders").Stdout, "after")
}

func TestClusterStreamHasNoSecretInClear(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t, 1)
	b, hook := brokertest.Start(t, nats.Store), brokertest.NewWebhook(t)
	const secret, payload = "outbound-secret", "a payload is in clear"
	b.Apply(brokertest.Create(model.KindVPN, `{"name": "v", "allow_anonymous": true}`), brokertest.Create(model.KindQueue, `{"vpn": "v", "name": "q"}`),
		brokertest.Create(model.KindQueue, `{"vpn": "v", "name": "kept"}`),
		brokertest.Create(model.KindBridge, `{"vpn": "v", "name": "b", "enabled": false, "remote": [{"vpn": "w", "username": "u", "password": %q}]}`, secret),
		brokertest.Create(model.KindDeliveryPoint, `{"vpn": "v", "name": "p", "queue_binding": [{"queue": "q"}],
			"consumer": [{"name": "c", "url": "%s/%s", "auth_header_name": "X-Key", "auth_header_value": %q}]}`, hook.URL, strings.Repeat("long", 1000), secret))
	b.Publish("v", "/QUEUE/kept", payload)
	token := b.AdminToken()
	b.Config.DataDir = t.TempDir()
	if b.Restart(); b.AdminToken() != token {
		t.Error("two processes of one broker have generated different tokens")
	}
	if b.Publish("v", "/QUEUE/q", "x"); hook.Await(1)[0].Header.Get("X-Key") != secret {
		t.Error("the secret has not survived")
	}
	var stored []byte
	err := filepath.WalkDir(nats.Servers[0].Dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		stored = append(stored, data...)
		return err
	})
	if err != nil || !bytes.Contains(stored, []byte(payload)) || bytes.Contains(stored, []byte(secret)) || bytes.Contains(stored, natstest.Key) {
		t.Errorf("the server's files must have the payload, and neither the secret nor the key; error %v", err)
	}
}

// operatorMode returns the configuration of a server that trusts one account, and the credentials file of its user.
func operatorMode(t *testing.T) (config, credentials string) {
	key := func(pair nkeys.KeyPair, _ error) (nkeys.KeyPair, string) {
		public, _ := pair.PublicKey()
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		text, err := claims.Encode(by)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	operator, operatorID := key(nkeys.CreateOperator())
	_, systemID := key(nkeys.CreateAccount())
	account, accountID := key(nkeys.CreateAccount())
	user, userID := key(nkeys.CreateUser())
	accountClaims, userClaims := jwt.NewAccountClaims(accountID), jwt.NewUserClaims(userID)
	accountClaims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, Streams: -1}
	// These are the permissions that the manual lists.
	userClaims.Pub.Allow.Add("pontoon.test.>", "$JS.API.STREAM.*.PONTOON_test", "$JS.API.STREAM.MSG.DELETE.PONTOON_test", "$JS.API.DIRECT.GET.PONTOON_test")
	userClaims.Sub.Allow.Add("_INBOX.>")
	seed, _ := user.Seed()
	file, _ := jwt.FormatUserConfig(sign(userClaims, account), seed)
	return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %q, %s: %q }",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), accountID, sign(accountClaims, operator)), string(file)
}

func TestClusterCommandsWithCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	cert, key := authority.IssueFiles("nats")
	config, credentials := operatorMode(t)
	nats := natstest.Start(t, 1, config, fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true }", cert, key))
	source := brokertest.Start(t)
	source.Apply(brokertest.Create(model.KindVPN, `{"name": "moved"}`))
	f := terraformtest.New(t, source, "")
	f.Pontoon(0, "backup", "backup")
	f.WriteFile("nats.creds", credentials)
	f.WriteFile("ca.pem", authority.PEM)
	f.WriteFile("key", "\uFEFF"+base64.StdEncoding.EncodeToString(natstest.Key)+"\r\n")
	f.WriteFile("other", base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("o"), 32)))
	f.WriteFile("short", "c2hvcnQ=")
	settings := []string{
		"PONTOON_STORE=" + strings.Replace(nats.URLs(), "nats:", "tls:", 1), "PONTOON_NAME=test", "PONTOON_STORE_REPLICAS=1", "PONTOON_STORE_LEASE=4s",
		"PONTOON_SECRET_KEY_FILE=" + filepath.Join(f.Dir, "key"), "PONTOON_STORE_CREDENTIALS=" + filepath.Join(f.Dir, "nats.creds"),
		"PONTOON_STORE_TLS_CA=" + filepath.Join(f.Dir, "ca.pem"), "PONTOON_STORE_TLS_CERT=" + cert, "PONTOON_STORE_TLS_KEY=" + key,
	}
	f = f.With(settings...).With("PONTOON_ADMIN_TOKEN=t", "PONTOON_ADMIN_LISTEN=127.0.0.1:0", "PONTOON_REST_LISTEN=127.0.0.1:0", "PONTOON_MQTT_LISTEN=127.0.0.1:0")
	f.With("PONTOON_STORE_REPLICAS=3").Pontoon(1, "serve").Has(t, "single server cannot hold 3 replicas", "--store-replicas 1")
	f.Pontoon(0, "restore", "backup").Has(t, source.ID())
	f.Pontoon(1, "restore", "backup").Has(t, "already holds", "--replace")
	for setting, want := range map[string]string{
		"PONTOON_STORE_CREDENTIALS=": "Authorization Violation", "PONTOON_STORE_TLS_CA=": "unknown authority", "PONTOON_STORE_TLS_KEY=": "needs both",
		"PONTOON_SECRET_KEY_FILE=other": "another secret key", "PONTOON_SECRET_KEY_FILE=short": "32 bytes in base64", "PONTOON_NAME=": "needs --name",
		"PONTOON_STORE=": "only for a broker with --store", "PONTOON_STORE=localhost": "must list NATS servers", "PONTOON_STORE_LEASE=1ms": "from 1s to 1h",
		"PONTOON_ADMIN_TOKEN=": "set PONTOON_ADMIN_TOKEN",
	} {
		f.With(setting).Pontoon(1, "serve").Has(t, want)
	}

	d := brokertest.StartDaemon(t, brokertest.Program(append(append([]string{"env"}, settings...), terraformtest.Command())...))
	if brokertest.Eventually(t, "it serves", d.Ready); d.Listing().BrokerID != source.ID() {
		t.Error("it is another broker")
	}
	f.Pontoon(1, "restore", "backup", "--replace").Has(t, "is running", "stop all of its processes")
	d.Stop()
	f.With("PONTOON_SECRET_KEY_FILE=other").Pontoon(0, "restore", "backup", "--replace")
	f.Pontoon(1, "serve").Has(t, "another secret key")
}
