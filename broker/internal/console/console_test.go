package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

var create = brokertest.Create

func queue(vpn, name, topic, attributes string) []model.Change {
	changes := []model.Change{create(model.KindQueue, `{"vpn": %q, "name": %q %s}`, vpn, name, attributes)}
	if topic != "" {
		changes = append(changes, create(model.KindSubscription, `{"vpn": %q, "queue": %q, "topic": %q}`, vpn, name, topic))
	}
	return changes
}

func webhook(vpn, name, queue, url string) model.Change {
	return create(model.KindDeliveryPoint, `{"vpn": %q, "name": %q, "queue_binding": [{"queue": %q}],
		"consumer": [{"name": "app", "url": %q, "retry_delay": "50ms", "rejected_status_codes": [422], "username": "u", "password": "hook-secret"}]}`, vpn, name, queue, url)
}

// shop starts a broker on which orders go from a store over a bridge to a warehouse's webhook, and mail cannot be sent.
func shop(t *testing.T) (b *brokertest.Broker, picking *brokertest.Webhook) {
	t.Parallel()
	b, picking, mail := brokertest.Start(t, brokertest.Named("hq"), brokertest.FixedPorts(t)), brokertest.NewWebhook(t), brokertest.NewWebhook(t)
	mail.AnswerWith(http.StatusServiceUnavailable)
	changes := []model.Change{
		create(model.KindVPN, `{"name": "store", "allow_anonymous": true}`), create(model.KindVPN, `{"name": "warehouse", "allow_anonymous": true}`),
		create(model.KindClientProfile, `{"vpn": "store", "name": "bridges", "allow_bridge_connections": true}`),
		create(model.KindClientUsername, `{"vpn": "store", "name": "link", "password": "link-secret", "client_profile": "bridges"}`),
		create(model.KindBridge, `{"vpn": "warehouse", "name": "from-store", "unrouted": "hold",
			"remote": [{"vpn": "store", "queue": "to-warehouse", "username": "link", "password": "link-secret"}]}`),
		webhook("warehouse", "picking", "picking", picking.URL), webhook("store", "mailer", "receipts", mail.URL),
	}
	for _, q := range [][4]string{
		{"store", "audit", "orders/>", ""}, {"store", "receipts", "payments/>", ""}, {"store", "to-warehouse", "orders/*/created", ""},
		{"warehouse", "dead", "", ""}, {"warehouse", "picking", "orders/eu/>", `, "dead_message_queue": "dead"`}, {"warehouse", "returns", "returns/>", ""},
	} {
		changes = append(changes, queue(q[0], q[1], q[2], q[3])...)
	}
	for i := range changes {
		if changes[i].Kind == model.KindBridge {
			changes[i].Address = "pontoon_bridge.inbound"
		}
	}
	b.Commit(model.Changeset{Changes: changes, Source: model.Terraform})
	b.Publish("store", "/payments/1", brokertest.Numbered(37)...)
	return b, picking
}

// order keeps publishing orders until the function that it returns is called.
func order(t *testing.T, b *brokertest.Broker) (stop func()) {
	var publisher sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	publisher.Go(func() {
		for ticks := time.Tick(8 * time.Millisecond); ctx.Err() == nil; <-ticks {
			_, _ = b.Client.Publish(ctx, "store", model.Envelope{Topic: "orders/eu/created", Payload: []byte(`{"id": 1}`), ContentType: "application/json"})
		}
	})
	t.Cleanup(publisher.Wait)
	return func() {
		cancel()
		publisher.Wait()
	}
}

func (c *tab) visit(kind model.Kind, id string) {
	c.t.Helper()
	eval[string](c, `location.hash = %s`, url.Values{"page": {"object"}, "kind": {string(kind)}, "id": {id}}.Encode())
	c.sees("h1", id)
}

func in(section string) string { return fmt.Sprintf("section[aria-label=%q]", section) }

