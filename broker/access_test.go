package broker_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	paho3 "github.com/eclipse/paho.mqtt.golang"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// post publishes on a connection of its own, which stays open until the test ends, and returns the status.
func post(t *testing.T, url string, config *tls.Config, headers ...string) int {
	t.Helper()
	transport := &http.Transport{TLSClientConfig: config}
	t.Cleanup(transport.CloseIdleConnections)
	request, _ := http.NewRequestWithContext(t.Context(), "POST", url+"/t", nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	server, ours, theirs := brokertest.NewAuthority(t), brokertest.NewAuthority(t), brokertest.NewAuthority(t)
	b := brokertest.Start(t, server.Secure)
	trusting := func(a *brokertest.Authority) model.Change {
		return create(model.KindVPN, `{"name": "v", "allow_anonymous": true, "client_ca": %q}`, strings.ReplaceAll(a.PEM, "\n", "\r\n"))
	}
	b.Apply(trusting(ours), spec(model.KindClientUsername, "v/device"), user("v/u"),
		create(model.KindVPN, `{"name": "other", "client_ca": %q}`, theirs.PEM), spec(model.KindClientUsername, "other/device"),
		create(model.KindVPN, `{"name": "closed", "client_ca": %q}`, ours.PEM), spec(model.KindClientUsername, "closed/device"))
	device := server.ClientConfig(ours.Issue("device"))
	for name, c := range map[string]struct {
		config  *tls.Config
		headers []string
		want    int
	}{
		"its own VPN":            {device, []string{"Pontoon-VPN: closed"}, 200},
		"named in the username":  {device, []string{brokertest.LoginHeader("device@closed")}, 200},
		"a password beside it":   {device, []string{brokertest.LoginHeader("u@v:p")}, 200},
		"another VPN":            {device, []string{"Pontoon-VPN: other"}, 401},
		"another username":       {device, []string{brokertest.LoginHeader("u@v")}, 401},
		"from a web page":        {device, []string{"Pontoon-VPN: closed", "Origin: https://example.com"}, 401},
		"another authority":      {server.ClientConfig(theirs.Issue("device")), []string{"Pontoon-VPN: v"}, 401},
		"an unknown common name": {server.ClientConfig(ours.Issue("nobody")), []string{"Pontoon-VPN: v"}, 401},
		"none":                   {server.ClientConfig(), []string{brokertest.LoginHeader("device@v")}, 401},
	} {
		if got := post(t, b.RESTURL(), c.config, c.headers...); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}

	c := connect3(t, b.MQTTURL(), "c", device)
	if sessions, _ := b.Client.Sessions(t.Context(), "v"); sessions.Sessions[0].Username != "device" {
		t.Errorf("the sessions are %+v", sessions)
	}
	b.Apply(changed(trusting(ours)), changed(spec(model.KindClientUsername, "v/device", `"password": "new"`)))
	c.must(c.Publish("t", 1, false, ""))
	b.Apply(changed(trusting(theirs)))
	_ = await(t, c.lost)
}

func TestRevokingEndsOpenConnectionsAtThatCommit(t *testing.T) {
	profile := func(attributes ...string) model.Change { return spec(model.KindClientProfile, "v/p", attributes...) }
	member := user("v/u", `"client_profile": "p"`)
	b := start(t, profile(), member, queue("v/q"))
	bystander := connect5(t, b, "bystander")
	for _, c := range []struct {
		revoke []model.Change
		undo   model.Change
	}{
		{[]model.Change{changed(user("v/u", `"enabled": false`))}, member},
		{[]model.Change{changed(spec(model.KindClientUsername, "v/u", `"password": "new"`))}, member},
		{[]model.Change{remove(model.KindClientUsername, "v/u"), member}, member},
		{[]model.Change{changed(profile(`"subscribe_topics": ["other"]`))}, profile()},
		{[]model.Change{changed(profile(`"allow_guaranteed_receive": false`))}, profile()},
		{[]model.Change{changed(queue("v/q", `"consumers": ["other"]`))}, queue("v/q")},
	} {
		subscriber := connect5(t, b, "c", as("u@v"))
		subscriber.subscribe("t", 0)
		subscriber.subscribe("$queue/q", 1)
		b.Apply(changed(profile(`"publish_topics": []`)), changed(queue("v/q", `"consumers": ["u"]`))) // takes nothing that it uses
		b.Publish("v", "/t", "allowed")
		subscriber.expect("allowed")

		b.Apply(c.revoke...)
		b.Publish("v", "/QUEUE/q", "forbidden")
		subscriber.expectKick(0x87)
		brokertest.Eventually(t, "it has left", func() bool { return b.Queue("v/q").Consumers == 0 })
		if s := b.Queue("v/q"); len(subscriber.messages) > 0 || s.Messages != 1 || s.Unacked != 0 {
			t.Errorf("after %s it still got a message, or the queue has %+v", c.revoke[0].Spec, s)
		}
		if _, err := b.Client.Purge(t.Context(), "v", "q"); err != nil {
			t.Fatal(err)
		}
		b.Apply(changed(c.undo))
	}
	bystander.publish("t", 1, "")
}

func TestAStoredSessionGetsNothingThatItsOwnerMayNoLongerHave(t *testing.T) {
	b := start(t, spec(model.KindClientProfile, "v/p"), user("v/u", `"client_profile": "p"`))
	c := connect5(t, b, "c", as("u@v"), persistent)
	c.subscribe("#", 1)
	c.leave(b)
	b.Publish("v", "/secret", "before")
	b.Apply(changed(spec(model.KindClientProfile, "v/p", `"subscribe_topics": ["public"]`)))
	b.Publish("v", "/secret", "after")
	b.Publish("v", "/public", "fine")
	c = connect5(t, b, "c", as("u@v"), persistent)
	c.expect("fine")
	c.leave(b)

	b.Publish("v", "/public", "stored")
	b.Apply(changed(spec(model.KindClientProfile, "v/p", `"allow_guaranteed_receive": false`)))
	c = connect5(t, b, "c", as("u@v"), persistent)
	brokertest.Eventually(t, "the session is empty", func() bool { return vpnStatus(b, "v").SessionMessages == 0 })
	b.Publish("v", "/public", "direct")
	c.expect("direct")
	c.leave(b)

	b.Apply(remove(model.KindClientUsername, "v/u"))
	if connect5(t, b, "c", persistent).connack.SessionPresent {
		t.Error("the session of a deleted username went to another")
	}
}

func TestNoClientReadsAnothersReplies(t *testing.T) {
	b := start(t)
	owner := connect5(t, b, "owner", func(c *paho.Connect) { c.Properties.RequestResponseInfo = true })
	inbox, spy := owner.connack.Properties.ResponseInfo, connect5(t, b, "spy")
	owner.subscribe("$SYS/client/reply-to", 0)
	owner.expect(inbox)
	for filter, want := range map[string]byte{"#": 1, "+/#": 1, "+/+/+": 1, inbox: 0x87, "_P2P/+/+": 0x87, "$share/g/" + inbox: 0x87, "_P2P/QUE/q": 0x87} {
		if got := spy.subscribe(filter, 1); got != want {
			t.Errorf("%s: %#x", filter, got)
		}
	}
	owner.subscribe(inbox+"/#", 1)
	spy.publish(inbox, 1, "private")
	spy.publish(inbox+"/1", 0, "private")
	spy.publish("public", 1, "public")
	owner.expect("private", "private")
	spy.expect("public")
}

func TestMaxConnectionsCountsEveryProtocol(t *testing.T) {
	b := start(t)
	b.Apply(changed(create(model.KindVPN, `{"name": "v", "allow_anonymous": true, "max_connections": 2}`)))
	connectWire(t, b, "c")
	if first, second := post(t, b.RESTURL(), nil, "Pontoon-VPN: v"), post(t, b.RESTURL(), nil, "Pontoon-VPN: v"); first != 200 || second != 503 {
		t.Errorf("REST got %d and %d", first, second)
	}
	if code := try5(t, b.MQTTURL(), hello("d")).connack.ReasonCode; code != 0x97 {
		t.Errorf("CONNACK %#x", code)
	}
	connect5(t, b, "c").leave(b) // a client can always replace its own connection
	exchange[*packets.Pingresp](connectWire(t, b, "d"), &packets.Pingreq{})
}

func withPorts(name string, rest, mqtt int) model.Change {
	return create(model.KindVPN, `{"name": %q, "allow_anonymous": true, "rest_port": %d, "mqtt_port": %d}`, name, rest, mqtt)
}

func loopback(scheme string, port int) string { return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port) }

