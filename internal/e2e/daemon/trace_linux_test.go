package daemon

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

// A trace follows, from the output of strace, which files and folders have changes that a power cut could take.
type trace struct {
	t        *testing.T
	root     string
	unsynced map[string]bool
	// stored tells that something was written and synced since the last answer.
	stored  bool
	answers int
}

var (
	tracedCall = regexp.MustCompile(`^(\w+)\((?:\w+<([^>]*)>)?(.*)\) += (-?\d+)`)
	tracedText = regexp.MustCompile(`"([^"]*)"`)
	// What tells a client that something is stored: 200, PUBACK, and the log line that ends the start.
	tracedAnswer = regexp.MustCompile(`^, "(HTTP/1.1 200 |@\\[2-4]|time=.*msg=serving)`)
)

func (tr *trace) read(text string) {
	unfinished := map[string]string{}
	for line := range strings.Lines(text) {
		thread, call, _ := strings.Cut(strings.TrimSpace(line), " ")
		call = strings.TrimSpace(call)
		// An answer counts from when it begins, and anything else from when it has ended.
		if begun, ok := strings.CutSuffix(call, " <unfinished ...>"); ok && strings.HasPrefix(call, "write(") {
			call = begun + ") = 0"
		} else if ok {
			unfinished[thread] = begun
			continue
		} else if _, rest, ok := strings.Cut(call, " resumed>"); ok {
			call = unfinished[thread] + rest
			delete(unfinished, thread)
		}
		if m := tracedCall.FindStringSubmatch(call); m != nil && m[4] != "-1" {
			tr.call(m[1], m[2], m[3])
		}
	}
}

func (tr *trace) call(name, file, args string) {
	paths := tracedText.FindAllStringSubmatch(args, -1)
	switch {
	case name == "fsync" || name == "fdatasync":
		tr.stored = tr.stored || tr.unsynced[file]
		delete(tr.unsynced, file)
	case (name == "write" || name == "pwrite64") && strings.HasPrefix(file, tr.root):
		tr.unsynced[file] = true
	case name == "mkdirat", name == "openat" && strings.Contains(args, "O_CREAT") && strings.HasSuffix(paths[0][1], ".new"):
		tr.unsynced[filepath.Dir(paths[0][1])] = true
	case strings.HasPrefix(name, "rename"):
		if tr.unsynced[filepath.Dir(paths[1][1])] = true; tr.unsynced[paths[0][1]] {
			tr.t.Errorf("%s was renamed before it was synced", paths[0][1])
		}
	case name == "write" && tracedAnswer.MatchString(args):
		if len(tr.unsynced) > 0 || !tr.stored {
			tr.t.Errorf("the answer%.40s came before the sync; unsynced: %v", args, tr.unsynced)
		}
		tr.stored, tr.answers = false, tr.answers+1
	}
}

func TestEveryAnswerComesAfterItsSync(t *testing.T) {
	brokertest.Installed(t, "strace")
	root, _ := filepath.EvalSymlinks(t.TempDir())
	output := filepath.Join(t.TempDir(), "trace")
	// With -D the broker is the test's own child, and gets its signals.
	traced := brokertest.Program("strace", "-D", "-f", "-y", "-s", "80", "-o", output,
		"-e", "trace=/^(write|pwrite64|fsync|fdatasync|openat|mkdirat|rename.*)$", command)
	d := brokertest.StartDaemon(t, traced, func(c *broker.Config) { c.DataDir = filepath.Join(root, "new", "data") })
	d.Apply(vpn, queue("q"), subscribe("q", "t"))
	const messages = 20
	for range messages {
		d.Publish("v", "/t", "by REST")
		flood(t, d, "t", 1, 10)
	}
	d.Admin("POST", "/v1/queues/v%2Fq/purge", "")
	d.Admin("POST", "/v1/tokens", `{"name": "ci", "role": "plan"}`)
	d.Stop() // this waits for strace too, which shares the log

	text, err := os.ReadFile(output)
	tr := &trace{t: t, root: root, unsynced: map[string]bool{}}
	if tr.read(string(text)); err != nil || tr.answers != 4+2*messages {
		t.Errorf("the trace has %d answers; error %v", tr.answers, err)
	}
}
