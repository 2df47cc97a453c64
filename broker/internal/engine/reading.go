package engine

import (
	"errors"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// read fetches the messages of entries, with one look at each run of them that shares a segment. With an error it
// returns those before the one that failed. That error wraps [store.ErrCorrupt] also if the message has been settled
// meanwhile, so only a caller that still holds the entry knows of damage.
func (q *queue) read(s store.Store, entries []entry) ([]Delivery, error) {
	deliveries := make([]Delivery, 0, len(entries))
	for len(deliveries) < len(entries) {
		segment := entries[len(deliveries)].position.Segment()
		err := s.View(store.Segments, store.NumberKey(segment), func(data []byte) error {
			for _, en := range entries[len(deliveries):] {
				if en.position.Segment() != segment {
					break
				}
				m, epoch, err := store.ReadMessage(data, en.position.Slot())
				if err != nil {
					return err
				}
				deliveries = append(deliveries, Delivery{Message: m, ID: DeliveryID{Epoch: epoch, Queue: q.number, Position: uint64(en.position)}, Count: int(en.failures) + 1})
			}
			return nil
		})
		if errors.Is(err, store.ErrNotFound) {
			err = fmt.Errorf("%w: %w", store.ErrCorrupt, err)
		}
		if err != nil {
			return deliveries, fmt.Errorf("read segment %d: %w", segment, err)
		}
	}
	return deliveries, nil
}

// setAside takes a message that cannot be read out of delivery, so that it blocks no other. It stays in its queue, and
// on the disk, until a purge. It needs q.mu.
func (e *Engine) setAside(q *queue, en entry, err error) {
	if q.damaged = append(q.damaged, en); len(q.damaged) == 1 {
		e.options.Logger.Error("a queued message is damaged, and is set aside", "queue", q.policy.Name, "vpn", q.policy.VPN, "error", err)
	}
}
