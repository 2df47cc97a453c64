package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
)

// A Claim is one queue's hold on one message of a segment.
type Claim struct {
	Queue uint64
	// Expires is when the message expires in this queue, in Unix milliseconds, or 0.
	Expires int64
	// Size is the message's size against a quota.
	Size uint32
	// Failures counts the deliveries that were not acknowledged.
	Failures uint32
	Slot     uint16
}

// A Ledger lists the claims on a segment, in the order of their slots. It is all that a broker reads to rebuild its
// queues, and all that an acknowledgement rewrites. A segment and its ledger are deleted with the last claim.
//
// Stored, it is sealed, with five numbers a claim: slot, queue, size, failures and expiry.
type Ledger []Claim

// Find returns the index of a queue's claim on a slot, or -1.
func (l Ledger) Find(slot uint16, queue uint64) int {
	i, _ := slices.BinarySearchFunc(l, slot, func(c Claim, slot uint16) int { return cmp.Compare(c.Slot, slot) })
	for ; i < len(l) && l[i].Slot == slot; i++ {
		if l[i].Queue == queue {
			return i
		}
	}
	return -1
}

// Encode returns the ledger as it is stored.
func (l Ledger) Encode() []byte {
	data := make([]byte, 0, 8*len(l)+4)
	for _, c := range l {
		for _, n := range [...]uint64{uint64(c.Slot), c.Queue, uint64(c.Size), uint64(c.Failures), uint64(c.Expires)} {
			data = binary.AppendUvarint(data, n)
		}
	}
	return record.Seal(data, 0)
}

// DecodeLedger reads a stored ledger, reusing the memory of scratch.
func DecodeLedger(scratch Ledger, data []byte) (Ledger, error) {
	l, r := scratch[:0], record.Unseal(data)
	for r.More() {
		l = append(l, Claim{
			Slot: uint16(r.Number()), Queue: r.Number(), Size: uint32(r.Number()),
			Failures: uint32(r.Number()), Expires: int64(r.Number()),
		})
	}
	if r.Failed() {
		return nil, fmt.Errorf("%w: a ledger fails its checksum", ErrCorrupt)
	}
	return l, nil
}

// ScanLedgers passes each ledger to visit, oldest first. The ledger is valid until visit returns.
func ScanLedgers(s Store, visit func(segment uint64, ledger Ledger)) error {
	var ledger Ledger
	return s.Scan(Ledgers, func(key, value []byte) (err error) {
		if ledger, err = DecodeLedger(ledger, value); err == nil {
			visit(binary.BigEndian.Uint64(key), ledger)
		}
		return err
	})
}