func TestTheTopologyIsLiveAndLightsUpARoute(t *testing.T) {
	b, _ := shop(t)
	c := signedIn(t, b)
	c.sees(".troubles", "down Webhook store/mailer", "503")
	c.sees(`.node[data-key="queue/store/receipts"]`, "37 queued")
	stop := order(t, b)
	for _, key := range []string{"queue/store/audit", "bridge/warehouse/from-store", "rest_delivery_point/warehouse/picking"} {
		c.await(`/[1-9][\d.]*\/s/.test(document.querySelector(%s).innerText)`, fmt.Sprintf(".node[data-key=%q]", key))
	}

	c.search("orders/eu/created")
	c.sees("output", "It reaches 3 queues, 1 bridge and 1 webhook.")
	c.keys(".node.lit", "vpn/store", "queue/store/audit", "queue/store/to-warehouse",
		"bridge/warehouse/from-store", "vpn/warehouse", "queue/warehouse/picking", "rest_delivery_point/warehouse/picking")
	c.await(`[...document.querySelectorAll(".link.lit")].filter(line => line.getTotalLength() > 0).length === 6`)
	c.looksRight("topology")
	stop()
	c.sees(`.node[data-key="bridge/warehouse/from-store"]`, " 0/s")

	b.Apply(brokertest.Update(model.KindQueue, `{"vpn": "store", "name": "to-warehouse", "egress_enabled": false}`))
	c.sees(".node.blocked", "from-store", "Not reached: the queue's egress is disabled")
	c.keys(".node.lit", "vpn/store", "queue/store/audit", "queue/store/to-warehouse")
	c.press(kb.Tab + kb.ArrowDown)
	c.keys(".node.lit", "vpn/warehouse", "queue/warehouse/picking", "rest_delivery_point/warehouse/picking")
	eval[string](c, `location.hash = "topic=" + "a".repeat(251)`)
	c.sees("output", "The topic is 251 bytes long")
	c.keys(".node.lit")
	c.await(`document.querySelector("select").value === "store" && document.querySelector("input").value.length === 251`)
	eval[string](c, `location.hash = "topic=payments/1"`)
	c.sees("output", "It reaches 1 queue and 1 webhook. On its way, 1 object is down.")
	eval[string](c, `location.hash = "topic=a&vpn=gone"`)
	c.sees("output", `"gone"`, "does not exist")
	c.do(chromedp.EmulateViewport(390, 800))
	c.looksRight("narrow-topology")

	c.await(`performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin + "/"))`)
	b.Stop()
	c.sees(".alerts", "The broker does not answer. This is how things stood at")
	b.Restart()
	c.await(`!document.querySelector(".alerts .problem")`)
}

func TestAQueueIsBrowsedAndRedrivenByKeyboard(t *testing.T) {
	b, picking := shop(t)
	picking.AnswerWith(http.StatusUnprocessableEntity)
	c := signedIn(t, b)
	c.choose("queue dead")
	c.sees(in("Depth"), "Peak: 0 messages")
	b.Publish("store", "/orders/eu/created", append([]string{"\xff\x00", strings.Repeat("é", 2000)}, brokertest.Numbered(10)...)...)
	c.sees(in("Depth"), "Messages 12", "Peak: 12 messages")
	c.choose("Refresh")
	c.await(`!document.body.innerText.includes("has changed since")`)
	c.sees(in("Messages"), "orders/eu/created", "in picking", "ff 00 2 B, in hexadecimal", "éé 4 kB, of which the first 2.05 kB")
	c.choose("Newer")
	c.await(`document.querySelectorAll(".message").length === 2`)
	c.looksRight("queue")
	eval[any](c, `history.back()`)
	c.await(`document.querySelectorAll(".message").length === 10`)

	picking.AnswerWith(http.StatusOK)
	revision := b.Listing().Revision
	c.confirming(false, func() { c.choose("Redrive") })
	c.confirming(true, func() { c.choose("Redrive") })
	c.sees(in("Messages"), "Moved 12 messages back.", "None.")
	c.sees(in("Depth"), "Messages 0", "Peak: 12 messages")
	if brokertest.Eventually(t, "they are delivered", func() bool { return len(picking.Accepted()) == 12 }); b.Listing().Revision != revision {
		t.Error("the console has changed the configuration")
	}

	c.visit(model.KindQueue, "store/audit")
	c.sees(in("Messages"), "ff 00")
	b.Publish("store", "/QUEUE/audit", "one more")
	c.sees(in("Messages"), "The queue has changed since these were read.")
	b.Commit(model.Changeset{AllowDataLoss: true, Changes: append(queue("store", "audit", "", ""), brokertest.Delete(model.KindQueue, "store/audit"))})
	c.sees(in("Messages"), "None.")

	c.visit(model.KindQueue, "warehouse/picking")
	c.sees(in("Consumers"), "Webhook picking active")
	c.choose("orders/eu/>")
	c.sees(".hcl", `resource "pontoon_subscription"`, `topic = "orders/eu/>"`)
}

