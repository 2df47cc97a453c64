package engine

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func (r *rig) firstSegment() (data []byte) {
	r.t.Helper()
	if err := r.disk.View(store.Segments, store.NumberKey(1), func(value []byte) error { data = bytes.Clone(value); return nil }); err != nil {
		r.t.Fatal(err)
	}
	return data
}

func (r *rig) publishTogether(topic string, bodies ...string) {
	var p Publication
	for _, body := range bodies {
		p.Messages = append(p.Messages, &model.Message{Topic: topic, Payload: []byte(body)})
	}
	if result := r.Trusted("v").PublishAll(r.t.Context(), p); result.Err != nil {
		r.t.Fatal(result.Err)
	}
}

func TestOneMessageDoesNotKeepItsWholeSegment(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", "", "t")
		large := strings.Repeat("x", 50<<10)
		r.publishTogether("t", large, "straggler", large)
		f := r.consume("q", 10)
		taken := r.expect(f, large, "straggler", large)
		f.Ack(taken[0].ID, taken[2].ID)
		if rest(2 * time.Second); len(r.firstSegment()) > 100 {
			t.Errorf("the segment still has %d bytes", len(r.firstSegment()))
		}
		r.restart()
		if again := r.expect(r.consume("q", 10), "straggler"); again[0].ID != taken[1].ID {
			t.Errorf("its ID has changed from %v to %v", taken[1].ID, again[0].ID)
		}
	})
}

func TestADamagedMessageIsNeverDeliveredAndBlocksNoOther(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.put("q", "", "t")
		r.publishTogether("t", "first", "pay 100", "last")
		_ = r.Close()
		damaged := bytes.Replace(r.firstSegment(), []byte("pay 100"), []byte("pay 900"), 1)
		if err := r.disk.Commit(store.Batch{{Table: store.Segments, Key: store.NumberKey(1), Value: damaged}}); err != nil {
			t.Fatal(err)
		}
		r.open()
		f := r.consume("q", 10)
		for _, want := range []string{"first", "last"} {
			got, err := f.Receive(t.Context(), 1)
			if err != nil || string(got[0].Payload) != want {
				t.Fatalf("got %v, %v, want %s", got, err, want)
			}
			f.Ack(got[0].ID)
		}
		if s := r.status("q"); s.Messages != 1 || s.State != model.Degraded || s.Reason != "1 message set aside as damaged" {
			t.Errorf("the status is %+v", s)
		}
		if _, err := r.Purge(t.Context(), model.NewKey(model.KindQueue, "v", "q")); err != nil || r.status("q").State != model.Up || r.records(store.Segments) != 0 {
			t.Errorf("after a purge with error %v, the status is %+v", err, r.status("q"))
		}
	})
}
