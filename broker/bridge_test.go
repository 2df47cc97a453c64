package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// site returns a VPN that a bridge can pull everything from, through its queue "out".
func site(name string) []model.Change {
	return []model.Change{
		vpn(name), spec(model.KindClientProfile, name+"/bridges", `"allow_bridge_connections": true`),
		user(name+"/link", `"client_profile": "bridges"`), queue(name + "/out"), subscribe(name+"/out", ">"),
	}
}

func remote(vpn string) string {
	return fmt.Sprintf(`{"vpn": %q, "queue": "out", "username": "link", "password": "p", "window": 8}`, vpn)
}

func pull(into, remotes string, attributes ...string) model.Change {
	return spec(model.KindBridge, into+"/in", append(attributes, `"retry_delay": "5ms", "remote": [`+remotes+`]`)...)
}

func awaitBridge(t *testing.T, b *brokertest.Broker, id string, state model.State, reason string) (status *model.BridgeStatus) {
	t.Helper()
	brokertest.Eventually(t, fmt.Sprintf("the bridge is %s: %s", state, reason), func() bool {
		status = b.Object(model.KindBridge, id).Status.(*model.BridgeStatus)
		return status.State == state && strings.Contains(status.Reason, reason)
	})
	return status
}

func TestABridgeHoldsWhatItsVPNRefusesAndResumesInOrder(t *testing.T) {
	b := start(t, append(site("far"), pull("v", remote("far"), `"unrouted": "hold"`))...)
	b.Apply(changed(queue("far/out", `"max_redeliveries": 1, "dead_message_queue": "dead"`)), queue("far/dead"))
	bodies := brokertest.Numbered(40)
	b.Publish("far", "/t", bodies...)
	awaitBridge(t, b, "v/in", model.Degraded, "no subscription matches")

	b.Apply(queue("v/small", `"max_spool": "300B"`), subscribe("v/small", "t"), queue("v/large"), subscribe("v/large", "t"))
	awaitBridge(t, b, "v/in", model.Degraded, `queue "small": the spool is full`)
	b.Restart()
	awaitBridge(t, b, "v/in", model.Degraded, `queue "small": the spool is full`)
	if small, large, left := b.Queue("v/small").Messages, b.Queue("v/large").Messages, b.Queue("far/out").Messages; small != large || small+left != 40 {
		t.Errorf("the local queues hold %d and %d, and the remote one %d", small, large, left)
	}
	if discards := b.Queue("v/small").Discards; len(discards) > 0 {
		t.Errorf("offers that will come again count as discards: %v", discards)
	}

	hook := brokertest.NewWebhook(t)
	b.Apply(deliver("v/small", consumer(hook)))
	hook.Expect(bodies...)
	awaitBridge(t, b, "v/in", model.Up, "")
	b.AwaitMessages("far/out", 0)
	b.AwaitMessages("v/large", 40)
}

func TestABridgeDiscardsAndCountsWhatMatchesNothing(t *testing.T) {
	b := start(t, append(site("far"), pull("v", remote("far")), queue("v/q"), subscribe("v/q", "wanted"))...)
	b.Publish("far", "/unwanted", "1")
	b.Publish("far", "/wanted", "2")
	brokertest.Eventually(t, "both are counted", func() bool {
		s := awaitBridge(t, b, "v/in", model.Up, "")
		return s.Forwarded == 1 && s.Discards["unrouted"] == 1
	})
	b.AwaitMessages("far/out", 0)
	b.AwaitMessages("v/q", 1)
}

func TestABridgeSaysWhyItIsDown(t *testing.T) {
	b := start(t, append(site("far"), pull("v", remote("far")))...)
	good := site("far")
	for _, c := range []struct {
		breaks, mends model.Change
		reason        string
	}{
		{spec(model.KindClientUsername, "far/link", `"client_profile": "bridges", "password": "new"`), good[2], "wrong VPN, username or password"},
		{spec(model.KindClientProfile, "far/bridges"), good[1], "does not allow bridge connections"},
		{spec(model.KindClientProfile, "far/bridges", `"allow_bridge_connections": true, "allow_guaranteed_receive": false`), good[1], "does not allow receiving"},
		{queue("far/out", `"consumers": ["other"]`), good[3], "not among the queue's consumers"},
		{queue("far/out", `"access_type": "non-exclusive"`), good[3], "not exclusive"},
		{create(model.KindVPN, `{"name": "far", "enabled": false}`), good[0], "VPN is disabled"},
		{create(model.KindVPN, `{"name": "v", "enabled": false}`), vpn("v"), "VPN is disabled"},
		{pull("v", strings.Replace(remote("far"), "out", "absent", 1)), pull("v", remote("far")), "queue does not exist"},
		{pull("v", remote("far"), `"enabled": false`), pull("v", remote("far")), "bridge is disabled"},
	} {
		awaitBridge(t, b, "v/in", model.Up, "")
		b.Apply(changed(c.breaks))
		awaitBridge(t, b, "v/in", model.Down, c.reason)
		b.Apply(changed(c.mends))
	}
}

