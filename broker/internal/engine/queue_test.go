package engine

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestFanOutIsAllOrNothing(t *testing.T) {
	const full, off, small = `"max_spool": "1B"`, `"ingress_enabled": false`, `"max_message_size": "1B"`
	for _, c := range []struct {
		mode, state, reason string
		want                error
	}{
		{"always", full, "queue_full", ErrSpoolFull},
		{"always", off, "ingress_disabled", ErrIngressDisabled},
		{"always", small, "too_large", ErrTooLarge},
		{"when-queue-enabled", full, "queue_full", ErrSpoolFull},
		{"when-queue-enabled", off, "ingress_disabled", nil},
		{"never", full, "queue_full", nil},
		{"never", small, "too_large", nil},
	} {
		t.Run(c.mode+" "+c.reason, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.put("a", "", "t")
				r.put("m", fmt.Sprintf(`%s, "reject_on_discard": %q`, c.state, c.mode), "t")
				r.put("z", "", "t")
				others := 1
				if c.want != nil {
					others = 0
				}
				if err := r.try("t", "body"); !errors.Is(err, c.want) || r.status("m").Discards[c.reason] != 1 {
					t.Errorf("error %v, discards %v", err, r.status("m").Discards)
				}
				r.restart()
				r.holds(map[string]int{"a": others, "m": 0, "z": others})
			})
		})
	}
}

func TestAVPNsQuotaCountsEveryQueue(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.apply(model.Change{Op: model.Update, Kind: model.KindVPN, Spec: []byte(`{"name": "v", "max_spool": "35B"}`)})
		r.put("a", "", "t")
		r.put("b", "", "t", ">", "!x")
		r.publish("t", "123456789")
		r.publish("x", "excepted")
		r.restart()
		if err := r.try("t", "123456789"); !errors.Is(err, ErrSpoolFull) {
			t.Fatal(err)
		}
		f := r.consume("a", 1)
		f.Ack(r.expect(f, "123456789")[0].ID)
		r.publish("t", "123456789")
		r.holds(map[string]int{"a": 1, "b": 2})
	})
}

func TestAnExclusiveQueueFailsOverInOrder(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", `"max_unacked": 3`, "t")
		active, standby := r.consume("q", 100), r.consume("q", 100)
		r.publish("t", "1", "2", "3", "4", "5")
		r.expect(standby)
		active.Ack(r.expect(active, "1", "2", "3")[1].ID)
		if s := r.status("q"); s.Messages != 4 || s.Unacked != 2 || s.Consumers != 2 || s.Bytes != 8 {
			t.Errorf("status %+v", s)
		}
		active.Close()
		if d := r.expect(standby, "1", "3", "4"); d[0].Count != 2 || d[2].Count != 1 {
			t.Errorf("delivery counts %d and %d, want 2 and 1", d[0].Count, d[2].Count)
		}
	})
}

func TestANonExclusiveQueueSharesInTurnWhileEgressIsOn(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.put("q", `"access_type": "non-exclusive", "egress_enabled": false`, "t")
		a, b, slow := r.consume("q", 100), r.consume("q", 100), r.consume("q", 1)
		r.publish("t", "1", "2", "3", "4", "5", "6", "7")
		r.expect(a)
		r.put("q", `"access_type": "non-exclusive"`)
		r.expect(a, "1", "4", "6")
		r.expect(b, "2", "5", "7")
		r.expect(slow, "3")
	})
}

func TestRedeliveryBacksOffAndItsCountSurvivesARestart(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("dead", "")
		r.put("q", `"redelivery_delay": "1s", "max_redelivery_delay": "3s", "max_redeliveries": 4, "dead_message_queue": "dead"`, "t")
		r.publish("t", "bad", "next")
		f := r.consume("q", 1)
		d := r.expect(f, "bad")[0]
		for _, delay := range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second} {
			f.Nack("no", d.ID)
			time.Sleep(delay - time.Millisecond)
			r.expect(f)
			time.Sleep(time.Millisecond)
			r.expect(f, "bad")
		}
		r.restart()
		f = r.consume("q", 1)
		if again := r.expect(f, "bad")[0]; again.Count != 5 || again.ID != d.ID {
			t.Errorf("after a restart: %+v", again)
		}
		f.Nack("no", d.ID)
		r.expect(f, "next")
		r.restart()
		r.holds(map[string]int{"q": 1, "dead": 1})
		if dead := r.expect(r.consume("dead", 1), "bad")[0]; dead.DeadReason != "max_redeliveries: no" || dead.DeadOrigin != "q" || dead.Count != 1 {
			t.Errorf("the dead message is %+v", dead.Message)
		}
	})
}

