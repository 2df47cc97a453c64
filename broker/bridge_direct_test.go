package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// attract returns a subscription of a VPN's bridge "in", with more attributes.
func attract(vpn, topic string, attributes ...string) model.Change {
	return create(model.KindSubscription, "%s", with(fmt.Sprintf(`{"vpn": %q, "bridge": "in", "topic": %q}`, vpn, topic), attributes...))
}

func noQueue(remote string) string { return strings.Replace(remote, `"queue": "out", `, "", 1) }

func awaitStatus(t *testing.T, b *brokertest.Broker, id, what string, holds func(*model.BridgeStatus) bool) (s *model.BridgeStatus) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the status of %s is %+v", id, s)
		}
	}()
	brokertest.Eventually(t, what, func() bool {
		s = b.Object(model.KindBridge, id).Status.(*model.BridgeStatus)
		return holds(s)
	})
	return s
}

func awaitSubscriptions(t *testing.T, b *brokertest.Broker, id string, n int) *model.BridgeStatus {
	t.Helper()
	return awaitStatus(t, b, id, "the subscriptions are in force", func(s *model.BridgeStatus) bool { return s.State != model.Down && s.Subscriptions == n })
}

func TestDirectMessagesCrossBySubscriptionsThatChangeLive(t *testing.T) {
	near, far := startSites(t)
	near.Apply(pull("v", noQueue(at(far.RESTURL()))), attract("v", "a/*"), attract("v", "a/1"))
	listener, publisher := connect5(t, near, "listener"), connect5(t, far, "publisher")
	listener.subscribe("#", 1)
	awaitSubscriptions(t, near, "v/in", 2)
	publisher.publish("b", 0, "only a client wants this")
	publisher.publish("a/1", 0, "once")
	publisher.publish("a/2", 1, "guaranteed")
	if got := listener.expect("once", "guaranteed"); got.QoS != 0 {
		t.Errorf("it arrived at QoS %d", got.QoS)
	}

	near.Apply(remove(model.KindSubscription, "v/bridge/in/a/*"), remove(model.KindSubscription, "v/bridge/in/a/1"), attract("v", "b"))
	awaitSubscriptions(t, near, "v/in", 1)
	publisher.publish("a/1", 0, "no longer")
	publisher.publish("b", 0, "now")
	listener.expect("now")
	awaitStatus(t, near, "v/in", "three have crossed on one login", func(s *model.BridgeStatus) bool {
		return s.ForwardedDirect == 3 && s.Connects == 1 && len(s.Discards) == 0
	})
}

func TestTheRemoteProfileLimitsABridgesSubscriptions(t *testing.T) {
	near, far := startSites(t)
	near.Apply(pull("v", noQueue(at(far.RESTURL()))), attract("v", "open"), attract("v", "secret"))
	listener, publisher := connect5(t, near, "listener"), connect5(t, far, "publisher")
	listener.subscribe("#", 0)
	awaitSubscriptions(t, near, "v/in", 2)
	far.Apply(changed(spec(model.KindClientProfile, "v/bridges", `"allow_bridge_connections": true, "subscribe_topics": ["open"]`)))
	publisher.publish("secret", 0, "1")
	publisher.publish("open", 0, "2")
	listener.expect("2")
	awaitBridge(t, near, "v/in", model.Degraded, `subscription "secret"`)
	far.Apply(changed(site("v")[1]))
	awaitBridge(t, near, "v/in", model.Up, "")
}

func TestDirectMessagesCrossEachBridgeByItsOwnSubscriptions(t *testing.T) {
	last, middle := startSites(t)
	first := startSite(t, "first")
	middle.Apply(pull("v", noQueue(at(first.RESTURL()))), attract("v", "both"), attract("v", "first"))
	last.Apply(pull("v", noQueue(at(middle.RESTURL()))), attract("v", "both"), attract("v", "second"))
	listener, publisher := connect5(t, last, "listener"), connect5(t, first, "publisher")
	listener.subscribe("#", 0)
	awaitSubscriptions(t, middle, "v/in", 2)
	awaitSubscriptions(t, last, "v/in", 2)
	for _, topic := range []string{"first", "second", "both"} {
		publisher.publish(topic, 0, topic)
	}
	listener.expect("both")

	last.Apply(changed(pull("v", noQueue(at(middle.RESTURL())), `"max_hops": 1`)))
	awaitSubscriptions(t, last, "v/in", 2)
	publisher.publish("both", 0, "too far")
	awaitStatus(t, last, "v/in", "the drop is counted", func(s *model.BridgeStatus) bool { return s.Discards["max_hops"] == 1 })
	middle.Publish("v", "/both", "near enough")
	listener.expect("near enough")
}

