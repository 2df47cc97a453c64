package broker_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	paho3 "github.com/eclipse/paho.mqtt.golang"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestMQTT311OverEveryTransport(t *testing.T) {
	t.Parallel()
	authority := brokertest.NewAuthority(t)
	plain, secure := brokertest.Start(t), brokertest.Start(t, authority.Secure)
	for _, b := range []*brokertest.Broker{plain, secure} {
		b.Apply(vpn("v"), queue("v/q"), subscribe("v/q", "t/>"))
		for _, url := range []string{b.MQTTURL(), strings.Replace(b.RESTURL(), "http", "ws", 1) + "/mqtt"} {
			var config *tls.Config
			if b == secure {
				config = authority.ClientConfig()
			}
			c := connect3(t, url, "", config)
			c.must(c.Subscribe("t/+", 2, nil))
			large := strings.Repeat("x", 1<<20)
			for qos := range byte(3) {
				c.must(c.Publish("t/a", qos, false, large))
				if m := c.expect(large); m.Qos() != min(qos, 1) || m.Topic() != "t/a" {
					t.Errorf("%s: QoS %d came as %d on %s", url, qos, m.Qos(), m.Topic())
				}
			}
		}
		b.AwaitMessages("v/q", 6) // the direct ones too
	}
}

func TestManyPublicationsAreInFlightAndKeepTheirOrder(t *testing.T) {
	b := start(t, queue("v/q"), subscribe("v/q", "t"))
	bodies := brokertest.Numbered(5000)
	producer := connect3(t, b.MQTTURL(), "producer", nil)
	var tokens []paho3.Token
	for i, body := range bodies {
		tokens = append(tokens, producer.Publish("t", byte(1+i%2), false, body))
	}
	for _, token := range tokens {
		producer.must(token)
	}
	b.Restart()
	// Paho strips "$queue/" and matches the rest against each message's topic, so these go to the default handler.
	consumer := connect3(t, b.MQTTURL(), "consumer", nil)
	consumer.must(consumer.Subscribe("$queue/q", 1, nil))
	consumer.expect(bodies...)
	b.AwaitMessages("v/q", 0)
}

func TestRefusalsHaveReasonCodes(t *testing.T) {
	b := start(t, queue("v/full", `"max_spool": "1B"`), queue("v/theirs", `"consumers": ["other"]`), queue("v/q"),
		spec(model.KindClientProfile, "v/p", `"publish_topics": ["a/>", "#P2P/QUE/*"], "subscribe_topics": ["a/>"], "reject_unrouted": true`),
		user("v/u", `"client_profile": "p"`), user("v/off", `"enabled": false`), create(model.KindVPN, `{"name": "off", "enabled": false}`), user("off/u"))
	for want, option := range map[byte]func(*paho.Connect){
		0x86: as("nobody@v"), 0x87: as("off@v"), 0x88: as("u@off"),
		0x85: func(c *paho.Connect) { c.ClientID = strings.Repeat("x", 257) },
		0x8C: func(c *paho.Connect) { c.Properties.AuthMethod = "SCRAM-SHA-1" },
		0x90: func(c *paho.Connect) { c.WillMessage = &paho.WillMessage{Topic: "a/#"} },
	} {
		if got := try5(t, b.MQTTURL(), hello("c", option)).connack; got.ReasonCode != want || got.Properties.ReasonString == "" {
			t.Errorf("CONNACK %#x %q, want %#x", got.ReasonCode, got.Properties.ReasonString, want)
		}
	}
	c := connect5(t, b, "c", as("u"), func(c *paho.Connect) { c.Properties.User.Add("Pontoon-VPN", "v") })
	for topic, want := range map[string]byte{"b": 0x87, "a/x": 0x83, "$queue/full": 0x97, "$queue/absent": 0x90, "a/+": 0x90, "$SYS/x": 0x87, "_P2P/QUE/q": 0} {
		for _, qos := range []byte{1, 2} {
			if got := c.send(&paho.Publish{Topic: topic, QoS: qos, Payload: []byte("body")}); got != want {
				t.Errorf("publish to %s at QoS %d: %#x, want %#x", topic, qos, got, want)
			}
		}
	}
	for filter, want := range map[string]byte{
		"a/#": 1, "a/+/c": 1, "$share/g/a/b": 1, "#": 0x87, "+/b": 0x87, "a/#/b": 0x8F, "$queue/absent": 0x8F, "$queue/theirs": 0x87, "_P2P/#": 0x87,
	} {
		if got := c.subscribe(filter, 2); got != want {
			t.Errorf("subscribe to %s: %#x, want %#x", filter, got, want)
		}
	}
	if got := c.subscribe("$queue/q", 0); got != 0x83 {
		t.Errorf("a queue at QoS 0: %#x", got)
	}
	c.publish("b", 0, "")
	c.expectKick(0x87)
}

