package store

import (
	"encoding/binary"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A segment holds messages that were committed together. Its numbers have a fixed width, little-endian, so that any
// slot can be found without reading the others:
//
//	message*   each sealed, see package record
//	end*       4 bytes a slot: the offset at which its message ends
//	epoch      8 bytes
//	slots      4 bytes
//	checksum   4 bytes, which seal those two
//
// A slot is empty once the segment has been thinned of its message.
const (
	// segmentBytes is the size past which a segment takes no further message.
	segmentBytes = 256 << 10
	segmentSlots = 1024
	slotBits     = 16
	trailerBytes = 8 + 4 + 4
)

// A Position is where a message is stored: a segment number and a slot. Positions grow in the order of arrival.
type Position uint64

// At returns the position of a slot.
func At(segment uint64, slot uint16) Position { return Position(segment<<slotBits | uint64(slot)) }

// Segment returns the number of the position's segment.
func (p Position) Segment() uint64 { return uint64(p) >> slotBits }

// Slot returns the position within its segment.
func (p Position) Slot() uint16 { return uint16(p) }

// A SegmentWriter builds a segment. The zero value is empty.
type SegmentWriter struct {
	data []byte
	ends []uint32
}

// Fits reports whether a message of the given size belongs in this segment rather than in a new one.
func (w *SegmentWriter) Fits(size int) bool {
	return len(w.ends) == 0 || len(w.ends) < segmentSlots && len(w.data)+size <= segmentBytes
}

// Append adds a message and returns its slot.
func (w *SegmentWriter) Append(m *model.Message) uint16 {
	w.data = record.AppendMessage(w.data, m)
	w.ends = append(w.ends, uint32(len(w.data)))
	return uint16(len(w.ends) - 1)
}

// Finish returns the segment, which is valid until Reset. The epoch is a random number that the broker draws each time
// it starts. It tells apart two messages that had the same position, as they may after a restore.
func (w *SegmentWriter) Finish(epoch uint64) []byte {
	for _, end := range w.ends {
		w.data = binary.LittleEndian.AppendUint32(w.data, end)
	}
	trailer := len(w.data)
	w.data = binary.LittleEndian.AppendUint64(w.data, epoch)
	w.data = record.Seal(binary.LittleEndian.AppendUint32(w.data, uint32(len(w.ends))), trailer)
	return w.data
}

// Reset empties the writer. It keeps its memory, unless an outsize message made that large.
func (w *SegmentWriter) Reset() {
	w.data, w.ends = w.data[:0], w.ends[:0]
	if cap(w.data) > 2*segmentBytes {
		w.data = nil
	}
}

// ReadMessage copies the message in a slot out of a segment, and returns it with the segment's epoch.
func ReadMessage(segment []byte, slot uint16) (m *model.Message, epoch uint64, err error) {
	if data, epoch, ok := findSlot(segment, int(slot)); ok {
		if m, ok := record.DecodeMessage(data); ok {
			return m, epoch, nil
		}
	}
	return nil, 0, fmt.Errorf("%w: the message in slot %d fails its checksum", ErrCorrupt, slot)
}

// Thin returns a copy of a segment with only the messages that are claimed, each in the slot that it had.
func Thin(segment []byte, claims []Claim) ([]byte, error) {
	var w SegmentWriter
	var epoch uint64
	for _, c := range claims {
		var data []byte
		var ok bool
		if data, epoch, ok = findSlot(segment, int(c.Slot)); !ok {
			return nil, fmt.Errorf("%w: slot %d is missing", ErrCorrupt, c.Slot)
		}
		for len(w.ends) <= int(c.Slot) {
			if len(w.ends) == int(c.Slot) {
				w.data = append(w.data, data...)
			}
			w.ends = append(w.ends, uint32(len(w.data)))
		}
	}
	return w.Finish(epoch), nil
}

func findSlot(segment []byte, slot int) (data []byte, epoch uint64, ok bool) {
	trailer := len(segment) - trailerBytes
	if trailer < 0 {
		return nil, 0, false
	}
	if r := record.Unseal(segment[trailer:]); r.Failed() {
		return nil, 0, false
	}
	slots := int(binary.LittleEndian.Uint32(segment[trailer+8:]))
	table := trailer - 4*slots
	if slot >= slots || table < 0 {
		return nil, 0, false
	}
	start, end := 0, int(binary.LittleEndian.Uint32(segment[table+4*slot:]))
	if slot > 0 {
		start = int(binary.LittleEndian.Uint32(segment[table+4*(slot-1):]))
	}
	if start > end || end > table {
		return nil, 0, false
	}
	return segment[start:end], binary.LittleEndian.Uint64(segment[trailer:]), true
}
