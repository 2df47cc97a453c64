package store

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

var fullMessage = &model.Message{
	Topic: "a/b", Payload: []byte{0, 1, 255}, Mode: model.Direct, DeliverToOne: true, Retain: true, Text: true,
	ContentType: "text/plain", ContentEncoding: "gzip",
	MessageID: "m", CorrelationID: "c", ReplyTo: "r", Timestamp: 5, Expires: 1 << 41,
	Properties:  []model.Property{{Name: "n", Value: "1", Type: "int8"}, {Name: "empty"}},
	TraceParent: "p", TraceState: "s", Path: []string{"x", "y"}, DeadReason: "expired", DeadOrigin: "q",
}

func TestSegmentKeepsEveryField(t *testing.T) {
	for field, value := range reflect.ValueOf(*fullMessage).Fields() {
		if value.IsZero() {
			t.Errorf("the test message does not set %s", field.Name)
		}
	}
	messages := []*model.Message{fullMessage, {Topic: "bare"}, fullMessage}
	var w SegmentWriter
	for _, m := range messages {
		w.Append(m)
	}
	segment := w.Finish(42)
	for slot, want := range messages {
		got, epoch, err := ReadMessage(segment, uint16(slot))
		if err != nil || epoch != 42 || !reflect.DeepEqual(got, want) {
			t.Errorf("slot %d: %+v, epoch %d, error %v", slot, got, epoch, err)
		}
	}
	if _, _, err := ReadMessage(segment, 3); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a slot past the end: %v", err)
	}
}

func TestDamageIsNeverReadAsData(t *testing.T) {
	var w SegmentWriter
	w.Append(fullMessage)
	segment := w.Finish(1)
	for i := range segment {
		flipped := slices.Clone(segment)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, segment[:i]} {
			if m, _, err := ReadMessage(damaged, 0); !errors.Is(err, ErrCorrupt) && !reflect.DeepEqual(m, fullMessage) {
				t.Fatalf("damage at byte %d gave %+v", i, m)
			}
		}
	}

	ledger := Ledger{1 << 21, []Claim{{Queue: 7, Slot: 0, Size: 10}, {Queue: 9, Slot: 3, Size: 1 << 20, Failures: 2, Expires: 1 << 41}}}
	data := ledger.Encode()
	var got Ledger
	if err := got.Decode(data); err != nil || !reflect.DeepEqual(got, ledger) {
		t.Fatalf("got %v, %v", got, err)
	}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 0x10
		if err := got.Decode(flipped); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("damage at byte %d of a ledger gave %v", i, err)
		}
	}
}