func TestOn311ARefusalDisconnectsAndNothingPassesIt(t *testing.T) {
	b := start(t, queue("v/q", `"max_message_size": "3B"`), subscribe("v/q", "t"))
	if _, err := try3(t, b.MQTTURL(), "c", nil, func(o *paho3.ClientOptions) { o.SetUsername("nobody@v") }); err == nil || !strings.Contains(err.Error(), "bad user name") {
		t.Errorf("a wrong login: %v", err)
	}
	c := connect3(t, b.MQTTURL(), "c", nil)
	first, refused, later := c.Publish("t", 1, false, "1"), c.Publish("t", 1, false, "too large"), c.Publish("t", 1, false, "3")
	c.must(first)
	_ = await(t, c.lost)
	for _, token := range []paho3.Token{refused, later} {
		if token.WaitTimeout(time.Millisecond) && token.Error() == nil {
			t.Error("what was not stored was acknowledged")
		}
	}
	brokertest.Eventually(t, "the client has left", func() bool { return vpnStatus(b, "v").Connections == 0 })
	b.AwaitMessages("v/q", 1)
}

func TestQoS2IsStoredOnceAcrossARestart(t *testing.T) {
	b := start(t, queue("v/q"), subscribe("v/q", "t"))
	message := &packets.Publish{Topic: "t", QoS: 2, PacketID: 7, Payload: []byte("x"), Properties: &packets.Properties{}}
	exchange[*packets.Pubrec](connectWire(t, b, "c", persistent), message)
	b.Restart()
	w := connectWire(t, b, "c", persistent)
	message.Duplicate = true
	exchange[*packets.Pubrec](w, message)
	exchange[*packets.Pubcomp](w, &packets.Pubrel{PacketID: 7})
	if n := b.Queue("v/q").Messages; n != 1 {
		t.Fatalf("%d were stored", n)
	}
	b.Restart()
	message.Duplicate = false
	exchange[*packets.Pubrec](connectWire(t, b, "c", persistent), message)
	b.AwaitMessages("v/q", 2) // once released, the ID names a new message
}

func TestAQueueOverMQTT(t *testing.T) {
	b := start(t, queue("v/q", `"max_redeliveries": 1, "dead_message_queue": "dead"`), queue("v/dead"), subscribe("v/q", ">"))
	b.Publish("v", "/a+b/%23", "refused", strings.Repeat("large", 100), "held", "last")
	w := connectWire(t, b, "c", func(c *paho.Connect) {
		c.Properties.ReceiveMaximum, c.Properties.MaximumPacketSize = new(uint16(1)), new(uint32(200))
	})
	w.subscribe("$queue/q", 1)
	first := exchange[*packets.Publish](w)
	exchange[*packets.Pingresp](w, &packets.Pingreq{}) // and not a second message, past the receive maximum
	again := exchange[*packets.Publish](w, puback(first, 0x80, ""))
	if first.Topic != "a%2Bb/%23" || first.Duplicate || string(again.Payload) != "refused" || !again.Duplicate {
		t.Errorf("got %v and then %v", first, again)
	}
	if held := exchange[*packets.Publish](w, puback(again, 0x99, "not JSON")); string(held.Payload) != "held" {
		t.Errorf("got %v", held)
	}

	standby := connect5(t, b, "standby")
	standby.subscribe("$queue/q", 1)
	_ = w.Close()
	if m := standby.expect("held"); m.Properties.User.Get("Pontoon-Delivery-Count") != "2" {
		t.Errorf("the properties are %v", m.Properties.User)
	}
	standby.expect("last")
	standby.subscribe("$queue/dead", 1)
	brokertest.Contains(t, standby.expect("refused").Properties.User.Get("Pontoon-Dead-Reason"), "max_redeliveries: not JSON")
	brokertest.Contains(t, standby.expect(strings.Repeat("large", 100)).Properties.User.Get("Pontoon-Dead-Reason"), "maximum packet size")

	if _, err := standby.Unsubscribe(t.Context(), &paho.Unsubscribe{Topics: []string{"$queue/dead"}}); err != nil {
		t.Fatal(err)
	}
	brokertest.Eventually(t, "it has detached", func() bool { s := b.Queue("v/dead"); return s.Consumers+s.Messages == 0 })
	b.AwaitMessages("v/q", 0)
	b.Apply(remove(model.KindSubscription, "v/queue/q/>"), remove(model.KindQueue, "v/q"))
	standby.expectKick(0x98)
}

