package daemon

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// An answer is what a publisher was told.
type answer int

const (
	unanswered answer = iota
	acknowledged
	refused
)

// The places where each message must come out. The last stands for two queues, of which exactly one gets it.
const (
	pulled = iota
	streamed
	hooked
	bridged
	moved
	sinks
)

var sinkNames = [sinks]string{"pulled", "streamed", "hooked", "bridged", "left or right"}

// An account records what clients were told and what they got, and checks one against the other.
type account struct {
	t *testing.T

	mu       sync.Mutex
	messages []accountEntry
	// lastAcked has, for each publisher, its last message that was acknowledged.
	lastAcked    map[string]int
	acked        int
	arrived      [sinks]int // of those
	redeliveries int
}

type accountEntry struct {
	after  int // its publisher's last acknowledged message when it was sent, or -1
	answer answer
	ids    [sinks]string // under which it came out
}

func newAccount(t *testing.T) *account {
	return &account{t: t, lastAcked: map[string]int{}}
}

// bodyOf makes most messages small, and a few large enough to be stored in another way.
func bodyOf(n int) string {
	repeats := 1 + n%50
	if n%97 == 0 {
		repeats = 5000
	}
	return strings.Repeat(strconv.Itoa(n)+" ", repeats)
}

// publish sends a new message. No message is sent twice, so a second copy is the broker's doing.
func (a *account) publish(publisher string, send func(body string) answer) answer {
	a.mu.Lock()
	n := len(a.messages)
	after, ok := a.lastAcked[publisher]
	if !ok {
		after = -1
	}
	a.messages = append(a.messages, accountEntry{after: after})
	a.mu.Unlock()
	told := send(bodyOf(n))
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.messages[n].answer = told; told == acknowledged {
		a.acked, a.lastAcked[publisher] = a.acked+1, n
		for sink, id := range a.messages[n].ids {
			if id != "" {
				a.arrived[sink]++
			}
		}
	}
	return told
}

// receive records a delivery, whose ID is the same each time that one stored copy is delivered.
func (a *account) receive(sink int, id, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	first, _, _ := strings.Cut(body, " ")
	n, err := strconv.Atoi(first)
	if err != nil || n >= len(a.messages) || body != bodyOf(n) || id == "" {
		a.t.Errorf("%s: nobody sent %.40q, with ID %q", sinkNames[sink], body, id)
		return
	}
	switch m := &a.messages[n]; {
	case m.ids[sink] == id:
		a.redeliveries++
	case m.ids[sink] != "":
		a.t.Errorf("%s: message %d was stored twice", sinkNames[sink], n)
	default:
		if m.ids[sink] = id; m.answer == acknowledged {
			a.arrived[sink]++
		}
		if sink != moved && m.after >= 0 && a.messages[m.after].ids[sink] == "" {
			a.t.Errorf("%s: message %d was acknowledged, and is lost or overtaken by %d", sinkNames[sink], m.after, n)
		}
	}
}

// progress returns how many messages were acknowledged, and how many of them the slowest sink has had.
func (a *account) progress() (acked, arrived int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.acked, slices.Min(a.arrived[:])
}

// settle is for when every queue is empty. It returns a summary.
func (a *account) settle() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var told [3]int
	var lost, wrong []string
	for n, m := range a.messages {
		told[m.answer]++
		var missing []string
		for sink, id := range m.ids {
			if id == "" {
				missing = append(missing, sinkNames[sink])
			}
		}
		switch some := len(missing) < sinks; {
		case m.answer == acknowledged && len(missing) > 0:
			lost = append(lost, fmt.Sprint(n, missing))
		case m.answer == refused && some, some && len(missing) > 0:
			wrong = append(wrong, fmt.Sprint(n, missing))
		}
	}
	if len(lost) > 0 {
		a.t.Errorf("%d acknowledged messages were lost, such as %s", len(lost), lost[:min(5, len(lost))])
	}
	if len(wrong) > 0 {
		a.t.Errorf("%d messages came out though refused, or out of only some queues, such as %s", len(wrong), wrong[:min(5, len(wrong))])
	}
	return fmt.Sprintf("%d messages acknowledged, %d refused, %d unanswered; %d lost; %d redeliveries",
		told[acknowledged], told[refused], told[unanswered], len(lost), a.redeliveries)
}
