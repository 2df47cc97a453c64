package store

import (
	"fmt"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
)

// PutIntake adds a write of the IDs that a VPN has stored from a remote queue, which has not yet durably let go of them.
// With no IDs it deletes the record.
func (b *Batch) PutIntake(vpn, source string, ids []record.DeliveryID) {
	if len(ids) == 0 {
		b.Delete(Intakes, inVPN(vpn, source))
	} else {
		b.Put(Intakes, inVPN(vpn, source), record.Seal(record.AppendIDs(nil, ids), 0))
	}
}

// ScanIntakes passes each intake to visit, until that returns an error.
func ScanIntakes(s Store, visit func(vpn, source string, ids []record.DeliveryID) error) error {
	return s.Scan(Intakes, func(key, value []byte) error {
		r := record.Unseal(value)
		ids := r.IDs()
		if r.Failed() {
			return fmt.Errorf("%w: a bridge's list of IDs fails its checksum", ErrCorrupt)
		}
		vpn, source, _ := strings.Cut(string(key), "\x00")
		return visit(vpn, source, ids)
	})
}