func TestANonExclusiveQueueIsSharedInTurn(t *testing.T) {
	b := start(t, queue("v/q", `"access_type": "non-exclusive"`))
	one, two := connect5(t, b, "one"), connect5(t, b, "two")
	one.subscribe("$queue/q", 1)
	two.subscribe("$queue/q", 1)
	b.Publish("v", "/QUEUE/q", brokertest.Numbered(6)...)
	one.expect("0", "2", "4")
	two.expect("1", "3", "5")
}

func TestWhoGetsAMessage(t *testing.T) {
	b := start(t, vpn("other"))
	sender, both, one, two := connect5(t, b, "sender"), connect5(t, b, "both"), connect5(t, b, "one"), connect5(t, b, "two")
	stranger := connect5(t, b, "sender", func(c *paho.Connect) { c.Username = "@other" })
	stranger.subscribe("#", 1)
	sender.subscribe("t/#", 1, func(s *paho.SubscribeOptions) { s.NoLocal = true })
	both.subscribe("t/+", 0)
	both.subscribe("t/a", 1)
	one.subscribe("$share/g/t/a", 1)
	two.subscribe("$share/g/t/a", 1)
	sender.publish("t/a", 1, "1", "2", "3", "4")
	if m := both.expect("1", "2", "3", "4"); m.QoS != 1 {
		t.Errorf("two subscriptions gave QoS %d", m.QoS)
	}
	one.expect("1", "3")
	two.expect("2", "4")
	b.Publish("v", "/t/b", "guaranteed")
	if m := both.expect("guaranteed"); m.QoS != 0 {
		t.Errorf("a QoS 0 subscription gave QoS %d", m.QoS)
	}
	sender.expect("guaranteed")

	one.subscribe("job", 0)
	two.subscribe("job", 0)
	for _, body := range []string{"a", "b", "c", "d"} {
		b.Post("v", "/job", body, "Pontoon-Deliver-To-One: true")
	}
	b.Publish("v", "/job", "all")
	one.expect("a", "c", "all")
	two.expect("b", "d", "all")
	b.Publish("other", "/t/a", "its own")
	stranger.expect("its own")
}

func TestRetainedMessages(t *testing.T) {
	b := start(t)
	c := connect5(t, b, "c")
	retain := func(topic, body string, qos byte, expiry *uint32) {
		c.send(&paho.Publish{Topic: topic, Payload: []byte(body), QoS: qos, Retain: true, Properties: &paho.PublishProperties{MessageExpiry: expiry}})
	}
	retain("r/a", "old", 1, nil)
	retain("r/a", "a", 0, nil)
	retain("r/b", "b", 1, new(uint32(3600)))
	retain("r/brief", "gone", 1, new(uint32(1)))
	retain("r/c", "gone", 1, nil)
	retain("r/c", "", 1, nil)
	brokertest.Eventually(t, "one has expired", func() bool { return vpnStatus(b, "v").Retained == 2 })
	b.Restart()

	c = connect5(t, b, "c")
	c.subscribe("r/#", 1)
	if a, b := c.expect("a"), c.expect("b"); !a.Retain || a.QoS != 0 || !b.Retain || b.QoS != 1 || *b.Properties.MessageExpiry >= 3600 {
		t.Errorf("got %v and %v", a, b)
	}
	c.subscribe("r/#", 1, func(s *paho.SubscribeOptions) { s.RetainHandling = 1 })
	c.subscribe("r/a", 1, func(s *paho.SubscribeOptions) { s.RetainHandling, s.RetainAsPublished = 2, true })
	for _, live := range []struct {
		topic string
		qos   byte
	}{{"r/a", 0}, {"r/a", 1}, {"r/b", 0}, {"r/b", 1}} {
		if retain(live.topic, "live", live.qos, nil); c.expect("live").Retain != (live.topic == "r/a") {
			t.Errorf("the retain flag is wrong for %v", live)
		}
	}
}

