package store

import (
	"fmt"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// PutRetained adds a write of a topic's retained message.
func (b *Batch) PutRetained(vpn string, m *model.Message) {
	b.Put(Retained, inVPN(vpn, m.Topic), record.AppendMessage(nil, m))
}

// DeleteRetained adds the deletion of a topic's retained message.
func (b *Batch) DeleteRetained(vpn, topic string) { b.Delete(Retained, inVPN(vpn, topic)) }

// ReadRetained returns a topic's retained message, or ErrNotFound.
func ReadRetained(s Store, vpn, topic string) (m *model.Message, err error) {
	err = s.View(Retained, inVPN(vpn, topic), func(value []byte) (err error) {
		m, err = decodeRetained(value)
		return err
	})
	return m, err
}

// ScanRetained passes each retained message to visit, until that returns an error. A damaged one has only its topic.
func ScanRetained(s Store, visit func(vpn string, m *model.Message) error) error {
	return s.Scan(Retained, func(key, value []byte) error {
		vpn, topic, _ := strings.Cut(string(key), "\x00")
		m, err := decodeRetained(value)
		if err != nil {
			m = &model.Message{Topic: topic}
		}
		return visit(vpn, m)
	})
}

func decodeRetained(value []byte) (*model.Message, error) {
	m, ok := record.DecodeMessage(value)
	if !ok {
		return nil, fmt.Errorf("%w: a retained message fails its checksum", ErrCorrupt)
	}
	return m, nil
}
