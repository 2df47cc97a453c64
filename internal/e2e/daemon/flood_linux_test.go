package daemon

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

// A wire is an MQTT connection with no client's bookkeeping, for the tests that need millions of messages.
type wire struct {
	net.Conn
	t   *testing.T
	in  *bufio.Reader
	out *bufio.Writer
}

func dial(t *testing.T, d *brokertest.Daemon) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", d.Config.MQTTListen)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &wire{conn, t, bufio.NewReader(conn), bufio.NewWriter(conn)}
}

// login returns the code of the CONNACK. With a client ID the session is persistent.
func (w *wire) login(id string) byte {
	hello := packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: id, UsernameFlag: true, Username: "@v", Properties: &packets.Properties{}}
	if hello.CleanStart = id == ""; id != "" {
		hello.Properties.SessionExpiryInterval = new(uint32(3600))
	}
	_, _ = hello.WriteTo(w)
	return next[*packets.Connack](w).ReasonCode
}

func connect(t *testing.T, d *brokertest.Daemon, filters ...packets.SubOptions) *wire {
	t.Helper()
	w := dial(t, d)
	if code := w.login(""); code != 0 {
		t.Fatalf("CONNACK %#x", code)
	}
	if len(filters) > 0 {
		_, _ = (&packets.Subscribe{PacketID: 1, Subscriptions: filters, Properties: &packets.Properties{}}).WriteTo(w)
		next[*packets.Suback](w)
	}
	return w
}

func next[T packets.Packet](w *wire) T {
	w.t.Helper()
	_ = w.SetReadDeadline(time.Now().Add(time.Minute))
	p, err := packets.ReadPacket(w.in)
	if err != nil {
		w.t.Fatal(err)
	}
	content, ok := p.Content.(T)
	if !ok {
		w.t.Fatalf("got %s", p)
	}
	return content
}

// flood publishes guaranteed messages as fast as the broker reads them, and waits until all are acknowledged.
func flood(t *testing.T, d *brokertest.Daemon, topic string, n, size int) {
	t.Helper()
	w := connect(t, d)
	sent := make(chan struct{})
	defer func() {
		_ = w.Close()
		<-sent
	}()
	go func() {
		defer close(sent)
		var packet bytes.Buffer
		_, _ = (&packets.Publish{Topic: topic, QoS: 1, PacketID: 1, Payload: make([]byte, size), Properties: &packets.Properties{}}).WriteTo(&packet)
		id, out := packet.Bytes()[packet.Len()-size-3:], bufio.NewWriterSize(w, 256<<10)
		for i := range n {
			binary.BigEndian.PutUint16(id, uint16(1+i%65535))
			_, _ = out.Write(packet.Bytes())
		}
		_ = out.Flush()
	}()
	for range n {
		if ack := next[*packets.Puback](w); ack.ReasonCode >= 0x80 {
			t.Fatalf("PUBACK %#x: %s", ack.ReasonCode, ack.Properties.ReasonString)
		}
	}
}

// drain consumes a queue, which must hold n messages.
func drain(t *testing.T, d *brokertest.Daemon, queue string, n int) {
	t.Helper()
	w := connect(t, d, packets.SubOptions{Topic: "$queue/" + queue, QoS: 1})
	defer w.Close()
	for i := range n {
		id := next[*packets.Publish](w).PacketID
		if _, _ = w.out.Write([]byte{packets.PUBACK << 4, 2, byte(id >> 8), byte(id)}); w.in.Buffered() == 0 || i == n-1 {
			_ = w.out.Flush()
		}
	}
	d.AwaitMessages("v/"+queue, 0)
}
