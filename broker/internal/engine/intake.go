package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// An intake is the IDs of the messages that a VPN has stored from one remote queue, for as long as that queue might
// send them again. It is written in the same commits as the messages, and belongs to the commit loop.
type intake struct {
	vpn, source string
	ids         []DeliveryID // sorted
}

func (v *vpn) intake(source string) *intake {
	if v.intakes[source] == nil {
		v.intakes[source] = &intake{vpn: v.spec.Name, source: source}
	}
	return v.intakes[source]
}

// admit calls route unless the ID is known, and remembers the ID unless that fails.
func (in *intake) admit(id DeliveryID, route func() error) (duplicate bool, err error) {
	i, known := slices.BinarySearchFunc(in.ids, id, DeliveryID.Compare)
	switch {
	case known:
		return true, nil
	case len(in.ids) >= record.MaxIDs:
		return false, fmt.Errorf("%w: the remote has not confirmed that it let go of %d messages", ErrLimit, len(in.ids))
	}
	if err = route(); err == nil {
		in.ids = slices.Insert(in.ids, i, id)
	}
	return false, err
}

// forget drops IDs, which must be sorted.
func (in *intake) forget(ids []DeliveryID) {
	in.ids = slices.DeleteFunc(in.ids, func(id DeliveryID) bool {
		_, found := slices.BinarySearchFunc(ids, id, DeliveryID.Compare)
		return found
	})
}

// Remembered returns the IDs that the client's VPN has stored from a source and not been told to forget. It takes its
// turn after the publications that have been submitted.
func (c *Client) Remembered(source string) (ids []DeliveryID, err error) {
	err = c.engine.edit(func() error {
		if v := c.engine.vpns[c.vpn]; v != nil && v.intakes[source] != nil {
			ids = slices.Clone(v.intakes[source].ids)
		}
		return nil
	})
	return ids, err
}

// Forget drops IDs that their source will never send again. It takes over the slice, and does not wait: to forget late
// does no harm, so the change gets no commit of its own.
func (c *Client) Forget(ctx context.Context, source string, ids []DeliveryID) error {
	slices.SortFunc(ids, DeliveryID.Compare)
	return c.engine.loop.submit(ctx, forgetting{c.vpn, source, ids})
}

type forgetting struct {
	vpn, source string
	ids         []DeliveryID
}

func (op forgetting) perform(e *Engine) error {
	if v := e.vpns[op.vpn]; v != nil && v.intakes[op.source] != nil {
		in := v.intakes[op.source]
		in.forget(op.ids)
		e.intakes.shrunk[in] = struct{}{}
	}
	return nil
}

func (forgetting) abandon() {}

// unsavedIntakes are those that differ from their records.
type unsavedIntakes struct {
	due    map[*intake]struct{} // the open commit must write these
	shrunk map[*intake]struct{} // these can wait for the next sweep
}

func (u unsavedIntakes) sweep() {
	maps.Copy(u.due, u.shrunk)
	clear(u.shrunk)
}

func (u unsavedIntakes) save(batch *store.Batch) {
	for in := range u.due {
		batch.PutIntake(in.vpn, in.source, in.ids)
		delete(u.shrunk, in)
	}
}

func (e *Engine) loadIntakes() error {
	return store.ScanIntakes(e.store, func(vpn, source string, ids []DeliveryID) error {
		if e.vpns[vpn] == nil {
			return fmt.Errorf("%w: a bridge's VPN %q is missing", store.ErrCorrupt, vpn)
		}
		e.vpns[vpn].intake(source).ids = ids
		return nil
	})
}