func TestADirectMessageGoesRoundARingOfBrokersOnce(t *testing.T) {
	a, b := startSites(t)
	ring := []*brokertest.Broker{a, b, startSite(t, "c")}
	for i, here := range ring {
		here.Apply(pull("v", noQueue(at(ring[(i+2)%3].RESTURL()))), attract("v", ">"))
		awaitSubscriptions(t, here, "v/in", 1)
	}
	a.Post("v", "/t", "1", "Solace-Delivery-Mode: direct")
	awaitStatus(t, a, "v/in", "the loop is cut", func(s *model.BridgeStatus) bool { return s.Discards["loop"] == 1 })
	for _, here := range ring {
		here.AwaitMessages("v/q", 1)
	}
}

func TestParallelPathsEachDeliverACopy(t *testing.T) {
	second := spec(model.KindBridge, "v/second", `"remote": [`+strings.Replace(remote("a"), "out", "out2", 1)+`]`)
	b := start(t, slices.Concat(site("a"), site("b"), []model.Change{
		queue("a/out2"), subscribe("a/out2", "t"), pull("b", remote("a")), pull("v", remote("b")), second, queue("v/q"), subscribe("v/q", "t"),
	})...)
	b.Publish("a", "/t", "1")
	b.AwaitMessages("v/q", 2)
}

func TestABridgeCompetesForDeliverToOneMessages(t *testing.T) {
	b := start(t, append(site("far"), vpn("w"), pull("v", noQueue(remote("far"))), pull("w", noQueue(remote("far"))))...)
	for _, name := range []string{"v", "w"} {
		b.Apply(attract(name, "job"), attract(name, "end"), queue(name+"/q"), subscribe(name+"/q", "job"), queue(name+"/end"), subscribe(name+"/end", "end"))
	}
	client := connect5(t, b, "client", as("link@far"))
	client.subscribe("end", 0)
	rounds := 0
	// Of six jobs, it expects these to reach the client and the two bridges.
	expect := func(priorityV, priorityW int, want [3]int) {
		t.Helper()
		for name, priority := range map[string]int{"v": priorityV, "w": priorityW} {
			b.Apply(changed(pull(name, noQueue(remote("far")), fmt.Sprintf(`"delivery_priority": %d, "max_hops": %d`, priority, 10+rounds))))
			awaitSubscriptions(t, b, name+"/in", 2)
		}
		// The taps of the earlier logins would compete too.
		brokertest.Eventually(t, "only the new logins are left", func() bool { return vpnStatus(b, "far").Connections == 3 })
		got := [3]int{0, -b.Queue("v/q").Messages, -b.Queue("w/q").Messages}
		for range 6 {
			b.Post("far", "/job", "", "Pontoon-Deliver-To-One: true", "Connection: close")
		}
		b.Post("far", "/end", "", "Connection: close")
		for await(t, client.messages).Topic == "job" {
			got[0]++
		}
		rounds++
		for i, name := range []string{"v", "w"} {
			b.AwaitMessages(name+"/end", rounds)
			got[i+1] += b.Queue(name + "/q").Messages
		}
		if got != want {
			t.Errorf("with priorities %d and %d they got %v, want %v", priorityV, priorityW, got, want)
		}
	}
	expect(4, 3, [3]int{0, 0, 6})
	expect(2, 2, [3]int{0, 3, 3})
	client.subscribe("job", 0)
	expect(2, 4, [3]int{6, 0, 0})
	expect(1, 2, [3]int{3, 3, 0})
	b.Apply(changed(attract("w", "job", `"deliver_always": true`)))
	expect(2, 4, [3]int{6, 0, 6})
}

func TestDirectMessagesPassABlockedQueueWhoseQuotaRefusesPublishers(t *testing.T) {
	near, far := startSites(t)
	far.Apply(changed(queue("v/out", `"max_spool": "100B"`)), remove(model.KindSubscription, "v/queue/out/>"), subscribe("v/out", "t"))
	near.Apply(pull("v", at(far.RESTURL())), attract("v", "news"), changed(queue("v/q", `"ingress_enabled": false`)))
	listener := connect5(t, near, "listener")
	listener.subscribe("news", 0)
	sent := 0
	for far.Post("v", "/t", "0123456789").Status == 200 {
		sent++
	}
	awaitBridge(t, near, "v/in", model.Degraded, `queue "q"`)
	far.Publish("v", "/news", "still crossing")
	listener.expect("still crossing")
	near.Apply(changed(queue("v/q")))
	near.AwaitMessages("v/q", sent)
	far.AwaitMessages("v/out", 0)
}

func TestAGuaranteedMessageForOnlyAListenerArrivesOnceAsDirect(t *testing.T) {
	near, far := startSites(t)
	near.Apply(pull("v", at(far.RESTURL()), `"unrouted": "hold"`), attract("v", "news"))
	listener := connect5(t, near, "listener")
	listener.subscribe("news", 0)
	awaitSubscriptions(t, near, "v/in", 1)
	far.Publish("v", "/news", "1", "2")
	listener.expect("1", "2")
	far.AwaitMessages("v/out", 0)
	if s := awaitBridge(t, near, "v/in", model.Up, ""); s.Forwarded != 2 || s.ForwardedDirect != 0 {
		t.Errorf("the status is %+v", s)
	}
}
