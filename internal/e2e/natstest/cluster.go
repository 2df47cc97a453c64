// Package natstest runs real nats-server processes for tests, on loopback.
package natstest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

// Key is the secret key of the brokers in tests.
var Key = bytes.Repeat([]byte("k"), 32)

// program builds the version that the module of tools pins.
var program = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	path, err := exec.Command("go", "-C", filepath.Join(filepath.Dir(string(goMod)), "internal", "tools"), "tool", "-n", "nats-server").Output()
	return strings.TrimSpace(string(path)), err
})

// Program returns the path of nats-server.
func Program(t testing.TB) string {
	t.Helper()
	path, err := program()
	if err != nil {
		t.Fatal("build nats-server: ", err)
	}
	return path
}

// A Cluster is servers that sync every write. They are killed when the test ends.
type Cluster struct {
	Servers []*Server
	t       testing.TB
	js      jetstream.JetStream
}

// A Server is one process of a cluster.
type Server struct {
	// Dir has its data.
	Name, URL, Dir string
	// Routes are the links between it and each other server.
	Routes []*brokertest.Relay

	t   testing.TB
	cmd *exec.Cmd
	log *brokertest.Log
}

// Start starts servers, each with further lines of configuration, and waits until they listen.
func Start(t testing.TB, servers int, config ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	var routePorts []int
	for i := range servers {
		c.Servers = append(c.Servers, &Server{Name: fmt.Sprint("n", i), URL: fmt.Sprint("nats://127.0.0.1:", brokertest.FreePort(t)), Dir: t.TempDir(), t: t})
		routePorts = append(routePorts, brokertest.FreePort(t))
	}
	for i, s := range c.Servers {
		text := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q, sync_interval: always }\n%s\n",
			s.Name, strings.TrimPrefix(s.URL, "nats://"), s.Dir, strings.Join(config, "\n"))
		var routes []string
		for j, other := range c.Servers {
			if j != i {
				relay := brokertest.NewRelay(t, fmt.Sprint("nats://127.0.0.1:", routePorts[j]))
				s.Routes, other.Routes, routes = append(s.Routes, relay), append(other.Routes, relay), append(routes, fmt.Sprintf("%q", relay.URL))
			}
		}
		if servers > 1 {
			// Nothing listens where it advertises, so the servers find no way round the relays.
			text += fmt.Sprintf("cluster { name: test, listen: \"127.0.0.1:%d\", advertise: \"127.0.0.1:%d\", no_advertise: true, pool_size: -1, routes: [%s] }\n",
				routePorts[i], brokertest.FreePort(t), strings.Join(routes, ", "))
		}
		if err := os.WriteFile(filepath.Join(s.Dir, "nats.conf"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range c.Servers {
		t.Cleanup(s.Kill)
		s.Launch()
	}
	return c
}

// Launch starts the process, and waits until it listens.
func (s *Server) Launch() {
	s.t.Helper()
	s.cmd, s.log = exec.Command(Program(s.t), "-c", filepath.Join(s.Dir, "nats.conf")), &brokertest.Log{}
	s.cmd.Stderr = s.log
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal("start nats-server: ", err)
	}
	brokertest.Eventually(s.t, "nats-server listens", func() bool {
		if log := s.log.String(); strings.Contains(log, "[FTL]") || strings.HasPrefix(log, "nats-server:") {
			s.t.Fatal(log)
		}
		return strings.Contains(s.log.String(), "Server is ready")
	})
}

// Stop signals the process, and waits for its end.
func (s *Server) Stop(signal os.Signal) {
	if s.cmd != nil && s.cmd.Process != nil {
		s.Signal(signal)
		_ = s.cmd.Wait()
	}
}

// Kill ends the process with SIGKILL.
func (s *Server) Kill() { s.Stop(syscall.SIGKILL) }

// Signal sends the process a signal.
func (s *Server) Signal(signal os.Signal) { _ = s.cmd.Process.Signal(signal) }

// URLs lists the servers, as --store takes them.
func (c *Cluster) URLs() string {
	var urls []string
	for _, s := range c.Servers {
		urls = append(urls, s.URL)
	}
	return strings.Join(urls, ",")
}

// Store is an option of [brokertest.Start] that keeps the broker's data in the cluster.
func (c *Cluster) Store(config *broker.Config) {
	config.JetStream = &broker.JetStream{URLs: c.URLs(), SecretKey: Key, Replicas: len(c.Servers)}
}

func (c *Cluster) connect() jetstream.JetStream {
	c.t.Helper()
	if c.js != nil {
		return c.js
	}
	conn, err := nats.Connect(c.URLs(), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(conn.Close)
	c.js, _ = jetstream.New(conn)
	return c.js
}

// Update changes the configuration of a stream.
func (c *Cluster) Update(config jetstream.StreamConfig) {
	c.t.Helper()
	if _, err := c.connect().UpdateStream(c.t.Context(), config); err != nil {
		c.t.Fatal(err)
	}
}

// Delete deletes a stream.
func (c *Cluster) Delete(name string) {
	c.t.Helper()
	if err := c.connect().DeleteStream(c.t.Context(), name); err != nil {
		c.t.Fatal(err)
	}
}

// Stream returns a stream once it has a leader, for a look behind a broker's back.
func (c *Cluster) Stream(name string) jetstream.Stream {
	c.t.Helper()
	return c.await(name, "has a leader", func(*jetstream.PeerInfo) bool { return true })
}

// AwaitReplicas waits until every server has caught up with the streams.
func (c *Cluster) AwaitReplicas(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.await(name, "has all of its replicas", func(p *jetstream.PeerInfo) bool { return p.Current && p.Active < 2*time.Second })
	}
}

func (c *Cluster) await(name, what string, follows func(*jetstream.PeerInfo) bool) (stream jetstream.Stream) {
	c.t.Helper()
	js := c.connect()
	brokertest.Eventually(c.t, name+" "+what, func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		var err error
		if stream, err = js.Stream(ctx, name); err != nil || len(c.Servers) == 1 {
			return err == nil
		}
		group := stream.CachedInfo().Cluster
		return group.Leader != "" && !slices.ContainsFunc(group.Replicas, func(p *jetstream.PeerInfo) bool { return !follows(p) })
	})
	return stream
}

// Leader returns the server that leads a stream.
func (c *Cluster) Leader(stream string) *Server {
	c.t.Helper()
	name := c.Stream(stream).CachedInfo().Cluster.Leader
	return c.Servers[slices.IndexFunc(c.Servers, func(s *Server) bool { return s.Name == name })]
}
