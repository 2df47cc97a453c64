package daemon

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func fileSize(t *testing.T, d *brokertest.Daemon) int64 {
	t.Helper()
	info, err := os.Stat(filepath.Join(d.Config.DataDir, "pontoon.db"))
	if err != nil {
		t.Fatal(err)
	}
	return info.Size()
}

// fill publishes ever smaller messages until even the smallest is refused, and returns how many were acknowledged.
func fill(t *testing.T, d *brokertest.Daemon, path string) (acked int) {
	t.Helper()
	for size := 256 << 10; size > 0; acked++ {
		if answer := d.Post("v", path, strings.Repeat("x", size)); answer.Status != http.StatusOK {
			if brokertest.Contains(t, answer.Body, "503", "Spool Over Quota", "no space left on device"); t.Failed() {
				t.FailNow()
			}
			size, acked = size/8, acked-1
		}
	}
	return acked
}

func TestAFullDiskCanBeDrainedAndServiceResumes(t *testing.T) {
	disk := newDisk(t)
	d := start(t, disk.launch)
	d.Apply(queue("junk"))
	const backlog = 50_000
	flood(t, d, "t", backlog, 100)
	disk.limit(fileSize(t, d) + 4<<20)
	junk := fill(t, d, "/QUEUE/junk")
	brokertest.Contains(t, d.Admin("GET", "/v1/status", "").Body, "no space left on device")
	d.Apply(queue("small changes still land"))

	restart(d)
	if got := d.Queue("v/junk").Messages; got != junk {
		t.Fatalf("%d were acknowledged, and the queue has %d", junk, got)
	}
	fill(t, d, "/QUEUE/junk")
	drain(t, d, "q", backlog)
	fill(t, d, "/QUEUE/junk")
	if answer := d.Admin("POST", "/v1/queues/v%2Fjunk/purge", ""); answer.Status != http.StatusOK {
		t.Fatalf("purge: %+v", answer)
	}
	brokertest.Eventually(t, "the freed space is used", func() bool { return d.Post("v", "/QUEUE/junk", strings.Repeat("x", 1<<20)).Status == http.StatusOK })

	fill(t, d, "/QUEUE/junk")
	disk.inject(nil)
	d.Publish("v", "/t", strings.Repeat("x", 5<<20))
	if status := d.Admin("GET", "/v1/status", "").Body; strings.Contains(status, "no space") || strings.Count(d.Log(), "level=ERROR") != 1 {
		t.Errorf("the status is %s, and the log:\n%s", status, d.Log())
	}
}

func TestSessionsThatFillTheDiskLockNobodyOut(t *testing.T) {
	disk := newDisk(t)
	d := start(t, disk.launch)
	d.Admin("POST", "/v1/tokens", `{"name": "leaked", "role": "admin"}`)
	disk.limit(fileSize(t, d))
	fill(t, d, "/t")
	// open returns whether the session could be opened and given subscriptions.
	open := func(id string, filters int) bool {
		w := dial(t, d)
		defer w.Close()
		if code := w.login(id); code != 0 || filters == 0 {
			return code == 0
		}
		subscribe := packets.Subscribe{PacketID: 1, Properties: &packets.Properties{}}
		for i := range filters {
			subscribe.Subscriptions = append(subscribe.Subscriptions, packets.SubOptions{Topic: fmt.Sprintf("%0200d", i)})
		}
		_, _ = subscribe.WriteTo(w)
		answer, err := packets.ReadPacket(w.in)
		return err == nil && answer.Type == packets.SUBACK && answer.Content.(*packets.Suback).Reasons[0] == 0
	}
	sessions := 0
	for filters := 1000; filters > 0; sessions++ {
		if !open(fmt.Sprint(sessions), filters) {
			filters /= 10
		}
	}
	brokertest.Contains(t, d.Admin("DELETE", "/v1/tokens/leaked", "").Body, `"role":"admin"`)
	resumed := open("0", 0)
	if restart(d); !resumed || !open("0", 0) {
		t.Error("a session cannot be resumed")
	}
	d.Apply(queue("small changes still land"))
	brokertest.Contains(t, d.Admin("POST", "/v1/queues/v%2Fq/purge", "").Body+d.Admin("DELETE", "/v1/sessions?vpn=v&client_id=1", "").Body, `"purged"`, `"client_id":"1"`)
}

func TestAFailedSyncAcknowledgesNothingAndStopsTheBroker(t *testing.T) {
	for syncs := range 2 { // that of the pages, and that of the record which points to them
		disk := newDisk(t)
		d := start(t, disk.launch)
		d.Publish("v", "/t", "kept")
		disk.after(syncs, isSync, syscall.EIO)
		brokertest.Contains(t, d.Post("v", "/t", "in doubt").Body, "503", "Service Unavailable")
		if <-d.Exited(); d.Cmd().ProcessState.ExitCode() != 1 || strings.Contains(d.Log(), "goroutine") {
			t.Errorf("%v\n%s", d.Cmd().ProcessState, d.Log())
		}
		brokertest.Contains(t, d.Log(), "the store failed", "input/output error")
		disk.loseAll()
		restart(d)
		brokertest.Contains(t, d.Admin("GET", "/v1/queues/v%2Fq/messages", "").Body, "a2VwdA==")
	}
}