func TestEachObjectHasAPageWithItsHCLAndTheHistoryItsDifferences(t *testing.T) {
	b, _ := shop(t)
	c := signedIn(t, b)
	c.choose("bridge from-store")
	c.sees(in("Remotes"), "store/to-warehouse link 255 in use")
	c.sees(".hcl", `resource "pontoon_bridge" "inbound"`, `unrouted = "hold"`, "password_wo = var.")
	c.looksRight("bridge")
	c.choose("store/to-warehouse")
	c.sees(in("Consumers"), "Bridge into warehouse link active")
	c.choose("Webhooks")
	c.choose("store/mailer")
	c.sees(in("Consumers"), "app http://127.0.0.1", "down", "503")
	c.looksRight("webhook")
	for _, o := range b.Listing().Objects {
		c.visit(o.Kind, o.ID)
		if c.sees(".hcl", fmt.Sprintf(`resource "pontoon_%s"`, o.Kind), o.Name()); strings.Contains(c.text("body"), "-secret") {
			t.Errorf("the page of %s has a secret", o.Label())
		}
	}
	c.visit(model.KindVPN, "store")
	c.sees(in("Client usernames"), "link")
	c.visit(model.KindQueue, "store/audit")

	b.Apply(brokertest.Update(model.KindQueue, `{"vpn": "warehouse", "name": "returns", "max_spool": "1GB"}`),
		brokertest.Update(model.KindClientUsername, `{"vpn": "store", "name": "link", "password": "new-secret", "client_profile": "bridges"}`),
		brokertest.Delete(model.KindSubscription, "store/queue/audit/orders/>"), brokertest.Delete(model.KindQueue, "store/audit"))
	c.sees("main", "does not exist")
	c.choose("History")
	c.sees(`article[data-key="2"]`, "4 changes by admin", `update queue warehouse/returns − max_spool = "5GB" + max_spool = "1GB"`,
		"password = (secret changed)", "delete queue store/audit")
	c.looksRight("history")
}

func TestNamesAndPayloadsStayText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)>"'&amp;`
	const vpn, name = "v/%2F#" + markup, `q "1" #/%41/../=+ ${x}`
	b := brokertest.Start(t, brokertest.Named(markup))
	b.Apply(append(queue(vpn, name, markup, ""), create(model.KindVPN, `{"name": %q}`, vpn), webhook(vpn, markup, name, "http://127.0.0.1:1"))...)
	_, err := b.Client.Publish(t.Context(), vpn, model.Envelope{
		Topic: markup, Payload: []byte("<script>alert(1)</script>"), ContentType: "text/html", Properties: []model.Property{{Name: "<b>", Value: markup}},
	})
	if err != nil {
		t.Fatal(err)
	}
	c := signedIn(t, b)
	plain := func(parts ...string) {
		t.Helper()
		if c.sees("main", parts...); eval[bool](c, `!!document.querySelector("main img, main script, main b")`) {
			t.Errorf("text has become markup in %s", c.text("main"))
		}
	}
	c.search(markup)
	plain(vpn, name, "It reaches 1 queue and 1 webhook.")
	c.await(`document.querySelectorAll(".link.lit").length === 2`)
	c.choose("queue " + name)
	plain("<script>alert(1)</script>", "Property <b> "+markup, "Webhook "+markup, `$${x}`)
	c.choose(markup)
	plain(`resource "pontoon_`)
	c.choose("History")
	plain("create VPN " + vpn)

	// The policy would stop a page that tried.
	policy := b.Do(http.MethodGet, b.AdminURL()+"/console/", "").Header.Get("Content-Security-Policy")
	if brokertest.Contains(t, policy, "default-src 'none'", "require-trusted-types-for 'script'", "frame-ancestors 'none'"); strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %s", policy)
	}
}