func TestABridgeFallsBackToItsNextRemote(t *testing.T) {
	b := start(t, append(site("far"), pull("v", remote("absent")+","+remote("far"), `"retry_count": 2`))...)
	if s := awaitBridge(t, b, "v/in", model.Up, ""); s.Remote != "far" {
		t.Errorf("the bridge uses %q", s.Remote)
	}
}

func TestTrafficStopsInARingAndAtMaxHops(t *testing.T) {
	b := start(t, slices.Concat(site("a"), site("b"), site("c"), []model.Change{
		pull("b", remote("a")), pull("c", remote("b")), pull("a", remote("c")),
		queue("a/q"), subscribe("a/q", "t"), queue("c/q"), subscribe("c/q", "t"), queue("b/dead"),
	})...)
	b.Publish("a", "/t", "once round")
	brokertest.Eventually(t, "the loop is cut", func() bool { return awaitBridge(t, b, "a/in", model.Up, "").Discards["loop"] == 1 })
	if first, last := b.Queue("a/q").Messages, b.Queue("c/q").Messages; first != 1 || last != 1 {
		t.Errorf("the VPNs got %d and %d copies", first, last)
	}

	b.Apply(changed(pull("c", remote("b"), `"max_hops": 1`)))
	b.Publish("a", "/t", "too far")
	brokertest.Eventually(t, "the message waits", func() bool { return strings.Contains(b.Queue("b/out").Reason, "dead message queue") })
	b.Publish("b", "/t", "near enough, and not held up")
	b.AwaitMessages("c/q", 2)
	b.Apply(changed(queue("b/out", `"dead_message_queue": "dead"`)))
	b.AwaitMessages("b/dead", 1)
	b.AwaitMessages("c/q", 2)
	brokertest.Contains(t, b.Admin("GET", "/v1/queues/b%2Fdead/messages", "").Body, "max_hops", "more than 1 bridge")
}

func TestAMessageSentToTheRemoteQueueByNameCanBeSubscribedTo(t *testing.T) {
	b := start(t, append(site("far"), pull("v", remote("far"), `"unrouted": "hold"`), queue("v/q"))...)
	b.Publish("far", "/QUEUE/out", "1")
	awaitBridge(t, b, "v/in", model.Degraded, `there is no queue "out"`)
	b.Apply(subscribe("v/q", "#P2P/QUE/out"))
	b.AwaitMessages("v/q", 1)
}

func TestADeadMessageMayCrossBackToWhereItCameFrom(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	b := start(t, slices.Concat(site("hub"), site("edge")[:4], []model.Change{
		pull("edge", remote("hub")), queue("edge/q", `"max_ttl": "1ms", "dead_message_queue": "out"`), subscribe("edge/q", "t"),
		queue("hub/dead"), deliver("hub/dead", consumer(hook)),
	})...)
	b.Publish("hub", "/t", "1")
	b.AwaitMessages("edge/out", 1)
	b.Apply(remove(model.KindSubscription, "hub/queue/out/>"), subscribe("hub/dead", "t"), pull("hub", remote("edge")))
	if got := hook.Await(1)[0].Header.Get("Pontoon-Dead-Reason"); got != "expired" {
		t.Errorf("the reason is %q", got)
	}
}

func TestABridgeHoldsARetainedMessageThatMatchesNothing(t *testing.T) {
	b := start(t, append(site("far"), pull("v", remote("far"), `"unrouted": "hold"`))...)
	connect5(t, b, "publisher", as("link@far")).send(&paho.Publish{Topic: "t", QoS: 1, Retain: true, Payload: []byte("1")})
	awaitBridge(t, b, "v/in", model.Degraded, "no subscription matches")
	b.Apply(queue("v/q"), subscribe("v/q", "t"))
	expectQueued(t, b, "1")
}

func TestRaisingMaxHopsFreesWhatWaitsForADeadMessageQueue(t *testing.T) {
	b := start(t, slices.Concat(site("a"), site("b"), []model.Change{
		pull("b", remote("a")), pull("v", remote("b"), `"max_hops": 1`), queue("v/q"), subscribe("v/q", "t"),
	})...)
	b.Publish("a", "/t", "1")
	brokertest.Eventually(t, "the message waits", func() bool { return b.Queue("b/out").Reason != "" })
	b.Apply(changed(pull("v", remote("b"))))
	expectQueued(t, b, "1")
}