func TestWillsKeepAliveAndTakeover(t *testing.T) {
	b := start(t, user("v/u"))
	watcher := connect5(t, b, "watcher")
	watcher.subscribe("wills", 1)
	will := func(body string, delay uint32) func(*paho.Connect) {
		return func(c *paho.Connect) {
			c.WillMessage, c.WillProperties = &paho.WillMessage{Topic: "wills", QoS: 1, Payload: []byte(body)}, &paho.WillProperties{WillDelayInterval: &delay}
		}
	}
	connect5(t, b, "c", will("polite", 0)).leave(b)
	_ = connect5(t, b, "c", will("", 0)).conn.Close()
	watcher.expect("")
	_ = connect5(t, b, "c", will("asked for", 0)).Disconnect(&paho.Disconnect{ReasonCode: 4})
	watcher.expect("asked for")

	old := connect5(t, b, "c", will("taken over", 0))
	if code := try5(t, b.MQTTURL(), hello("c", as("u@v"))).connack.ReasonCode; code != 0x85 {
		t.Errorf("another user took the client ID: %#x", code)
	}
	old.publish("still/here", 1, "")
	_ = connect5(t, b, "c", persistent, will("came back in time", 3600)).conn.Close()
	old.expectKick(0x8E)
	watcher.expect("taken over")
	_ = connect5(t, b, "c", persistent, will("delayed", 1)).conn.Close()
	watcher.expect("delayed")
	deleted := connect5(t, b, "c", persistent, will("deleted", 3600))
	if _, err := b.Client.DeleteSession(t.Context(), "v", "c"); err != nil {
		t.Fatal(err)
	}
	deleted.expectKick(0x98)
	watcher.expect("deleted")

	silent := connectWire(t, b, "silent", will("timed out", 0), func(c *paho.Connect) { c.KeepAlive = 1 })
	if d := exchange[*packets.Disconnect](silent); d.ReasonCode != 0x8D {
		t.Errorf("DISCONNECT %#x", d.ReasonCode)
	}
	watcher.expect("timed out")
	b.Stop()
	watcher.expectKick(0x8B)
}

func TestAPersistentSessionSurvivesARestart(t *testing.T) {
	b := start(t, user("v/u"), user("v/other"), queue("v/q"))
	options := func(o *paho3.ClientOptions) { o.SetCleanSession(false).SetUsername("u@v").SetPassword("p") }
	c := connect3(t, b.MQTTURL(), "c", nil, options)
	c.must(c.SubscribeMultiple(map[string]byte{"kept": 1, "missed": 0, "$queue/q": 1}, nil))
	revision := b.Listing().Revision
	b.Restart()
	b.Publish("v", "/missed", "direct")
	b.Publish("v", "/kept", "1", "2")
	b.Post("v", "/kept", "expired", "Solace-Time-To-Live-In-ms: 1")
	brokertest.Eventually(t, "one has expired", func() bool { return vpnStatus(b, "v").SessionMessages == 2 })
	b.Restart()

	if code := try5(t, b.MQTTURL(), hello("c", as("other@v"), persistent)).connack.ReasonCode; code != 0x85 {
		t.Errorf("another user got the session: %#x", code)
	}
	brokertest.Contains(t, refused(t, b, 409, remove(model.KindVPN, "v"), vpn("v")).Error(), "holds 2 messages in MQTT sessions")
	c = connect3(t, b.MQTTURL(), "c", nil, options)
	c.expect("1", "2")
	b.Publish("v", "/QUEUE/q", "queued")
	if c.expect("queued"); b.Listing().Revision != revision {
		t.Error("a session changed the configuration")
	}

	clean := connect5(t, b, "c", as("u@v"))
	if clean.subscribe("end", 1); clean.connack.SessionPresent {
		t.Error("a clean start resumed the session")
	}
	b.Publish("v", "/kept", "not wanted")
	b.Publish("v", "/end", "end")
	clean.expect("end")
	b.Restart()
	if s := vpnStatus(b, "v"); s.Sessions != 0 {
		t.Errorf("%d sessions are left", s.Sessions)
	}
}

