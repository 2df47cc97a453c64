package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// awaitShared waits until two bridges share a connection, and has a message cross each way.
func awaitShared(t *testing.T, dialler, other *brokertest.Broker) {
	t.Helper()
	for b, connection := range map[*brokertest.Broker]string{dialler: "outbound", other: "inbound"} {
		awaitStatus(t, b, "v/in", "the connection is shared", func(s *model.BridgeStatus) bool {
			return s.State == model.Up && s.Shared && s.Connection == connection && s.NotShared == ""
		})
	}
	exchangeMessages(dialler, other)
}

func exchangeMessages(sites ...*brokertest.Broker) {
	before := sites[0].Queue("v/q").Messages
	for _, b := range sites {
		b.Publish("v", "/t", "from "+b.Config.Name)
	}
	for _, b := range sites {
		b.AwaitMessages("v/q", before+2)
		b.AwaitMessages("v/out", 0)
	}
}

func byName(broker string, attributes ...string) string {
	return with(remote("v"), append(attributes, fmt.Sprintf(`"broker": %q`, broker))...)
}

func TestWhenBothDialOneConnectionRemains(t *testing.T) {
	a, b := startSites(t)
	toA, toB := brokertest.NewRelay(t, a.RESTURL()), brokertest.NewRelay(t, b.RESTURL())
	a.Apply(pull("v", at(toB.URL)))
	b.Apply(pull("v", at(toA.URL)))
	for round := range 10 {
		brokertest.Eventually(t, "one connection is left", func() bool {
			return awaitBridge(t, a, "v/in", model.Up, "").Shared && awaitBridge(t, b, "v/in", model.Up, "").Shared && toA.Connections()+toB.Connections() == 1
		})
		exchangeMessages(a, b)
		toA.Block()
		toB.Block()
		awaitBridge(t, a, "v/in", model.Down, "")
		awaitBridge(t, b, "v/in", model.Down, "")
		// Both are dialling before either is heard.
		toA.Delay(time.Duration(round) * 2 * time.Millisecond)
		toB.Delay(time.Duration(round) * 2 * time.Millisecond)
		toA.Unblock()
		toB.Unblock()
	}
}

func TestARemoteGivenByNameWaitsForTheInboundLink(t *testing.T) {
	hub, edge := startSites(t)
	hub.Apply(pull("v", byName("far")))
	awaitBridge(t, hub, "v/in", model.Down, "waiting for its bridge to connect")
	edge.Apply(pull("v", at(hub.RESTURL())))
	awaitShared(t, edge, hub)
	edge.Restart()
	awaitShared(t, edge, hub)

	// Each direction has a login of its own.
	edge.Apply(changed(spec(model.KindClientUsername, "v/link", `"client_profile": "bridges", "password": "new"`)))
	awaitBridge(t, hub, "v/in", model.Down, "wrong VPN, username or password")
	hub.Publish("v", "/t", "still crosses")
	edge.AwaitMessages("v/q", 5)
	edge.Apply(changed(site("v")[2]))
	awaitBridge(t, hub, "v/in", model.Up, "")
	if s := awaitBridge(t, edge, "v/in", model.Up, ""); s.Connects != 1 {
		t.Errorf("the other direction was disturbed: %+v", s)
	}
}

func TestABrokersNameEarnsItNoCredential(t *testing.T) {
	hub, impostor := startSites(t)
	relay := brokertest.NewRelay(t, hub.RESTURL())
	hub.Apply(user("v/other", `"client_profile": "bridges"`), pull("v", byName("far")))
	impostor.Apply(pull("v", strings.Replace(at(relay.URL), `"link"`, `"other"`, 1)))
	awaitBridge(t, hub, "v/in", model.Down, `logged in as "other", and peer_username is "link"`)
	if s := awaitBridge(t, impostor, "v/in", model.Up, ""); s.Shared || vpnStatus(impostor, "v").Connections > 0 {
		t.Errorf("the hub has logged in: %+v", s)
	}
	hub.Apply(changed(pull("v", byName("far", `"peer_username": "other"`))))
	awaitShared(t, impostor, hub)
}

func TestBridgesThatCannotShareSayWhy(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	plain, secure, other := startSite(t, "plain"), startSite(t, "secure", secureAs(authority, "secure")), startSite(t, "other")
	notShared := func(b *brokertest.Broker, reason string) {
		t.Helper()
		awaitStatus(t, b, "v/in", "it says why", func(s *model.BridgeStatus) bool {
			return s.State == model.Up && !s.Shared && s.Connection == "outbound" && strings.Contains(s.NotShared, reason)
		})
	}
	plain.Apply(pull("v", at(secure.RESTURL(), fmt.Sprintf(`"ca_cert": %q`, authority.PEM))))
	secure.Apply(pull("v", at(plain.RESTURL())))
	notShared(plain, "uses TLS")
	notShared(secure, "uses TLS")

	plain.Apply(changed(pull("v", at(other.RESTURL(), `"peer_username": "somebody"`))))
	other.Apply(append(site("w"), pull("w", noQueue(at(plain.RESTURL()))))...)
	notShared(plain, `from VPN "w", not "v"`)
	other.Apply(pull("v", noQueue(at(plain.RESTURL(), `"peer_username": "somebody"`))))
	notShared(plain, `peer_username is "somebody"`)
}

