package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// refuse has the disk refuse each batch that writes to one of the tables, until mend is called.
func (r *rig) refuse(tables ...store.Table) (mend func()) {
	var mended atomic.Bool
	err := r.solo(r.t.Context(), func() error {
		r.disk.before = func(batch store.Batch) error {
			if !mended.Load() && slices.ContainsFunc(batch, func(w store.Write) bool { return w.Value != nil && slices.Contains(tables, w.Table) }) {
				return fmt.Errorf("%w: no space left", store.ErrNotWritten)
			}
			return nil
		}
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return func() { mended.Store(true) }
}

func rest(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestARefusedMessageLeavesNoTraceAndConsumersGoOn(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("a", "", "t")
		r.put("b", "", "t")
		r.publish("t", "1", "2")
		before, used := r.status("b").Bytes, r.vpns["v"].used.Load()
		mend := r.refuse(store.Segments)
		if err := r.try("t", "refused"); !errors.Is(err, ErrNotStored) || r.Trouble() == "" {
			t.Fatalf("the error is %v, and the trouble %q", err, r.Trouble())
		}
		if s := r.status("b"); s.Bytes != before || r.vpns["v"].used.Load() != used || s.Discards["not_stored"] != 1 {
			t.Errorf("the status is %+v", s)
		}
		f := r.consume("a", 10)
		f.Ack(r.expect(f, "1", "2")[0].ID)
		_ = r.try("t", "shares a commit with the acknowledgement")
		mend()
		if r.publish("t", "3"); r.Trouble() != "" {
			t.Errorf("the trouble is still %q", r.Trouble())
		}
		r.restart()
		r.expect(r.consume("a", 10), "2", "3")
		r.expect(r.consume("b", 10), "1", "2", "3")
	})
}

func TestARefusedAcknowledgementIsOwedToALaterCommit(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.put("a", "", "t")
		r.put("b", "", "t")
		r.publish("t", "1")
		mend := r.refuse(store.Ledgers)
		f := r.consume("a", 10)
		f.Ack(r.expect(f, "1")[0].ID)
		rest(time.Second)
		mend()
		rest(time.Second)
		r.refuse(store.Tables...)
		r.restart()
		r.holds(map[string]int{"a": 0, "b": 1})
	})
}

func TestADeadMessageStaysUntilItsMoveIsStored(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("dead", "")
		r.put("q", `"max_ttl": "1s", "dead_message_queue": "dead"`, "t")
		r.publish("t", "1", "2")
		mend := r.refuse(store.Segments)
		rest(5 * time.Second)
		r.holds(map[string]int{"q": 2, "dead": 0})
		mend()
		rest(time.Second)
		r.holds(map[string]int{"q": 0, "dead": 2})

		r.refuse(store.Segments)
		if _, err := r.Redrive(t.Context(), model.NewKey(model.KindQueue, "v", "dead"), ""); !errors.Is(err, ErrNotStored) {
			t.Errorf("redrive: %v", err)
		}
		r.expect(r.consume("dead", 10), "1", "2")
		r.restart()
		r.holds(map[string]int{"q": 0, "dead": 2})
	})
}

func TestARefusedChangesetChangesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("old", "", "t")
		r.publish("t", "1")
		mend := r.refuse(store.Objects)
		request := Request{Scope: model.Everything, IdempotencyKey: "key", Changeset: model.Changeset{AllowDataLoss: true, Changes: []model.Change{
			{Op: model.Delete, Kind: model.KindQueue, ID: "v/old"}, {Op: model.Create, Kind: model.KindQueue, Spec: []byte(`{"vpn": "v", "name": "old"}`)},
		}}}
		if _, err := r.Apply(t.Context(), request); !errors.Is(err, ErrNotStored) {
			t.Fatal(err)
		}
		r.holds(map[string]int{"old": 1})
		mend()
		if receipt, err := r.Apply(t.Context(), request); err != nil || receipt.Revision != 3 {
			t.Fatalf("got %+v, %v", receipt, err)
		}
		r.holds(map[string]int{"old": 0})
	})
}

func TestARefusedMessageFromABridgeIsNoDuplicateWhenItComesAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", "", "t")
		p := Publication{Messages: []*model.Message{{Topic: "t", Payload: []byte("1")}}, Source: "far", IDs: []DeliveryID{{Position: 1}}}
		mend := r.refuse(store.Segments)
		if result := r.Trusted("v").PublishAll(t.Context(), p); result.Accepted != 0 || result.Err == nil {
			t.Fatalf("got %+v", result)
		}
		mend()
		for _, duplicates := range []int{0, 1} {
			if result := r.Trusted("v").PublishAll(t.Context(), p); result != (Result{Accepted: 1, Duplicates: duplicates}) {
				t.Fatalf("got %+v", result)
			}
		}
		r.expect(r.consume("q", 10), "1")
	})
}

func TestARefusedRetainedMessageLeavesTheEarlierOne(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		retain := func(body string) error {
			return r.Trusted("v").Publish(t.Context(), &model.Message{Topic: "t", Retain: true, Payload: []byte(body)})
		}
		first := retain("short")
		before := r.vpns["v"].retained.bytes
		r.refuse(store.Retained)
		if second := retain("a longer one"); first != nil || !errors.Is(second, ErrNotStored) || r.vpns["v"].retained.bytes != before {
			t.Errorf("the errors are %v and %v, and %d bytes have become %d", first, second, before, r.vpns["v"].retained.bytes)
		}
	})
}
