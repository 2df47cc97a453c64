package engine

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func TestNobodyHearsOfAMessageBeforeItsCommit(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", "", "t")
		f := r.consume("q", 1000)
		gate := make(chan struct{})
		var commits, answered atomic.Int32
		r.disk.before = func(store.Batch) error {
			commits.Add(1)
			<-gate
			return nil
		}
		for range 100 {
			go func() {
				if r.try("t", "x") == nil {
					answered.Add(1)
				}
			}()
			synctest.Wait()
		}
		if r.expect(f); answered.Load() > 0 {
			t.Fatal("a publisher was answered before the commit")
		}
		close(gate)
		if r.holds(map[string]int{"q": 100}); answered.Load() != 100 || commits.Load() != 2 {
			t.Errorf("%d were answered after %d commits, want 100 after 2", answered.Load(), commits.Load())
		}
	})
}

func TestAFailedCommitAcknowledgesNothingAndStopsTheEngine(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", "", "t")
		r.publish("t", "kept")
		f := r.consume("q", 10)
		broken := errors.New("input/output error")
		r.disk.before = func(store.Batch) error { return broken }
		if err := r.try("t", "lost"); !errors.Is(err, ErrStopped) {
			t.Errorf("publish: %v", err)
		}
		<-r.Done()
		if !errors.Is(f.Err(), ErrStopped) || !errors.Is(r.Close(), broken) || !errors.Is(r.try("t", "late"), ErrStopped) {
			t.Error("the engine did not stop")
		}
		r.disk.before = nil
		r.open()
		r.expect(r.consume("q", 10), "kept")
	})
}

func TestASegmentIsStoredOnceAndGoesWithItsLastClaim(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("a", "", "t")
		r.put("b", "", "t")
		large := &model.Message{Topic: "t", Payload: []byte(strings.Repeat("x", 100<<10))}
		r.Trusted("v").PublishAll(t.Context(), Publication{Messages: []*model.Message{large, large, large}})
		for _, c := range []struct {
			queue string
			left  int
		}{{"a", 2}, {"b", 0}} {
			f := r.consume(c.queue, 10)
			for _, d := range r.expect(f, string(large.Payload), string(large.Payload), string(large.Payload)) {
				f.Ack(d.ID)
			}
			time.Sleep(settleDelay)
			synctest.Wait()
			if segments, ledgers := r.records(store.Segments), r.records(store.Ledgers); segments != c.left || ledgers != c.left {
				t.Errorf("after %s: %d segments and %d ledgers, want %d", c.queue, segments, ledgers, c.left)
			}
		}
	})
}

func TestADeletedQueuesMessagesNeverReturnAfterACrash(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", "")
		r.publish("#P2P/QUE/q", "old")
		r.disk.before = func(batch store.Batch) error {
			if batch[0].Table == store.Ledgers {
				return errors.New("power cut")
			}
			return nil
		}
		r.apply(model.Change{Op: model.Delete, Kind: model.KindQueue, ID: "v/q"})
		_ = r.Close()
		if r.records(store.Ledgers) != 1 {
			t.Fatal("the test did not stop the engine before it released the message")
		}
		r.disk.before = nil
		r.open()
		r.put("q", "")
		r.restart()
		if r.holds(map[string]int{"q": 0}); r.records(store.Segments) != 0 {
			t.Error("the message still takes up space")
		}
	})
}

func TestIdempotencyKeysAreForgottenAfterADay(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		cs := model.Changeset{Changes: []model.Change{{Op: model.Update, Kind: model.KindVPN, Spec: []byte(`{"name": "v"}`)}}}
		for _, key := range []string{"a", "b", "c"} {
			if _, err := r.Apply(t.Context(), Request{Changeset: cs, Scope: model.Everything, IdempotencyKey: key}); err != nil {
				t.Fatal(err)
			}
			_ = r.Close()
			time.Sleep(13 * time.Hour)
			r.open()
		}
		if n := r.records(store.Commits); n != 2 {
			t.Errorf("%d keys are kept, want 2", n)
		}
	})
}
