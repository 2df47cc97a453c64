package bridge

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

var sample = batch{
	round: 3,
	ids:   []engine.DeliveryID{{Epoch: 1, Queue: 2, Position: 5}, {Epoch: 1, Queue: 2, Position: 7}},
	messages: []*model.Message{
		{Topic: "a/b", Payload: []byte("one"), Path: []string{"ID/v"}},
		{Topic: "c", Payload: []byte("two"), ContentType: "text/plain"},
	},
}

func anySize() int { return maxFrameBytes }

// Brokers of different versions meet on a link, so these bytes must stay as they are.
func TestTheWireFormatIsFixed(t *testing.T) {
	const want = "23000000090000003503020001020502141003612f62060449442f7601036f6e65e3869cc618100163110a746578742f706c61696e010374776fd1a0861b"
	if got := hex.EncodeToString(frame{kind: deliveries, pull: 9, body: sample.append(nil)}.append(nil)); got != want {
		t.Errorf("got %s", got)
	}
	for got, want := range map[kind]byte{
		hello: 1, heartbeat: 2, login: 16, open: 17, subscribe: 18, stored: 19, refused: 20, logout: 21,
		accepted: 32, ended: 33, state: 34, deliveries: 35, directs: 36, settled: 37,
	} {
		if byte(got) != want {
			t.Errorf("kind %d has become %d", want, got)
		}
	}
}

func TestAFramePastTheLimitIsRefusedByItsHeader(t *testing.T) {
	header := frame{kind: login, body: make([]byte, strangerBytes+1)}.append(nil)[:headerBytes]
	if _, err := readFrame(bytes.NewReader(header), func() int { return strangerBytes }); !errors.Is(err, errProtocol) {
		t.Errorf("got %v", err)
	}
	bomb := frame{kind: directs, zipped: true, body: make([]byte, maxFrameBytes+1)}.append(nil)
	f, _ := readFrame(bytes.NewReader(bomb), anySize)
	if _, size, err := f.batch(); !errors.Is(err, errProtocol) || size != 0 {
		t.Errorf("got %d bytes, %v", size, err)
	}
}

// Whatever comes, no decoder panics, and a batch that is accepted is one that could have been sent.
func FuzzReadFrame(f *testing.F) {
	for _, seed := range []frame{
		{kind: deliveries, body: sample.append(nil)},
		{kind: deliveries, zipped: true, body: sample.append(nil)},
		{kind: settled, body: record.AppendIDs(nil, sample.ids)},
		{kind: stored, body: []byte{5}},
		jsonFrame(open, 1, openBody{Queue: "q", Remembered: record.AppendIDs(nil, sample.ids)}),
	} {
		f.Add(seed.append(frame{kind: heartbeat}.append(nil)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for r := bytes.NewReader(data); ; {
			got, err := readFrame(r, func() int { return strangerBytes })
			if err != nil {
				return
			}
			_, _ = got.count()
			_, _ = got.ids()
			_, _ = decodeJSON[openBody](got)
			_, _ = decodeJSON[stateBody](got)
			b, _, err := got.batch()
			if err != nil {
				continue
			}
			again, _, err := frame{kind: got.kind, body: b.append(nil)}.batch()
			if err != nil || !reflect.DeepEqual(again, b) {
				t.Fatalf("%+v came back as %+v, %v", b, again, err)
			}
		}
	})
}
