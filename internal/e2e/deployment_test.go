//go:build linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/natstest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestTheSystemdUnitIsValidAndItsCommandServes(t *testing.T) {
	t.Parallel()
	f := terraformtest.Empty(t, nil)
	unit := strings.NewReplacer("/usr/local/bin/pontoon", terraformtest.Command(), "%S", f.Dir).Replace(examples(t, "systemd/pontoon.service"))
	setting := func(name string) []string {
		return strings.Fields(regexp.MustCompile(`(?m)^` + name + `=(.*)`).FindStringSubmatch(unit)[1])
	}
	d := brokertest.StartDaemon(t, func(args []string, stderr io.Writer) (*exec.Cmd, error) {
		listenFlags := args[1:7]
		return brokertest.Program(append(append([]string{"env"}, setting("Environment")...), setting("ExecStart")...)...)(listenFlags, stderr)
	})
	if _, err := os.Stat(filepath.Join(f.Dir, setting("StateDirectory")[0], "pontoon.db")); err != nil || !d.Ready() {
		t.Errorf("it does not serve from its state directory: %v", err)
	}
	f.WriteFile("pontoon.service", unit)
	if out := f.Expect(0, f.Cmd(brokertest.Installed(t, "systemd-analyze"), "verify", "./pontoon.service")).String(); strings.Contains(out, "pontoon.service") {
		t.Error(out)
	}
}

func TestTheAlertRulesAreValid(t *testing.T) {
	t.Parallel()
	f := terraformtest.Empty(t, nil)
	f.WriteFile("alerts.yml", examples(t, "prometheus/alerts.yml"))
	f.Expect(0, f.Cmd(brokertest.Installed(t, "promtool"), "check", "rules", "alerts.yml")).Has(t, "SUCCESS")
}

func TestClusterOfTheProductionExampleCarriesABroker(t *testing.T) {
	t.Parallel()
	f, authority := terraformtest.Empty(t, nil), brokertest.NewAuthority(t)
	cert, key := authority.IssueFiles("nats")
	f.Expect(0, f.Cmd("cp", cert, "server.pem"))
	f.Expect(0, f.Cmd("cp", key, "server.key"))
	f.WriteFile("ca.pem", authority.PEM)
	for _, name := range []string{"production.conf", "jetstream.conf"} {
		f.WriteFile(name, examples(t, "cluster/"+name))
	}
	address := func() string { return fmt.Sprint("127.0.0.1:", brokertest.FreePort(t)) }
	clients, routes := []string{address(), address(), address()}, []string{address(), address(), address()}
	f = f.With("PONTOON_PASSWORD='1 secret'", "ROUTE_1=nats://"+routes[0], "ROUTE_2=nats://"+routes[1], "ROUTE_3=nats://"+routes[2])
	for i := range clients {
		log := &brokertest.Log{}
		server := f.With(fmt.Sprint("SERVER_NAME=n", i), fmt.Sprint("STORE_DIR=n", i), "LISTEN="+clients[i], "ROUTE_LISTEN="+routes[i]).
			Cmd(natstest.Program(t), "-c", "production.conf")
		// The test's context ends before its broker has let go of the lease.
		server.Stderr, server.Cancel = log, nil
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
		brokertest.Eventually(t, "nats-server is ready", func() bool { return strings.Contains(log.String(), "Server is ready") })
	}
	store := func(c *broker.Config) {
		c.JetStream = &broker.JetStream{URLs: "tls://pontoon:1%20secret@" + strings.Join(clients, ","), SecretKey: natstest.Key, CAFile: filepath.Join(f.Dir, "ca.pem")}
	}
	active := brokertest.Start(t, store)
	serves := func(b *brokertest.Broker) func() bool { return b.Server.(*broker.Broker).Serving }
	brokertest.Eventually(t, "the first process serves", serves(active))
	active.Apply(brokertest.Create(model.KindVPN, `{"name": "kept"}`))
	standby := brokertest.Start(t, store)
	if serves(standby)() {
		t.Error("both processes serve")
	}
	if active.Stop(); serves(active)() {
		t.Error("a process that has stopped serves")
	}
	brokertest.Eventually(t, "the standby serves", serves(standby))
	standby.Object(model.KindVPN, "kept")
}
