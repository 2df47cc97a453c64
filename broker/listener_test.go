package broker_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

func TestEveryListenerTakesUpANewCertificate(t *testing.T) {
	t.Parallel()
	authority, log := brokertest.NewAuthority(t), &brokertest.Log{}
	b := brokertest.Start(t, authority.Secure, log.Record)
	rest, mqtt := brokertest.FreePort(t), brokertest.FreePort(t)
	b.Apply(withPorts("v", rest, mqtt))
	allPresent := func(name string) bool {
		for _, url := range []string{b.AdminURL(), b.RESTURL(), b.MQTTURL(), loopback("tls", rest), loopback("tls", mqtt)} {
			_, address, _ := strings.Cut(url, "://")
			conn, err := tls.Dial("tcp", address, authority.ClientConfig())
			if err != nil {
				t.Fatal(err)
			}
			if _ = conn.Close(); conn.ConnectionState().PeerCertificates[0].Subject.CommonName != name {
				return false
			}
		}
		return true
	}
	connected := connect3(t, b.MQTTURL(), "stays", authority.ClientConfig())
	asWindowsSaves := func(path string) string { return "\uFEFF" + strings.ReplaceAll(readFile(t, path)+"\n", "\n", "\r\n") }
	cert, key := authority.IssueFiles("renewed")

	writeFile(t, b.Config.TLSCertFile, asWindowsSaves(cert))
	brokertest.Eventually(t, "half a renewal is logged and does no harm", func() bool {
		return allPresent("broker") && strings.Contains(log.String(), "the last one stays")
	})
	writeFile(t, b.Config.TLSKeyFile, asWindowsSaves(key))
	brokertest.Eventually(t, "the new one is used", func() bool { return allPresent("renewed") })
	connected.must(connected.Publish("t", 1, false, "x"))
}

func TestPlainTextBeyondLoopbackMustBeAllowed(t *testing.T) {
	const local = "127.0.0.1:0"
	for _, config := range []broker.Config{
		{AdminListen: "0.0.0.0:0", RESTListen: local, MQTTListen: local},
		{AdminListen: local, RESTListen: ":0", MQTTListen: local},
		{AdminListen: local, RESTListen: local, MQTTListen: "[::]:0"},
	} {
		config.DataDir = "listener_test.go" // is no folder, so that a start which passes the check opens no port either
		if _, err := broker.Start(config); !errors.Is(err, broker.ErrPlaintext) {
			t.Errorf("%+v: %v", config, err)
		}
		config.AllowPlaintext = true
		mustNotStart(t, config, "lock the data folder")
	}
}

func TestConnectionsPastTheLimitAreClosedAtOnce(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, func(c *broker.Config) { c.MaxConnections = 2 })
	b.Apply(vpn("v"))
	first := connect5(t, b, "first")
	connect5(t, b, "second")
	for _, url := range []string{b.RESTURL(), b.MQTTURL()} {
		if _, err := dial(t, url).Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("%s: %v", url, err)
		}
	}
	first.leave(b)
	brokertest.Eventually(t, "there is room", func() bool { return strings.Contains(b.Admin("GET", "/metrics", "").Body, "\npontoon_connections 1\n") })
	connect5(t, b, "third")
}

func TestAnOversizeBodyIsRefusedBeforeItIsSent(t *testing.T) {
	b := start(t)
	for url, want := range map[string]int{b.AdminURL(): http.StatusRequestEntityTooLarge, b.RESTURL(): http.StatusBadRequest} {
		conn, login := dial(t, url), "Pontoon-VPN: v"
		if url == b.AdminURL() {
			login = "Authorization: Bearer " + b.AdminToken()
		}
		fmt.Fprintf(conn, "POST /v1/changesets HTTP/1.1\r\nHost: b\r\n%s\r\nContent-Length: %d\r\n\r\n", login, 129<<20)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil || response.StatusCode != want {
			t.Fatalf("%s: %v, %v", url, response, err)
		}
		_ = response.Body.Close()
	}
}

func TestEveryListenerClosesWhileOneRequestIsStillInFlight(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, brokertest.FixedPorts(t))
	conn, answers := beginUpload(t, b, "/v1/marks", "Authorization: Bearer "+b.AdminToken(), 2)
	closed := make(chan error)
	go func() { closed <- b.Close() }()
	for _, address := range []string{b.Config.AdminListen, b.Config.RESTListen, b.Config.MQTTListen} {
		brokertest.Eventually(t, address+" is closed", func() bool {
			probe, err := net.Dial("tcp", address)
			return err != nil || probe.Close() != nil
		})
	}
	fmt.Fprint(conn, "{}")
	if response, err := http.ReadResponse(answers, nil); err != nil || response.Body.Close() != nil || <-closed != nil {
		t.Errorf("the request got %v, %v", response, err)
	}
}

func TestEveryListenerDropsAClientThatSaysNothing(t *testing.T) {
	t.Parallel()
	silent := map[string]net.Conn{}
	for _, b := range []*brokertest.Broker{brokertest.Start(t), brokertest.Start(t, brokertest.NewAuthority(t).Secure)} {
		for _, url := range []string{b.AdminURL(), b.RESTURL(), b.MQTTURL()} {
			silent[url] = dial(t, url)
		}
	}
	for url, conn := range silent {
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s keeps the connection", url)
		}
	}
}
