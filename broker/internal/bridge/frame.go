package bridge

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// This file is the link protocol, which docs/bridge-protocol.md describes.

const (
	// Path is where the REST listener takes links.
	Path = "/_pontoon/v1/bridge"
	// subprotocol names the version. A broker offers every version that it speaks.
	subprotocol = "pontoon-link.1"

	headerBytes = 1 + 4 + 4
	// A frame has at most strangerBytes until its sender has logged in. After that it has room for the largest message.
	strangerBytes = 64 << 10
	maxFrameBytes = 48 << 20
	// A frame takes no further message once it has batchBytes or batchMessages.
	batchBytes    = 1 << 20
	batchMessages = 1024
)

type kind byte

const (
	hello kind = iota + 1
	heartbeat
)

// From the end that pulls.
const (
	login kind = iota + 16
	open
	subscribe
	stored
	refused
	logout
)

// From the source.
const (
	accepted kind = iota + 32
	ended
	state
	deliveries
	directs
	settled
)

// zipped is set in the kind of a frame whose body is compressed.
const zipped kind = 0x80

var errProtocol = errors.New("the other end breaks the link protocol")

type helloBody struct {
	Broker   string `json:"broker"`
	BrokerID string `json:"broker_id"`
}

// hop names one of the broker's VPNs in a message's path.
func (h helloBody) hop(vpn string) string { return h.BrokerID + "/" + vpn }

type loginBody struct {
	VPN      string `json:"vpn"`
	Username string `json:"username,omitzero"`
	Password string `json:"password,omitzero"`
	// Into is the bridge's own VPN.
	Into string `json:"into"`
}

type openBody struct {
	Queue       string `json:"queue,omitzero"`
	Window      int    `json:"window"`
	RetryMillis int64  `json:"retry_ms"`
	MaxHops     int    `json:"max_hops"`
	Priority    int    `json:"priority"`
	Compression bool   `json:"compression,omitzero"`
	// Remembered is a list of the IDs that the bridge has stored from the queue, and has not seen settled.
	Remembered []byte `json:"remembered"`
	subscribeBody
}

type subscribeBody struct {
	Subscriptions []engine.TapSubscription `json:"subscriptions"`
}

type endedBody struct {
	Reason string `json:"reason"`
}

// A condition is how a pull stands at its source.
type condition struct {
	// Subscriptions counts those in force, and Denied says why the first of the others is not.
	Subscriptions int    `json:"subscriptions"`
	Denied        string `json:"denied,omitzero"`
	// Detached says why the queue cannot be consumed, and Obstacle why it sends nothing although it can.
	Detached string `json:"detached,omitzero"`
	Obstacle string `json:"obstacle,omitzero"`
}

type stateBody struct {
	condition
	// Discards counts the messages that were not sent since the last state, by reason.
	Discards map[string]int64 `json:"discards,omitempty"`
}

// A batch is the body of deliveries or, without a round and IDs, of directs.
type batch struct {
	round    uint64
	ids      []engine.DeliveryID
	messages []*model.Message
}

func (b *batch) append(data []byte) []byte {
	data = record.AppendIDs(binary.AppendUvarint(data, b.round), b.ids)
	var scratch []byte
	for _, m := range b.messages {
		scratch = record.AppendMessage(scratch[:0], m)
		data = record.AppendText(data, scratch)
	}
	return data
}

type frame struct {
	kind   kind
	zipped bool
	// pull is the number that the end which pulls has given its login.
	pull uint32
	body []byte
}

var (
	zipper = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false)) // the options are valid
		return encoder
	})
	unzipper = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrameBytes))
		return decoder
	})
)

func jsonFrame[T any](k kind, pull uint32, body T) frame {
	data, err := json.Marshal(body)
	if err != nil {
		panic(err) // the bodies hold nothing that cannot be marshalled
	}
	return frame{kind: k, pull: pull, body: data}
}

func (f frame) append(data []byte) []byte {
	start := len(data)
	data = append(binary.BigEndian.AppendUint32(append(data, byte(f.kind)), f.pull), 0, 0, 0, 0)
	if f.zipped {
		data[start] |= byte(zipped)
		data = zipper().EncodeAll(f.body, data)
	} else {
		data = append(data, f.body...)
	}
	binary.BigEndian.PutUint32(data[start+5:], uint32(len(data)-start-headerBytes))
	return data
}

// readFrame reads a frame whose length limit allows, which it asks once the header has come. The body stays compressed.
func readFrame(r io.Reader, limit func() int) (frame, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	f := frame{kind: kind(header[0]) &^ zipped, zipped: kind(header[0])&zipped != 0, pull: binary.BigEndian.Uint32(header[1:])}
	size := binary.BigEndian.Uint32(header[5:])
	if int64(size) > int64(limit()) {
		return frame{}, fmt.Errorf("%w: a frame has %d bytes; the limit is %d", errProtocol, size, limit())
	}
	f.body = make([]byte, size)
	_, err := io.ReadFull(r, f.body)
	return f, err
}

func (f frame) malformed() error {
	return fmt.Errorf("%w: a frame of kind %d is malformed", errProtocol, f.kind)
}

func decodeJSON[T any](f frame) (*T, error) {
	body := new(T)
	if json.Unmarshal(f.body, body) != nil {
		return nil, f.malformed()
	}
	return body, nil
}

func (f frame) count() (int, error) {
	r := record.NewReader(f.body)
	n := r.Number()
	if r.Failed() || n > record.MaxIDs {
		return 0, f.malformed()
	}
	return int(n), nil
}

func (f frame) ids() ([]engine.DeliveryID, error) {
	r := record.NewReader(f.body)
	ids := r.IDs()
	if r.Failed() {
		return nil, f.malformed()
	}
	return ids, nil
}

// batch returns the messages of a frame, and the size that they had before compression.
func (f frame) batch() (b batch, size int, err error) {
	if f.zipped {
		if f.body, err = unzipper().DecodeAll(f.body, nil); err != nil {
			return b, 0, f.malformed()
		}
	}
	r := record.NewReader(f.body)
	for b.round, b.ids = r.Number(), r.IDs(); r.More(); {
		m, ok := record.DecodeMessage(r.Bytes())
		if !ok || m.Check() != nil || len(m.Payload) > model.MaxPayloadBytes || len(b.messages) == batchMessages {
			return b, 0, f.malformed()
		}
		b.messages = append(b.messages, m)
	}
	if r.Failed() || f.kind == deliveries && len(b.ids) != len(b.messages) {
		return b, 0, f.malformed()
	}
	return b, len(f.body), nil
}