func occupy(t *testing.T, port int) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatalf("the port is still open: %v", err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestAVPNsPortsOpenAndCloseWithItsChangeset(t *testing.T) {
	b := start(t)
	one, two, three, taken := brokertest.FreePort(t), brokertest.FreePort(t), brokertest.FreePort(t), brokertest.FreePort(t)
	occupy(t, taken)
	faults := refused(t, b, 409, queue("v/q"), withPorts("a", one, taken), withPorts("b", one, two))
	if len(faults) != 2 || faults[0].Attribute != "mqtt_port" || *faults[1].Change != 2 || !strings.Contains(faults[1].Detail, `rest_port of VPN "a"`) || len(b.Listing().Objects) != 1 {
		t.Errorf("the faults are %+v", faults)
	}
	if _, err := b.Client.Send(t.Context(), model.Changeset{Changes: []model.Change{withPorts("a", one, two)}}, client.Options{DryRun: true}); err != nil {
		t.Fatal(err)
	}
	_, _ = occupy(t, one).Close(), occupy(t, two).Close()

	b.Apply(withPorts("a", one, two), queue("a/q"), subscribe("a/q", "t"), user("a/me@example.com"))
	c := connect3(t, loopback("tcp", two), "c", nil, func(o *paho3.ClientOptions) { o.SetUsername("me@example.com").SetPassword("p") })
	c.must(c.Publish("t", 1, false, ""))
	if own, other := post(t, loopback("http", one), nil), post(t, loopback("http", one), nil, "Pontoon-VPN: v"); own != 200 || other != 401 {
		t.Errorf("the port answered %d and %d", own, other)
	}
	b.AwaitMessages("a/q", 2)

	// In one changeset, a port changes its VPN and its protocol, another opens and a third closes.
	b.Apply(withPorts("b", two, three), changed(vpn("a")), queue("b/q"), subscribe("b/q", "t"))
	_ = await(t, c.lost)
	post(t, loopback("http", two), nil)
	b.AwaitMessages("b/q", 1)
	occupy(t, one)

	b.Stop()
	squatter := occupy(t, two)
	b.Restart()
	if s := vpnStatus(b, "b"); s.State != model.Degraded || !strings.Contains(s.Reason, "rest_port") || vpnStatus(b, "a").State != model.Up {
		t.Errorf("the status is %+v", s)
	}
	connect3(t, loopback("tcp", three), "c", nil, func(o *paho3.ClientOptions) { o.SetUsername("") })
	b.Apply(changed(withPorts("b", two, three)))
	_ = squatter.Close()
	brokertest.Eventually(t, "the port opens", func() bool { return vpnStatus(b, "b").State == model.Up })
	post(t, loopback("http", two), nil)
	b.AwaitMessages("b/q", 2)
}