func TestAnAbandonedSessionStopsNobody(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, func(c *broker.Config) { c.SessionMaxSpool, c.SessionExpiry = 25, 30*time.Minute })
	b.Apply(create(model.KindVPN, `{"name": "v", "allow_anonymous": true, "max_spool": "15B"}`), queue("v/q"))
	c := connect5(t, b, "c", persistent)
	if c.subscribe("t", 1); *c.connack.Properties.SessionExpiryInterval != 1800 {
		t.Errorf("it was granted %d seconds", *c.connack.Properties.SessionExpiryInterval)
	}
	c.leave(b)
	b.Publish("v", "/t", "123456789", "123456789", "dropped..")
	b.Publish("v", "/QUEUE/q", "room")
	if s := vpnStatus(b, "v"); s.SessionMessages != 2 || s.Discards["session_full"] != 1 {
		t.Errorf("the status is %+v", s)
	}

	c = connect5(t, b, "c", persistent)
	if c.expect("123456789", "123456789"); !c.connack.SessionPresent {
		t.Error("the session was not resumed")
	}
	_ = c.Disconnect(&paho.Disconnect{Properties: &paho.DisconnectProperties{SessionExpiryInterval: new(uint32(1))}})
	brokertest.Eventually(t, "the session has expired", func() bool { return vpnStatus(b, "v").Sessions == 0 })

	c = connect5(t, b, "c", persistent)
	c.send(&paho.Publish{Topic: "r", QoS: 1, Retain: true, Payload: []byte("x")})
	b.Commit(model.Changeset{Changes: []model.Change{remove(model.KindVPN, "v"), remove(model.KindQueue, "v/q")}, AllowDataLoss: true})
	c.expectKick(0x87)
	b.Apply(vpn("v"))
	b.Restart()
	if s := vpnStatus(b, "v"); s.Sessions+s.Retained != 0 {
		t.Errorf("a new VPN has %+v", s)
	}
}

func TestASlowSubscriberLosesOnlyItsOwnMessages(t *testing.T) {
	b := start(t)
	connectWire(t, b, "slow").subscribe("t", 0) // and never reads again
	quick := connect5(t, b, "quick")
	quick.subscribe("t", 0)
	body := strings.Repeat("x", 1<<20)
	for sent := 0; vpnStatus(b, "v").Discards["slow_subscriber"] < 3; sent++ {
		if sent == 100 {
			t.Fatal("the broker holds 100 MiB for one subscriber")
		}
		quick.publish("t", 0, body)
		quick.expect(body)
	}
}

func TestBadPacketsGetTheProtocolsErrorAndLeaveTheBrokerServing(t *testing.T) {
	b := start(t)
	for packet, want := range map[string]byte{
		"\x30\xff\xff\xff\x7f":              0x95, // 256 MiB are announced
		"\x82\x81\x80\x10":                  0x95, // a SUBSCRIBE just over its limit
		"\x30\x06\x00\x01t\xff\xff\x7f":     0x95, // 2 MiB of properties are announced
		"\x30\x80\x80\x80\x80\x01":          0x81,
		"\x82\x06\x00\x01\x00\x00\x01t":     0x81, // no subscription options
		"\x36\x00":                          0x81, // QoS 3
		"\x30\x04\x00\x01\xff\x00":          0x81, // not UTF-8
		"\x32\x06\x00\x01t\x00\x00\x00":     0x82, // packet ID 0
		"\x10\x00":                          0x82, // a second CONNECT
		"\x20\x00":                          0x82, // a CONNACK
		"\x30\x07\x00\x01t\x03\x23\x00\x01": 0x94, // a topic alias
		"\x30\xfe\x01\x00\xfb" + strings.Repeat("t", 251) + "\x00": 0x90,
	} {
		w := connectWire(t, b, "c")
		_, _ = w.Write([]byte(packet))
		if d := exchange[*packets.Disconnect](w); d.ReasonCode != want {
			t.Errorf("%.20q: DISCONNECT %#x (%s), want %#x", packet, d.ReasonCode, d.Properties.ReasonString, want)
		}
	}
	for first, want := range map[string]string{"GET / HTTP/1.1\r\n\r\n": "", "\x10\x0e\x00\x06MQIsdp\x03\x02\x00\x00\x00\x00": "\x20\x02\x00\x01"} {
		conn := dial(t, b.MQTTURL())
		_, _ = conn.Write([]byte(first))
		if answer, _ := io.ReadAll(conn); string(answer) != want {
			t.Errorf("%q was answered with %q", first, answer)
		}
	}
	connect5(t, b, "c").publish("t", 1, "")
}