func TestBridgesShareAConnectionWithCertificatesAlone(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	hub, edge := startSite(t, "hub", secureAs(authority, "hub")), startSite(t, "edge", secureAs(authority, "edge"))
	for b, peer := range map[*brokertest.Broker]string{hub: "edge", edge: "hub"} {
		b.Apply(changed(create(model.KindVPN, `{"name": "v", "allow_anonymous": true, "client_ca": %q}`, authority.PEM)),
			spec(model.KindClientUsername, "v/"+peer, `"client_profile": "bridges"`))
	}
	hub.Apply(pull("v", `{"vpn": "v", "queue": "out", "broker": "edge", "peer_username": "edge"}`))
	edge.Apply(pull("v", fmt.Sprintf(`{"vpn": "v", "queue": "out", "url": %q, "ca_cert": %q}`, hub.RESTURL(), authority.PEM)))
	awaitShared(t, edge, hub)
}

func TestRequestAndReplyCrossATwoWayBridge(t *testing.T) {
	shop, pricing := startSites(t)
	pricing.Apply(pull("v", noQueue(at(shop.RESTURL()))), attract("v", "ask"))
	shop.Apply(pull("v", noQueue(byName("far"))), attract("v", "#P2P/v:*/>"))
	responder := connect5(t, pricing, "responder")
	responder.subscribe("ask", 0)
	awaitSubscriptions(t, pricing, "v/in", 1)
	awaitSubscriptions(t, shop, "v/in", 1)
	respond := func(question string) {
		asked := responder.expect(question).Properties
		responder.send(&paho.Publish{Topic: asked.ResponseTopic, Payload: []byte("to " + question), Properties: &paho.PublishProperties{CorrelationData: asked.CorrelationData}})
	}

	answers := make(chan brokertest.Answer)
	go func() { answers <- shop.Post("v", "/TOPIC/ask", "REST", "Solace-Reply-Wait-Time-In-ms: 50000") }()
	respond("REST")
	if got := await(t, answers); got.Body != "to REST" {
		t.Errorf("got %+v", got)
	}
	requester := connect5(t, shop, "requester", func(c *paho.Connect) { c.Properties.RequestResponseInfo = true })
	inbox := requester.connack.Properties.ResponseInfo
	requester.subscribe(inbox, 0)
	requester.send(&paho.Publish{Topic: "ask", Payload: []byte("MQTT"), Properties: &paho.PublishProperties{ResponseTopic: inbox}})
	respond("MQTT")
	requester.expect("to MQTT")
}

func TestABridgeCannotReadRepliesToTheRemotesOwnClients(t *testing.T) {
	near, far := startSites(t)
	near.Apply(pull("v", noQueue(at(far.RESTURL()))), attract("v", "#P2P/v:"+far.ID()+"/>"), attract("v", "t"))
	awaitSubscriptions(t, near, "v/in", 2)
	requester := connect5(t, far, "requester", func(c *paho.Connect) { c.Properties.RequestResponseInfo = true })
	inbox := requester.connack.Properties.ResponseInfo
	requester.subscribe(inbox, 0)
	requester.publish(inbox, 0, "private")
	requester.publish("t", 0, "public")
	requester.expect("private")
	if s := awaitStatus(t, near, "v/in", "one has crossed", func(s *model.BridgeStatus) bool { return s.ForwardedDirect == 1 }); len(s.Discards) > 0 {
		t.Errorf("the status is %+v", s)
	}
}

func TestAMessageSentByNameIsNotLostToTheQueueThatGoesBack(t *testing.T) {
	near, far := startSites(t)
	far.Apply(queue("v/dead"), changed(queue("v/out", `"dead_message_queue": "dead"`)), pull("v", byName("near")))
	near.Apply(queue("v/dead"), changed(queue("v/out", `"dead_message_queue": "dead"`)), pull("v", at(far.RESTURL())))
	far.Publish("v", "/QUEUE/out", "goes round")
	near.AwaitMessages("v/dead", 1)

	near.Apply(subscribe("v/q", "#P2P/QUE/out"))
	far.Publish("v", "/QUEUE/out", "has a subscriber")
	expectQueued(t, near, "has a subscriber")
}

func TestAMissingQueueStopsNeitherDirectMessagesNorTheOtherDirection(t *testing.T) {
	hub, edge := startSites(t)
	absent := strings.Replace(at(hub.RESTURL()), `"out"`, `"absent"`, 1)
	hub.Apply(pull("v", byName("far")))
	edge.Apply(pull("v", absent+","+at(loopback("http", brokertest.FreePort(t)))), attract("v", "news"))
	edge.Publish("v", "/t", brokertest.Numbered(100)...)
	edge.AwaitMessages("v/out", 0)
	listener := connect5(t, edge, "listener")
	listener.subscribe("news", 0)
	awaitSubscriptions(t, edge, "v/in", 1)
	connect5(t, hub, "publisher").publish("news", 0, "1", "2")
	listener.expect("1", "2")
}

func TestAnInboundLinkThatKeepsComingBackDoesNotPreventFailover(t *testing.T) {
	hub, edge := startSites(t)
	backup, relay := startSite(t, "backup"), brokertest.NewRelay(t, hub.RESTURL())
	edge.Apply(changed(spec(model.KindClientUsername, "v/link", `"client_profile": "bridges", "password": "new"`)), pull("v", at(relay.URL)))
	awaitBridge(t, edge, "v/in", model.Up, "")
	hub.Apply(spec(model.KindBridge, "v/in", `"retry_delay": "500ms", "remote": [`+byName("far")+","+at(backup.RESTURL())+`]`))
	awaitStatus(t, hub, "v/in", "it is on the second remote", func(s *model.BridgeStatus) bool {
		awaitBridge(t, edge, "v/in", model.Up, "")
		relay.Cut()
		return s.State == model.Up && s.RemoteIndex == 1
	})
}