func TestTheConsoleSeesOnlyWhatItsTokenMay(t *testing.T) {
	b, _ := shop(t)
	token, err := b.Client.CreateToken(t.Context(), model.TokenRequest{Name: "team", Role: model.RolePlan, Scope: model.Scope{"warehouse"}})
	if err != nil {
		t.Fatal(err)
	}
	c := open(t, b)
	c.signIn("wrong")
	c.sees("form", "The token is wrong or revoked")
	c.looksRight("sign-in")
	c.signIn(b.AdminToken())
	c.keys(".lane", "store", "warehouse")
	c.choose("Sign out")
	c.signIn(" " + token.Secret + " ")
	c.keys(".lane", "warehouse")
	c.choose("queue dead")
	c.sees(in("Messages"), "This needs a token with the role admin")
	if _, err := b.Client.RevokeToken(t.Context(), "team"); err != nil {
		t.Fatal(err)
	}
	c.sees("form", "The token is wrong or revoked")
	c.await(`sessionStorage.length + localStorage.length + document.cookie.length === 0`)
}

func TestABrokerThatHangsIsNotShownAsHealthy(t *testing.T) {
	b, _ := shop(t)
	c, relay := open(t, b), brokertest.NewRelay(t, b.AdminURL())
	c.do(chromedp.Navigate(relay.URL))
	c.signIn(b.AdminToken())
	c.sees("header", "revision")
	relay.Stall()
	c.sees(".alerts", "The broker has not answered for some time")
	c.await(`document.querySelector("main.stale")`)
}

func TestFiveThousandQueuesMakeSmallPages(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	changes := []model.Change{create(model.KindVPN, `{"name": "big", "allow_anonymous": true}`)}
	for i := range 5000 {
		changes = append(changes, queue("big", fmt.Sprintf("q%04d", i), fmt.Sprint("t/", i), fmt.Sprintf(`, "egress_enabled": %t`, i != 4000))...)
	}
	for i := range 30 {
		changes = append(changes, create(model.KindVPN, `{"name": "small-%02d"}`, i))
	}
	b.Apply(changes...)
	b.Publish("big", "/t/3333", "a", "b")
	b.Apply(queue("big", "q0000"+strings.Repeat("x", 195), "", "")...)
	c := signedIn(t, b)
	small := func(name string) {
		t.Helper()
		if c.looksRight(name); eval[int](c, `document.querySelectorAll("*").length`) > 1000 {
			t.Errorf("%s has over 1,000 elements", name)
		}
	}
	c.sees(".topology", "q3333", "q4000", "and 4,993 more")
	c.search("t/4321")
	c.keys(".node.lit", "vpn/big", "queue/big/q4321")
	c.sees("main", "and 19 more VPNs")
	small("large-topology")

	// Back returns to where the user was.
	c.choose("VPN small-10")
	c.sees("h1", "VPN small-10")
	eval[any](c, `history.back()`)
	c.await(`document.activeElement.dataset.key === "vpn/small-10" && scrollY > 0`)

	// What has the focus stays in the picture, and on the list's page, though others come to outrank it.
	eval[any](c, `document.querySelector('[data-key="queue/big/q0003"]').focus()`)
	b.Publish("big", "/t/2222", "a")
	c.sees(".topology", "q2222")
	c.await(`document.activeElement.dataset.key === "queue/big/q0003"`)

	c.choose("and 4,993 more")
	c.choose("Next")
	c.sees("main", "51 to 100 of 5,001", "big/q0050")
	c.choose("Messages")
	c.keys("tbody tr:first-child", "queue/big/q3333")
	small("large-list")
	c.await(`(box => box.scrollWidth === box.clientWidth)(document.querySelector(".scrolling"))`)

	eval[any](c, `document.querySelector("tbody tr:last-child a").focus()`)
	b.Publish("big", "/t/777", "a", "b", "c")
	c.keys("tbody tr:first-child", "queue/big/q0777")
	c.await(`document.activeElement.innerText === "big/q0046"`)
	c.search("Q499")
	c.await(`document.querySelectorAll("tbody tr").length === 10`)
	c.choose("big/q4999")
	c.sees(in("Subscriptions"), "t/4999")
	c.choose("History")
	c.sees("main", "10,031 changes", "Show more (10,011 left)")
	small("large-history")
}
