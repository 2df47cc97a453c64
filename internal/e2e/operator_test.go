package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestQueueCommands(t *testing.T) {
	b, f := start(t, shop+queue("dead", "")+queue("orders", "dead_message_queue = pontoon_queue.dead.name")+subscription)
	f.Apply()
	f.Pontoon(0, "publish", "shop", "orders/1", "first\x1b[2J", "--ttl=1ms", "--property", "k=v", "--content-type=text/plain").Has(t, "Published")
	f.Pontoon(0, "publish", "shop", "nowhere", "x", "--direct", "--format=json").Has(t, `"routed": false`)
	f.Pontoon(1, "publish", "shop", "absent", "x", "--queue").Has(t, "queue does not exist")
	f.Pontoon(1, "publish", "absent", "t", "x").Has(t, `VPN "absent" does not exist`)
	b.AwaitMessages("shop/dead", 1)
	cmd := f.Cmd(terraformtest.Command(), "publish", "shop", "dead", "--queue")
	cmd.Stdin = strings.NewReader("\x00\xff")
	f.Expect(0, cmd)

	out := f.Pontoon(0, "queue", "browse", "shop", "dead", "--limit=1")
	out.Has(t, "orders/1 (9 B, delivery 1,", "dead because: expired dead in: orders", "property k: v", `payload: "first\x1b[2J"`)
	var page model.Page
	readJSON(t, f.Pontoon(0, "queue", "browse", "shop", "dead", "--format=json", "--after", regexp.MustCompile(`--after (\d+)`).FindStringSubmatch(out.Stdout)[1]).Stdout, &page)
	if len(page.Messages) != 1 || string(page.Messages[0].Payload) != "\x00\xff" {
		t.Errorf("the second page is %+v", page)
	}
	f.Pontoon(0, "queue", "list").Has(t, "shop/dead up 2 ", "shop/orders up 0 0 B 0 0 expired=1")
	f.Pontoon(0, "queue", "list", "--vpn=shop", "--format=json").Has(t, `"id": "shop/dead"`, `"messages": 2`)
	f.Pontoon(0, "status").Has(t, "at revision 4", "shop up 0 0 2 ", "unrouted=1")
	f.Pontoon(0, "status", "--format=json").Has(t, `"broker_name": "test"`)

	f.Pontoon(0, "queue", "redrive", "shop", "dead", "--origin=other", "--format=json").Has(t, `"redriven": 0`, `"other_origin": 1`)
	f.Pontoon(0, "queue", "redrive", "shop", "dead").Has(t, "Moved 1 message back. Left: not_dead=1")
	f.Pontoon(1, "queue", "purge", "shop", "dead").Has(t, "--yes")
	f.Pontoon(0, "queue", "purge", "shop", "dead", "--yes", "--format=json").Has(t, `"purged": 1`)
	f.Pontoon(1, "queue", "purge", "shop", "absent", "--yes").Has(t, `queue "shop/absent" does not exist`)
	f.Pontoon(1, "queue", "brwse")
	b.Restart()
	f.Pontoon(0, "queue", "list").Has(t, "shop/dead up 0 ", "shop/orders up 1 ")
}

func TestSessionsAreGuardedButAreNotDrift(t *testing.T) {
	b, f := start(t, shop)
	f.Apply()
	c := paho.NewClient(paho.NewClientOptions().AddBroker(b.MQTTURL()).SetClientID("../sensor 1").SetUsername("@shop").SetCleanSession(false))
	for _, step := range []func() paho.Token{c.Connect, func() paho.Token { return c.Subscribe("t", 1, nil) }} {
		if token := step(); token.Wait() && token.Error() != nil {
			t.Fatal(token.Error())
		}
	}
	c.Disconnect(1000)
	brokertest.Eventually(t, "it has left", func() bool { return b.Object(model.KindVPN, "shop").Status.(*model.VPNStatus).Connections == 0 })
	b.Publish("shop", "/t", "1", "2")

	f.PlanEmpty()
	f.Pontoon(0, "drift")
	f.Run(1, "plan", "-destroy").Has(t, "holds 2 messages in MQTT sessions", "pontoon session list")
	f.Pontoon(2, "check", "--", "-destroy").Has(t, `VPN "shop" would be destroyed with 2 messages`)
	f.Pontoon(0, "session", "list").Has(t, "shop ../sensor 1 expires 20")
	f.Pontoon(0, "session", "list", "--vpn=shop", "--format=json").Has(t, `"subscriptions": [ "t" ], "messages": 2`)
	f.Pontoon(0, "session", "delete", "shop", "../sensor 1").Has(t, "with 2 messages")
	f.Pontoon(1, "session", "delete", "shop", "../sensor 1").Has(t, "has no session")
	f.Run(0, "destroy", "-auto-approve")
}

