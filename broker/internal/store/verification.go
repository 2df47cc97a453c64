package store

import (
	"encoding/binary"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
)

// A Verification checks records against their own checksums.
type Verification struct {
	// Damaged counts the messages and receipts that fail. A broker runs without those.
	Damaged int
}

// Check returns an error for damage that would keep a broker from starting.
func (v *Verification) Check(w Write) error {
	switch {
	case w.Table == Segments:
		v.Damaged += damagedSlots(w.Value)
	case sealed(w.Value):
	case w.Table == Retained || w.Table == History:
		v.Damaged++
	default:
		return brokenSeal(w.Table)
	}
	return nil
}

// Of returns the same records, and checks each on its way.
func (v *Verification) Of(records Records) Records {
	return func(read func(Write) error) error {
		return records(func(w Write) error {
			if err := v.Check(w); err != nil {
				return err
			}
			return read(w)
		})
	}
}

func brokenSeal(table Table) error {
	return fmt.Errorf("%w: a record in %s fails its checksum", ErrCorrupt, table)
}

func sealed(data []byte) bool {
	r := record.Unseal(data)
	return !r.Failed()
}

func damagedSlots(segment []byte) (n int) {
	if _, _, ok := findSlot(segment, 0); !ok {
		return 1 // at least
	}
	for slot := range int(binary.LittleEndian.Uint32(segment[len(segment)-trailerBytes+8:])) {
		if data, _, ok := findSlot(segment, slot); !ok || len(data) > 0 && !sealed(data) {
			n++
		}
	}
	return n
}