func TestTextThatClientsMayChokeOnIsEscaped(t *testing.T) {
	b := start(t)
	c := connect5(t, b, "c")
	c.subscribe("#", 1)
	b.Post("v", "/a%09b/%C2%85/%EF%BF%BF/%C3%A9", "x", "Solace-User-Property-note: 1%0A2%FF")
	if m := c.expect("x"); m.Topic != "a%09b/%C2%85/%EF%BF%BF/é" || m.Properties.User.Get("note") != "1%0A2%FF" {
		t.Errorf("got %v", m)
	}
}

func TestWhatAClientSentBeforeClosingIsRouted(t *testing.T) {
	b := start(t, queue("v/q"), subscribe("v/q", "t"), queue("v/wills"))
	w := connectWire(t, b, "c", func(c *paho.Connect) { c.WillMessage = &paho.WillMessage{Topic: "$queue/wills"} })
	var all bytes.Buffer
	for i := range 1000 {
		// The answers to these make the broker's writes fail while most of its input is unread.
		_, _ = (&packets.Pingreq{}).WriteTo(&all)
		if i < 5 {
			_, _ = (&packets.Unsubscribe{PacketID: 1, Topics: []string{"x"}, Properties: &packets.Properties{}}).WriteTo(&all)
		}
		_, _ = (&packets.Publish{Topic: "t", Properties: &packets.Properties{}}).WriteTo(&all)
	}
	_, _ = (&packets.Disconnect{}).WriteTo(&all)
	_, _ = all.WriteTo(w)
	_ = w.Close()
	brokertest.Eventually(t, "the client has left", func() bool { return vpnStatus(b, "v").Connections == 0 })
	if routed, wills := b.Queue("v/q").Messages, b.Queue("v/wills").Messages; routed != 1000 || wills != 0 {
		t.Errorf("%d were routed, and %d wills", routed, wills)
	}
}

func TestAClientWithAFullWindowHoldsNothingBack(t *testing.T) {
	b := start(t, queue("v/a"), queue("v/b", `"access_type": "non-exclusive"`))
	busy, idle := connectWire(t, b, "busy", func(c *paho.Connect) { c.Properties.ReceiveMaximum = new(uint16(1)) }), connect5(t, b, "idle")
	busy.subscribe("$queue/a", 1)
	busy.subscribe("$queue/b", 1)
	idle.subscribe("$queue/b", 1)
	b.Publish("v", "/QUEUE/a", "held", "next")
	held := exchange[*packets.Publish](busy)
	b.Publish("v", "/QUEUE/b", "0", "1", "2")
	idle.expect("0", "1", "2")
	if next := exchange[*packets.Publish](busy, puback(held, 0, "")); string(next.Payload) != "next" {
		t.Errorf("got %v", next)
	}
}

func TestARetainedMessageNeverOvertakesALiveOne(t *testing.T) {
	b := start(t)
	sender := connect5(t, b, "sender")
	retain := func(topic, body string) {
		sender.send(&paho.Publish{Topic: topic, Payload: []byte(body), QoS: 1, Retain: true})
	}
	retain("r/a", "a")
	retain("r/b", "b1")
	w := connectWire(t, b, "c", func(c *paho.Connect) { c.Properties.ReceiveMaximum = new(uint16(1)) })
	w.subscribe("r/#", 1)
	last := exchange[*packets.Publish](w)
	retain("r/b", "b2")
	retain("r/b", "b3")
	for _, want := range []string{"b2", "b3"} {
		if last = exchange[*packets.Publish](w, puback(last, 0, "")); string(last.Payload) != want {
			t.Fatalf("got %s, want %s", last.Payload, want)
		}
	}
}
