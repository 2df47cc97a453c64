//go:build unix

package e2e

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func withQueues(t *testing.T) (*brokertest.Broker, *terraformtest.Folder) {
	t.Parallel()
	b := brokertest.Start(t)
	b.Apply(brokertest.Create(model.KindVPN, `{"name": "shop"}`), brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "orders"}`),
		brokertest.Create(model.KindQueue, `{"vpn": "shop", "name": "o$(id)", "egress_enabled": false}`))
	return b, terraformtest.Empty(t, b).With("TERM=xterm", "NO_COLOR=")
}

// onTerminal runs the command, and copies to screen what it prints there.
func onTerminal(t *testing.T, f *terraformtest.Folder, screen *brokertest.Log, args ...string) string {
	t.Helper()
	cmd := f.Cmd(terraformtest.Command(), args...)
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	_, _ = io.Copy(screen, terminal) // ends with an error when the command has gone
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, screen)
	}
	return strings.ReplaceAll(screen.String(), "\r\n", "\n")
}

func TestColourIsOnlyForATerminal(t *testing.T) {
	_, f := withQueues(t)
	for _, command := range []string{"status", "history"} {
		piped, shown := f.Pontoon(0, command).String(), onTerminal(t, f, &brokertest.Log{}, command)
		if stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(shown, ""); stripped == shown || stripped != piped {
			t.Errorf("a terminal gets %q, and a pipe %q", shown, piped)
		}
		if plain := onTerminal(t, f.With("NO_COLOR=1"), &brokertest.Log{}, command); plain != piped {
			t.Errorf("with NO_COLOR it prints %q", plain)
		}
	}
}

func TestLongWorkShowsProgressOnATerminal(t *testing.T) {
	b, f := withQueues(t)
	screen := &brokertest.Log{}
	slow := proxy(t, b, func(w http.ResponseWriter, r *http.Request, broker http.Handler) {
		brokertest.Eventually(t, "it shows progress", func() bool { return strings.Contains(screen.String(), "Waiting for the broker… ") })
		broker.ServeHTTP(w, r)
	})
	if shown := onTerminal(t, f.With("PONTOON_URL="+slow), screen, "queue", "purge", "shop", "orders", "--yes"); !strings.HasSuffix(shown, "   \rPurged 0 messages.\n") {
		t.Errorf("the line is not cleared in %q", shown)
	}
}

func TestErrorsSayWhatToDoNext(t *testing.T) {
	b, f := withQueues(t)
	f.Pontoon(1, "queue", "browse", "shop").Has(t, "got 1 argument, but the usage is: pontoon queue browse VPN QUEUE", "For example:")
	f.Pontoon(1, "completion", "tcsh").Has(t, "has bash, zsh")
	f.Pontoon(1, "apply", "-auto-approve").Has(t, "two dashes", "pontoon apply --auto-approve")
	f.Pontoon(1, "token", "create", "x").Has(t, "--role is required")
	f.With("PONTOON_URL=127.0.0.1:1").Pontoon(1, "status").Has(t, "PONTOON_URL must")
	f.Pontoon(1, "queue", "ls").Has(t, "pontoon queue has list, browse, purge, redrive")
	f.Pontoon(1, "queue", "browse", "shop", "NATS-in").Has(t, "does not exist", "`pontoon status` lists")
	f.With("PONTOON_TOKEN=wrong").Pontoon(1, "status").Has(t, "Set PONTOON_TOKEN")
	f.Pontoon(1, "serve", "--data-dir", "data", "--admin-listen", strings.TrimPrefix(b.AdminURL(), "http://")).Has(t, "name another with --admin-listen")
	secure := brokertest.Start(t, brokertest.NewAuthority(t).Secure)
	f.With("PONTOON_URL="+secure.AdminURL()).Pontoon(1, "status").Has(t, "set PONTOON_CA_CERT")
	b.Stop()
	f.Pontoon(1, "queue", "purge", "shop", "orders", "--yes").Has(t, "Check that the broker runs")
}

func TestCompletionOffersTheBrokersNamesButNoneThatAShellWouldRun(t *testing.T) {
	_, f := withQueues(t)
	for line, want := range map[string]string{
		"queue browse s": "shop", "queue browse shop o": "orders", "status --vpn s": "shop", "route shop o": "",
		"publish shop --queue o": "orders", "token create x --role p": "admin\nplan",
	} {
		offered, _, _ := strings.Cut(f.Pontoon(0, strings.Fields("__complete "+line)...).Stdout, ":")
		if strings.TrimSpace(offered) != want {
			t.Errorf("%s offers %q, want %q", line, offered, want)
		}
	}
	for line, directive := range map[string]string{"backup b": "Default", "serve --data-dir d": "Default", "history x": "NoFileComp", "serve --name n": "NoFileComp"} {
		f.Pontoon(0, strings.Fields("__complete "+line)...).Has(t, "ShellCompDirective"+directive)
	}
}

func TestAStartThatWaitsForNATSCanBeInterrupted(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	f, log := terraformtest.Empty(t, nil), &brokertest.Log{}
	f.WriteFile("key", strings.Repeat("A", 43)+"=")
	cmd := f.Cmd(terraformtest.Command(), "serve", "--store", "nats://"+silent.Addr().String(), "--name", "hq", "--secret-key-file", "key", "--data-dir", "data")
	if cmd.Stderr = log; cmd.Start() != nil {
		t.Fatal("it does not start")
	}
	conn, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, `INFO {"version": "2.12.0", "headers": true, "max_payload": 1048576}`+"\r\nPONG\r\n") // and then nothing
	if _ = cmd.Process.Signal(syscall.SIGTERM); cmd.Wait() == nil || !strings.Contains(log.String(), "interrupted while starting") {
		t.Errorf("it says %s", log)
	}
}
