package broker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// storeUnheard has near store messages from far, which never hears of that. The relay is blocked afterwards.
func storeUnheard(t *testing.T, near, far *brokertest.Broker, relay *brokertest.Relay, bodies ...string) {
	t.Helper()
	awaitBridge(t, near, "v/in", model.Up, "")
	before := near.Queue("v/q").Messages
	relay.StallUp()
	far.Publish("v", "/t", bodies...)
	near.AwaitMessages("v/q", before+len(bodies))
	relay.Block()
	awaitBridge(t, near, "v/in", model.Down, "")
	far.AwaitMessages("v/out", len(bodies))
}

func expectQueued(t *testing.T, b *brokertest.Broker, bodies ...string) {
	t.Helper()
	b.AwaitMessages("v/q", len(bodies))
	hook := brokertest.NewWebhook(t)
	b.Apply(deliver("v/q", consumer(hook)))
	hook.Expect(bodies...)
}

func TestWhatComesAgainAfterABrokenLinkIsStoredOnce(t *testing.T) {
	near, far := startSites(t)
	relay := brokertest.NewRelay(t, far.RESTURL())
	far.Apply(changed(queue("v/out", `"max_redeliveries": 1, "dead_message_queue": "q"`)))
	near.Apply(pull("v", at(relay.URL)))
	var bodies []string
	for i, between := range []func(){func() {}, near.Restart, far.Restart, func() {
		near.Apply(remove(model.KindBridge, "v/in"))
		near.Apply(pull("v", at(far.RESTURL())))
	}} {
		bodies = append(bodies, fmt.Sprint(i, "a"), fmt.Sprint(i, "b"))
		storeUnheard(t, near, far, relay, bodies[2*i:]...)
		before := near.Object(model.KindBridge, "v/in").Status.(*model.BridgeStatus).Duplicates
		between()
		relay.Unblock()
		far.AwaitMessages("v/out", 0)
		if got := awaitBridge(t, near, "v/in", model.Up, "").Duplicates; got != 2 && got != before+2 {
			t.Errorf("round %d counted %d duplicates", i, got)
		}
	}
	expectQueued(t, near, bodies...)
}

func TestANewMessageIsNoDuplicateAfterTheRemotesDiskIsRewound(t *testing.T) {
	near, far := startSites(t)
	relay, path := brokertest.NewRelay(t, far.RESTURL()), filepath.Join(far.Config.DataDir, "pontoon.db")
	far.Stop()
	snapshot := readFile(t, path)
	far.Restart()
	near.Apply(pull("v", at(relay.URL)))
	storeUnheard(t, near, far, relay, "before")
	far.Stop()
	if err := os.WriteFile(path, []byte(snapshot), 0o600); err != nil {
		t.Fatal(err)
	}
	far.Restart()
	far.Publish("v", "/t", "in the same place")
	relay.Unblock()
	expectQueued(t, near, "before", "in the same place")
}

func TestANewArrivalIsNoDuplicateAfterARedriveOrInANewQueue(t *testing.T) {
	near, far := startSites(t)
	relay := brokertest.NewRelay(t, far.RESTURL())
	near.Apply(pull("v", at(relay.URL)))
	far.Apply(queue("v/dead"), changed(queue("v/out", `"max_redeliveries": 1, "dead_message_queue": "dead"`)))
	storeUnheard(t, near, far, relay, "redriven")
	rejecter := connectWire(t, far, "rejecter")
	rejecter.subscribe("$queue/out", 1)
	again := exchange[*packets.Publish](rejecter, puback(exchange[*packets.Publish](rejecter), 0x80, ""))
	_, _ = puback(again, 0x80, "").WriteTo(rejecter)
	far.AwaitMessages("v/dead", 1)
	_ = rejecter.Close()
	brokertest.Eventually(t, "the consumer has left", func() bool { return far.Queue("v/out").Consumers == 0 })
	far.Admin("POST", "/v1/queues/v%2Fdead/redrive", "{}")
	relay.Unblock()
	near.AwaitMessages("v/q", 2)
	far.AwaitMessages("v/out", 0)

	storeUnheard(t, near, far, relay, "old queue")
	far.Commit(model.Changeset{AllowDataLoss: true, Changes: []model.Change{remove(model.KindQueue, "v/out"), queue("v/out")}})
	far.Publish("v", "/t", "1", "2", "3")
	relay.Unblock()
	expectQueued(t, near, "redriven", "redriven", "old queue", "1", "2", "3")
}

func TestNoMoreThanTheWindowIsInTransit(t *testing.T) {
	near, far := startSites(t)
	relay := brokertest.NewRelay(t, far.RESTURL())
	near.Apply(pull("v", at(relay.URL)))
	awaitBridge(t, near, "v/in", model.Up, "")
	relay.StallUp()
	far.Publish("v", "/t", brokertest.Numbered(20)...)
	near.AwaitMessages("v/q", 8)
	if got := far.Queue("v/out").Unacked; got != 8 {
		t.Errorf("%d are in transit", got)
	}
}

