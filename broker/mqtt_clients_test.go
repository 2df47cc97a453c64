package broker_test

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	paho3 "github.com/eclipse/paho.mqtt.golang"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const patience = time.Minute

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

func dial(t *testing.T, url string) net.Conn {
	t.Helper()
	_, address, _ := strings.Cut(url, "://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func vpnStatus(b *brokertest.Broker, name string) *model.VPNStatus {
	return b.Object(model.KindVPN, name).Status.(*model.VPNStatus)
}

// A client5 is Paho's MQTT 5 client.
type client5 struct {
	*paho.Client
	t        *testing.T
	conn     net.Conn
	connack  *paho.Connack
	messages chan *paho.Publish
	kicked   chan *paho.Disconnect
}

// hello returns the CONNECT of an anonymous client of the VPN "v", with a clean session.
func hello(id string, options ...func(*paho.Connect)) *paho.Connect {
	c := &paho.Connect{ClientID: id, CleanStart: true, Username: "@v", UsernameFlag: true, Properties: &paho.ConnectProperties{RequestProblemInfo: true}}
	for _, option := range options {
		option(c)
	}
	return c
}

func as(username string) func(*paho.Connect) {
	return func(c *paho.Connect) { c.Username, c.Password, c.PasswordFlag = username, []byte("p"), true }
}

func persistent(c *paho.Connect) {
	c.CleanStart, c.Properties.SessionExpiryInterval = false, new(uint32(3600))
}

// try5 connects, and returns a client whose connack says how that went.
func try5(t *testing.T, url string, connect *paho.Connect) *client5 {
	t.Helper()
	c := &client5{t: t, conn: dial(t, url), messages: make(chan *paho.Publish, 10000), kicked: make(chan *paho.Disconnect, 1)}
	c.Client = paho.NewClient(paho.ClientConfig{
		Conn: c.conn, PacketTimeout: patience, OnServerDisconnect: func(d *paho.Disconnect) { c.kicked <- d },
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			c.messages <- r.Packet
			return true, nil
		}},
	})
	var err error
	if c.connack, err = c.Connect(t.Context(), connect); c.connack == nil {
		t.Fatal(err)
	}
	return c
}

func connect5(t *testing.T, b *brokertest.Broker, id string, options ...func(*paho.Connect)) *client5 {
	t.Helper()
	c := try5(t, b.MQTTURL(), hello(id, options...))
	if c.connack.ReasonCode != 0 {
		t.Fatalf("CONNACK %#x: %s", c.connack.ReasonCode, c.connack.Properties.ReasonString)
	}
	return c
}

// subscribe returns the code of the SUBACK.
func (c *client5) subscribe(filter string, qos byte, options ...func(*paho.SubscribeOptions)) byte {
	c.t.Helper()
	s := paho.SubscribeOptions{Topic: filter, QoS: qos}
	for _, option := range options {
		option(&s)
	}
	ack, err := c.Subscribe(c.t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{s}})
	if ack == nil {
		c.t.Fatal(err)
	}
	return ack.Reasons[0]
}

// send returns the code of the acknowledgement.
func (c *client5) send(p *paho.Publish) byte {
	c.t.Helper()
	response, err := c.Publish(c.t.Context(), p)
	if response == nil {
		c.t.Fatal(err)
	}
	return response.ReasonCode
}

func (c *client5) publish(topic string, qos byte, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		if code := c.send(&paho.Publish{Topic: topic, QoS: qos, Payload: []byte(body)}); code != 0 {
			c.t.Fatalf("publish to %s: %#x", topic, code)
		}
	}
}

// expect checks the next messages, and returns the last. To show that nothing came, a test sends one more.
func (c *client5) expect(bodies ...string) (last *paho.Publish) {
	c.t.Helper()
	for _, body := range bodies {
		if last = await(c.t, c.messages); string(last.Payload) != body {
			c.t.Fatalf("got %q on %s, want %q", last.Payload, last.Topic, body)
		}
	}
	return last
}

func (c *client5) expectKick(code byte) {
	c.t.Helper()
	if d := await(c.t, c.kicked); d.ReasonCode != code {
		c.t.Fatalf("DISCONNECT %#x (%s), want %#x", d.ReasonCode, d.Properties.ReasonString, code)
	}
}