// The page cache shows a commit whose last sync never ended. Consumers and bridges must be able to rely on it.
func TestWhatARestartedBrokerShowsSurvivesAPowerCut(t *testing.T) {
	for _, errno := range []syscall.Errno{hang, syscall.EIO} {
		disk := newDisk(t)
		d := start(t, disk.launch)
		struck := disk.after(1, isSync, errno)
		_, _ = (&packets.Publish{Topic: "t", QoS: 1, PacketID: 1, Properties: &packets.Properties{}}).WriteTo(connect(t, d))
		<-struck
		d.Kill()
		disk.inject(nil)
		restart(d)
		shown := d.Queue("v/q").Messages
		d.Kill()
		disk.loseAll()
		if restart(d); shown != 1 || d.Queue("v/q").Messages != 1 {
			t.Errorf("the queue had %d messages, and has %d", shown, d.Queue("v/q").Messages)
		}
	}
}

func TestAFirstStartSurvivesAPowerCutAtEveryCall(t *testing.T) {
	disk := newDisk(t)
	d := brokertest.StartDaemon(t, disk.launch)
	for calls := 0; ; calls++ {
		if d.Kill(); os.RemoveAll(d.Config.DataDir) != nil {
			t.Fatal("the folder stays")
		}
		struck := disk.after(calls, anyCall, hang)
		d.Launch()
		brokertest.Eventually(t, "it stops or serves", func() bool { return closed(struck) || strings.Contains(d.Log(), "serving") })
		d.Kill()
		disk.cutPower(0.5, rand.New(rand.NewPCG(uint64(calls), 0)))
		restart(d)
		if d.Apply(vpn); !closed(struck) {
			return
		}
	}
}

func TestASecondProcessIsKeptOutOfTheFolder(t *testing.T) {
	d := start(t, brokertest.Program(command))
	for _, args := range [][]string{{"serve", "--admin-listen=127.0.0.1:0", "--rest-listen=127.0.0.1:0", "--mqtt-listen=127.0.0.1:0"}, {"compact"}, {"restore", "--replace", "-"}} {
		output, err := exec.CommandContext(t.Context(), command, append(args, "--data-dir", d.Config.DataDir)...).CombinedOutput()
		if brokertest.Contains(t, string(output), "is in use by another process"); err == nil {
			t.Errorf("%s succeeded", args[0])
		}
	}
	d.Publish("v", "/t", "still served")
}

func TestSIGTERMFinishesWhatIsInFlight(t *testing.T) {
	disk := newDisk(t)
	d := start(t, disk.launch)
	hook, release := brokertest.NewWebhook(t), make(chan struct{})
	hook.Answer(func(http.ResponseWriter, brokertest.Request) int {
		<-release
		return http.StatusOK
	})
	d.Apply(queue("hooked"), brokertest.Create(model.KindDeliveryPoint,
		`{"vpn": "v", "name": "hook", "queue_binding": [{"queue": "hooked"}], "consumer": [{"name": "c", "url": %q}]}`, hook.URL))
	d.Publish("v", "/QUEUE/hooked", "being delivered")
	brokertest.Eventually(t, "the webhook has it", func() bool { return d.Queue("v/hooked").Unacked == 1 })

	syncing, synced, answers := make(chan struct{}), make(chan struct{}), make(chan brokertest.Answer)
	disk.inject(func(c call) syscall.Errno {
		if isSync(c) && !closed(syncing) {
			close(syncing)
			<-synced
		}
		return 0
	})
	go func() { answers <- d.Post("v", "/t", "being stored") }()
	<-syncing
	_ = d.Cmd().Process.Signal(syscall.SIGTERM)
	brokertest.Eventually(t, "it is no longer ready", func() bool {
		response, err := http.Get(d.AdminURL() + "/readyz")
		return err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK
	})
	if close(synced); (<-answers).Status != http.StatusOK {
		t.Error("the publisher was not answered")
	}
	close(release)
	if <-d.Exited(); !d.Cmd().ProcessState.Success() || strings.Count(d.Log(), "level=INFO") != strings.Count(d.Log(), "\n") {
		t.Errorf("%v\n%s", d.Cmd().ProcessState, d.Log())
	}
	restart(d)
	d.AwaitMessages("v/hooked", 0)
	if hook.Expect("being delivered"); d.Queue("v/q").Messages != 1 {
		t.Error("the message is gone")
	}
}