// Two bridges race over one slow link. The narrow one would need a minute.
func TestAWiderWindowCarriesMoreOverASlowLink(t *testing.T) {
	near, far := startSites(t)
	const messages = 600
	relay := brokertest.NewRelay(t, far.RESTURL())
	relay.Delay(50 * time.Millisecond)
	far.Apply(queue("v/out2"), subscribe("v/out2", "t"))
	connect5(t, far, "publisher").publish("t", 1, brokertest.Numbered(messages)...)
	near.Apply(vpn("w"), queue("w/q"), subscribe("w/q", "t"),
		pull("v", strings.Replace(at(relay.URL), `"window": 8`, `"window": 1`, 1)),
		pull("w", strings.NewReplacer(`"window": 8`, `"window": 100`, `"out"`, `"out2"`).Replace(at(relay.URL))))
	near.AwaitMessages("w/q", messages)
	if narrow := near.Queue("v/q").Messages; narrow > messages/2 {
		t.Errorf("a window of 1 carried %d while one of 100 carried %d", narrow, messages)
	}
}

func TestCompressionShrinksWhatCrosses(t *testing.T) {
	near, far := startSites(t)
	near.Apply(pull("v", at(far.RESTURL()), `"enabled": false`))
	body := strings.Repeat("compressible ", 200_000)
	for i, compression := range []bool{false, true} {
		relay := brokertest.NewRelay(t, far.RESTURL())
		near.Apply(changed(pull("v", at(relay.URL, fmt.Sprint(`"compression": `, compression)))))
		far.Publish("v", "/t", body)
		near.AwaitMessages("v/q", i+1)
		far.AwaitMessages("v/out", 0)
		if got := int(relay.Down.Load()); compression && got > len(body)/100 || !compression && got < len(body) {
			t.Errorf("with compression %t, %d bytes crossed", compression, got)
		}
	}
	expectQueued(t, near, body, body)
}

func TestBothEndsFindAStalledLinkAndTheBridgeFailsOver(t *testing.T) {
	near, far := startSites(t)
	first, second := brokertest.NewRelay(t, far.RESTURL()), brokertest.NewRelay(t, far.RESTURL())
	near.Apply(pull("v", at(first.URL)+","+at(second.URL)), attract("v", "news"))
	awaitBridge(t, near, "v/in", model.Up, "")
	first.Refuse()
	first.Stall()
	far.Publish("v", "/t", "1", "2")
	expectQueued(t, near, "1", "2") // so the remote has given up its consumer, too
	if s := awaitSubscriptions(t, near, "v/in", 1); s.RemoteIndex != 1 {
		t.Errorf("the status is %+v", s)
	}
}

func TestRemotesAreTriedInOrder(t *testing.T) {
	near, far := startSites(t)
	first, second := brokertest.NewRelay(t, far.RESTURL()), brokertest.NewRelay(t, far.RESTURL())
	first.Block()
	near.Apply(pull("v", at(first.URL)+","+at(second.URL), `"retry_count": 2`))
	if s := awaitBridge(t, near, "v/in", model.Up, ""); s.RemoteIndex != 1 || first.Accepted.Load() != 3 {
		t.Errorf("after %d tries of the first, the status is %+v", first.Accepted.Load(), s)
	}
	first.Unblock()
	second.Cut()
	awaitStatus(t, near, "v/in", "it is back on the first", func(s *model.BridgeStatus) bool { return s.State == model.Up && s.RemoteIndex == 0 })
}

func TestChangesNeverWaitForTheRemoteAndLeaveNothingThere(t *testing.T) {
	near, far := startSites(t)
	before, relay := far.Listing(), brokertest.NewRelay(t, far.RESTURL())
	far.Apply(remove(model.KindSubscription, "v/queue/out/>"))
	add := []model.Change{pull("v", at(relay.URL)), attract("v", "news")}
	drop := []model.Change{remove(model.KindBridge, "v/in"), remove(model.KindSubscription, "v/bridge/in/news")}
	near.Apply(add...)
	awaitSubscriptions(t, near, "v/in", 1)
	near.Apply(drop...)
	brokertest.Eventually(t, "the login has ended", func() bool { return vpnStatus(far, "v").Connections == 0 })
	far.Publish("v", "/news", "nobody wants this")
	if s := vpnStatus(far, "v"); s.Discards["unrouted"] != 1 || far.Queue("v/out").Consumers != 0 || len(far.Listing().Objects) != len(before.Objects)-1 {
		t.Errorf("something is left: %+v", s)
	}

	relay.Delay(time.Hour)
	near.Apply(add...)
	brokertest.Eventually(t, "it is dialling", func() bool { return relay.Accepted.Load() == 2 })
	awaitBridge(t, near, "v/in", model.Down, "connecting")
	near.Apply(drop...)
}

func TestAnotherWayToTheSameRemoteStoresNoDuplicate(t *testing.T) {
	near, far := startSites(t)
	relay := brokertest.NewRelay(t, far.RESTURL())
	near.Apply(pull("v", at(relay.URL)))
	storeUnheard(t, near, far, relay, "1", "2")
	near.Apply(changed(pull("v", byName("far"))))
	far.Apply(pull("v", noQueue(at(near.RESTURL()))))
	far.AwaitMessages("v/out", 0)
	expectQueued(t, near, "1", "2")
}