// TestMosquittoAndCurl drives the real daemon with clients that are not Go's. CI has them, and elsewhere they may be missing.
func TestMosquittoAndCurl(t *testing.T) {
	for _, program := range []string{"mosquitto_pub", "mosquitto_sub", "curl"} {
		brokertest.Installed(t, program)
	}
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	cert, key := authority.IssueFiles("broker")
	deviceCert, deviceKey := authority.IssueFiles("device")
	f := terraformtest.New(t, nil, `
variable "ca" {}
resource "pontoon_vpn" "shop" {
  name      = "shop"
  client_ca = var.ca
}
resource "pontoon_client_username" "it" {
  for_each = { app = "secret", device = null }
  vpn      = pontoon_vpn.shop.name
  name     = each.key
  password = each.value
}`+queue("orders", "")+subscription)
	f.WriteFile("ca.pem", authority.PEM)

	const anyPort = "127.0.0.1:0"
	daemon := f.With("PONTOON_MQTT_LISTEN="+anyPort, "PONTOON_ADMIN_TOKEN=token").Cmd(terraformtest.Command(), "serve", "--data-dir=data",
		"--admin-listen", anyPort, "--rest-listen", anyPort, "--tls-cert", cert, "--tls-key", key)
	log, _ := daemon.StderrPipe()
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(log).ReadString('\n')
	urls := regexp.MustCompile(`admin=(\S+) rest=(\S+) mqtt=mqtts://127.0.0.1:(\d+)`).FindStringSubmatch(line)
	if urls == nil {
		t.Fatalf("the daemon said %q", line)
	}
	f.With("PONTOON_URL="+urls[1], "PONTOON_TOKEN=token", "PONTOON_CA_CERT="+authority.PEM, "TF_VAR_ca="+authority.PEM).Apply()

	mosquitto := func(code int, program string, args ...string) terraformtest.Output {
		t.Helper()
		return f.Expect(code, f.Cmd(program, append([]string{"-h", "127.0.0.1", "-p", urls[3], "--cafile", "ca.pem", "-u", "app@shop", "-P", "secret"}, args...)...))
	}
	curl := func(code int, path string, args ...string) terraformtest.Output {
		t.Helper()
		return f.Expect(code, f.Cmd("curl", append([]string{"-sS", "--fail-with-body", "--noproxy", "*", "--cacert", "ca.pem", urls[2] + path}, args...)...))
	}
	mosquitto(0, "mosquitto_sub", "-c", "-i", "watcher", "-q", "1", "-t", "orders/#", "-E")
	mosquitto(0, "mosquitto_pub", "-V", "311", "-q", "2", "-t", "orders/1", "-m", "one", "-r")
	mosquitto(0, "mosquitto_pub", "-V", "5", "-q", "1", "-t", "orders/2", "-m", "two", "-D", "publish", "user-property", "camelCase", "v")
	curl(0, "/TOPIC/orders/3", "--cert", deviceCert, "--key", deviceKey, "-H", "Pontoon-VPN: shop", "-H", "Solace-User-Property-camelCase: w", "-d", "three")
	curl(22, "/QUEUE/absent", "-u", "app@shop:secret", "-d", "").Has(t, "<solace-error-response><code>400</code>")

	mosquitto(0, "mosquitto_sub", "-c", "-i", "watcher", "-q", "1", "-t", "other", "-C", "3", "-W", "60").Has(t, "one two three")
	mosquitto(0, "mosquitto_sub", "-t", "orders/+", "-C", "1", "-W", "60", "-F", "%r %p").Has(t, "1 one")
	pulled := curl(0, "/_pontoon/v1/queues/orders/receive", "-u", "app@shop:secret", "-X", "POST").Stdout
	brokertest.Contains(t, pulled, `"payload":"b25l"`)
	curl(0, "/_pontoon/v1/queues/orders/ack", "-u", "app@shop:secret", "-d", `{"receipts": [`+regexp.MustCompile(`"receipt":(".*?")`).FindStringSubmatch(pulled)[1]+`]}`)
	mosquitto(0, "mosquitto_sub", "-V", "5", "-q", "1", "-t", "$queue/orders", "-C", "2", "-W", "60", "-F", "%t %p %P").
		Has(t, "orders/2 two camelCase:v orders/3 three camelCase:w")
	mosquitto(4, "mosquitto_pub", "-V", "311", "-P", "wrong", "-t", "t", "-n").Has(t, "bad user name or password")

	if err := errors.Join(daemon.Process.Signal(os.Interrupt), daemon.Wait()); err != nil {
		t.Errorf("the daemon did not stop cleanly: %v", err)
	}
}

func TestABackupReplacesOnlyABackupAndOnlyWithASoundOne(t *testing.T) {
	b, f := start(t, "")
	b.Apply(brokertest.Create(model.KindVPN, `{"name": "shop", "allow_anonymous": true}`), brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "q", "max_ttl": "777h"}`))
	b.Publish("shop", "/QUEUE/q", "a payload")
	path := filepath.Join(b.Config.DataDir, "pontoon.db")
	damage := func(text string) {
		data, _ := os.ReadFile(path)
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		_, _ = file.WriteAt(bytes.ReplaceAll(data, []byte(text), bytes.ToUpper([]byte(text))), 0)
	}
	f.Pontoon(1, "backup", path).Has(t, "is not a backup")
	f.Pontoon(0, "backup", "saved")
	damage("a payload")
	f.Pontoon(0, "backup", "saved").Has(t, "Warning: the data has 1 damaged record")
	damage("777h")
	f.Pontoon(1, "backup", "saved").Has(t, "a record in objects fails its checksum")

	restore := f.Cmd(terraformtest.Command(), "restore", "-", "--data-dir", "restored")
	restore.Stdin = strings.NewReader(f.ReadFile("saved"))
	f.Expect(0, restore).Has(t, "2 objects and 1 message", "1 damaged record")
}
