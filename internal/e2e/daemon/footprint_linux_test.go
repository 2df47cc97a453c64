package daemon

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

var millions = flag.Int("millions", 1, "the size of the backlog whose memory is measured")

// within runs work, and fails the test if the broker's anonymous memory was ever seen above a number of MiB.
func within(t *testing.T, d *brokertest.Daemon, limit int, what string, work func()) {
	t.Helper()
	var peak int
	var sampler sync.WaitGroup
	path, done := fmt.Sprintf("/proc/%d/status", d.Cmd().Process.Pid), make(chan struct{})
	sampler.Go(func() {
		for last := false; !last; time.Sleep(5 * time.Millisecond) {
			last = closed(done)
			status, _ := os.ReadFile(path)
			_, figure, _ := strings.Cut(string(status), "RssAnon:")
			var kib int
			_, _ = fmt.Sscan(figure, &kib)
			peak = max(peak, kib>>10)
		}
	})
	func() {
		defer sampler.Wait()
		defer close(done)
		work()
	}()
	if t.Logf("%s: %d MiB", what, peak); peak == 0 || peak > limit {
		t.Errorf("the limit is %d MiB", limit)
	}
}

func TestABacklogLivesOnDisk(t *testing.T) {
	d := start(t, brokertest.Program(command))
	n, limit := *millions*1_000_000, *millions*100
	within(t, d, limit, "filling", func() { flood(t, d, "t", n, 1024) })
	t.Logf("the file has %d MiB", fileSize(t, d)>>20)
	d.Kill()
	began := time.Now()
	d.Launch()
	within(t, d, limit, "starting", d.Await)
	t.Logf("it served after %v", time.Since(began))
	within(t, d, limit, "draining", func() { drain(t, d, "q", n) })
}

func TestMemoryIsBoundedUnderSlowConsumersAndFastPublishers(t *testing.T) {
	d := start(t, brokertest.Program(command))
	connect(t, d, packets.SubOptions{Topic: "$queue/q", QoS: 1})
	connect(t, d, packets.SubOptions{Topic: "t", QoS: 0})
	connect(t, d, packets.SubOptions{Topic: "t", QoS: 1})
	within(t, d, 350, "1 GB past consumers that read nothing", func() {
		flood(t, d, "t", 500_000, 1024)
		flood(t, d, "t", 500, 1<<20)
	})
}

func TestTenThousandIdleConnectionsTakeLittleMemory(t *testing.T) {
	var files syscall.Rlimit
	if _ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); files.Cur < 11_000 {
		t.Skip("the limit of open files is too low")
	}
	d := start(t, brokertest.Program(command))
	within(t, d, 250, "10,000 MQTT connections", func() {
		for range 10_000 {
			connect(t, d)
		}
		d.Publish("v", "/t", "still served")
	})
}

func TestTheFileStopsGrowingThoughSomeMessagesStayAndCompactShrinksIt(t *testing.T) {
	d := start(t, brokertest.Program(command))
	d.Apply(queue("stragglers"), subscribe("stragglers", "t/stays"), subscribe("q", "t/>"))
	const thousands = 30
	pass := func() {
		w := connect(t, d)
		defer w.Close()
		for i := range thousands * 1000 {
			p := packets.Publish{Topic: "t", QoS: 1, PacketID: uint16(1 + i), Payload: make([]byte, 1024), Properties: &packets.Properties{}}
			if i%1000 == 0 {
				p.Topic = "t/stays"
			}
			if _, _ = p.WriteTo(w.out); i%1000 == 999 && w.out.Flush() == nil {
				for range 1000 {
					next[*packets.Puback](w)
				}
			}
		}
		drain(t, d, "q", thousands*1000)
		brokertest.Eventually(t, "little is left to back up", func() bool { return len(d.Admin("GET", "/v1/backup", "").Body) < 1<<20 })
	}
	// Each pass would strand 7 MiB if a straggler kept its neighbours.
	const passes = 12
	var sizes []int64
	for range passes {
		pass()
		sizes = append(sizes, fileSize(t, d)>>20)
	}
	if t.Log("MiB after each pass:", sizes); sizes[passes-1] > sizes[2]*5/4 {
		t.Error("the file keeps growing")
	}

	d.Stop()
	output, err := exec.CommandContext(t.Context(), command, "compact", "--data-dir", d.Config.DataDir).CombinedOutput()
	if t.Logf("%s", output); err != nil || fileSize(t, d) > 12<<20 { // most of it the reserve
		t.Errorf("compact: %v", err)
	}
	restart(d)
	drain(t, d, "stragglers", passes*thousands)
}