// leave disconnects, and waits until the broker has let go of the session.
func (c *client5) leave(b *brokertest.Broker) {
	c.t.Helper()
	before := vpnStatus(b, "v").Connections
	_ = c.Disconnect(&paho.Disconnect{})
	brokertest.Eventually(c.t, "the client has left", func() bool { return vpnStatus(b, "v").Connections < before })
}

// A client3 is Paho's MQTT 3.1.1 client.
type client3 struct {
	paho3.Client
	t        *testing.T
	messages chan paho3.Message
	lost     chan error
}

func try3(t *testing.T, url, id string, config *tls.Config, options ...func(*paho3.ClientOptions)) (*client3, error) {
	c := &client3{t: t, messages: make(chan paho3.Message, 10000), lost: make(chan error, 1)}
	o := paho3.NewClientOptions().AddBroker(url).SetClientID(id).SetUsername("@v").SetProtocolVersion(4).SetAutoReconnect(false).SetTLSConfig(config).
		SetDefaultPublishHandler(func(_ paho3.Client, m paho3.Message) { c.messages <- m }).
		SetConnectionLostHandler(func(_ paho3.Client, err error) { c.lost <- err })
	for _, option := range options {
		option(o)
	}
	c.Client = paho3.NewClient(o)
	t.Cleanup(func() { c.Disconnect(0) })
	token := c.Connect()
	await(t, token.Done())
	return c, token.Error()
}

func connect3(t *testing.T, url, id string, config *tls.Config, options ...func(*paho3.ClientOptions)) *client3 {
	t.Helper()
	c, err := try3(t, url, id, config, options...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client3) must(token paho3.Token) {
	c.t.Helper()
	if await(c.t, token.Done()); token.Error() != nil {
		c.t.Fatal(token.Error())
	}
}

func (c *client3) expect(bodies ...string) (last paho3.Message) {
	c.t.Helper()
	for _, body := range bodies {
		if last = await(c.t, c.messages); string(last.Payload()) != body {
			c.t.Fatalf("got %.40q, want %.40q", last.Payload(), body)
		}
	}
	return last
}

// A wire sends single packets in Paho's encoding, for what its clients will not do.
type wire struct {
	net.Conn
	t *testing.T
}

func connectWire(t *testing.T, b *brokertest.Broker, id string, options ...func(*paho.Connect)) wire {
	t.Helper()
	w := wire{dial(t, b.MQTTURL()), t}
	_ = w.SetDeadline(time.Now().Add(patience))
	connect := hello(id, options...).Packet()
	connect.ProtocolName, connect.ProtocolVersion = "MQTT", 5
	if ack := exchange[*packets.Connack](w, connect); ack.ReasonCode != 0 {
		t.Fatalf("CONNACK %#x", ack.ReasonCode)
	}
	return w
}

// exchange sends packets, and reads one of a type.
func exchange[T packets.Packet](w wire, send ...packets.Packet) T {
	w.t.Helper()
	for _, p := range send {
		if _, err := p.WriteTo(w); err != nil {
			w.t.Fatal(err)
		}
	}
	p, err := packets.ReadPacket(w)
	if err != nil {
		w.t.Fatal(err)
	}
	content, ok := p.Content.(T)
	if !ok {
		w.t.Fatalf("got %v, want %T", p, content)
	}
	return content
}

func (w wire) subscribe(filter string, qos byte) {
	w.t.Helper()
	subscribe := &packets.Subscribe{PacketID: 1, Subscriptions: []packets.SubOptions{{Topic: filter, QoS: qos}}, Properties: &packets.Properties{}}
	if ack := exchange[*packets.Suback](w, subscribe); ack.Reasons[0] != qos {
		w.t.Fatalf("SUBACK %#x", ack.Reasons[0])
	}
}

func puback(p *packets.Publish, code byte, reason string) *packets.Puback {
	return &packets.Puback{PacketID: p.PacketID, ReasonCode: code, Properties: &packets.Properties{ReasonString: reason}}
}