func TestExpiry(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("dead", "")
		r.put("limited", `"max_ttl": "10s", "dead_message_queue": "dead"`, "t")
		r.put("plain", "", "t")
		r.publish("t", "no ttl")
		brief := &model.Message{Topic: "t", Payload: []byte("brief"), Expires: time.Now().Add(5 * time.Second).UnixMilli()}
		if err := r.Trusted("v").Publish(t.Context(), brief); err != nil {
			t.Fatal(err)
		}
		r.restart()
		time.Sleep(4 * time.Second)
		r.holds(map[string]int{"limited": 2, "plain": 2, "dead": 0})
		time.Sleep(2 * time.Second)
		r.holds(map[string]int{"limited": 1, "plain": 1, "dead": 1})
		time.Sleep(time.Minute)
		r.holds(map[string]int{"limited": 0, "plain": 1, "dead": 2})
		r.expect(r.consume("dead", 10), "brief", "no ttl")
		if n := r.status("plain").Discards["expired"]; n != 1 {
			t.Errorf("%d counted as expired", n)
		}
	})
}

func TestDeadMessagesWaitWithoutBlockingWhenTheyCannotMove(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("dead", "")
		r.put("q", `"dead_message_queue": "dead"`, "t")
		r.apply(model.Change{Op: model.Delete, Kind: model.KindQueue, ID: "v/dead"})
		r.publish("t", "bad", "next")
		f := r.consume("q", 1)
		f.Reject("no", r.expect(f, "bad")[0].ID)
		f.Ack(r.expect(f, "next")[0].ID)
		for _, attributes := range []string{`"max_spool": "5B"`, `"ingress_enabled": false`, ""} {
			time.Sleep(time.Second)
			if s := r.status("q"); s.Messages != 1 || s.State != model.Degraded {
				t.Fatalf("status %+v", s)
			}
			r.put("dead", attributes)
		}
		time.Sleep(time.Second)
		r.holds(map[string]int{"q": 0, "dead": 1})
	})
}

func TestADeadMessageThatIsTooLargeToMoveIsReadOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("dead", `"max_message_size": "3B"`)
		r.put("q", `"max_ttl": "1s", "dead_message_queue": "dead"`, "t")
		r.publish("t", "large", "ok")
		time.Sleep(time.Minute)
		if r.holds(map[string]int{"q": 1, "dead": 1}); r.disk.reads.Load() != 2 {
			t.Errorf("the two messages were read %d times", r.disk.reads.Load())
		}
		r.put("dead", "")
		time.Sleep(time.Second)
		r.holds(map[string]int{"q": 0, "dead": 2})
	})
}

func TestBacklogStaysSorted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b backlog
		var want, out []entry
		var next store.Position
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for range rapid.SampledFrom([]int{1, 3, chunkEntries}).Draw(t, "n") {
					next++
					b.push(entry{position: next})
					want = append(want, entry{position: next})
				}
			},
			"pop": func(t *rapid.T) {
				for range min(len(want), rapid.IntRange(1, 5).Draw(t, "n")) {
					out, want = append(out, b.pop()), want[1:]
				}
			},
			"restore": func(t *rapid.T) {
				out = rapid.Permutation(out).Draw(t, "order")
				half := len(out) / 2
				b.restore(slices.Clone(out[half:]))
				want, out = append(want, out[half:]...), out[:half]
				slices.SortFunc(want, byPosition)
			},
			"delete one": func(t *rapid.T) {
				position := store.Position(rapid.IntRange(0, int(next)+1).Draw(t, "position"))
				i := slices.Index(want, entry{position: position})
				if b.delete(position) != (i >= 0) {
					t.Fatal("it was there, or was not")
				} else if i >= 0 {
					want = slices.Delete(want, i, i+1)
				}
			},
			"delete": func(*rapid.T) {
				most := func(en entry) bool { return en.position%7 != 0 }
				b.deleteFunc(most)
				want = slices.DeleteFunc(want, most)
			},
			"": func(t *rapid.T) {
				if !slices.Equal(slices.Collect(b.after(0)), want) || b.empty() != (len(want) == 0) {
					t.Fatal("the backlog differs from a sorted list")
				}
			},
		})
	})
}
