package record

import (
	"bytes"
	"encoding/binary"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A message is a sealed list of fields, each a tag and its value. Fields with a zero value are left out.
const (
	tagPayload   = iota + 1 // text
	tagMode                 // number
	tagTimestamp            // number
	tagExpires              // number
	tagProperty             // three texts: name, type, value; repeated
	tagPath                 // text; repeated
	tagFlags                // number: a bit for each of flagFields, in that order

	// tagFirstText and those after it are the texts of textFields, in that order.
	tagFirstText = 16
)

// textFields may only grow at its end, since the position is the tag.
func textFields(m *model.Message) [10]*string {
	return [...]*string{
		&m.Topic, &m.ContentType, &m.ContentEncoding, &m.MessageID, &m.CorrelationID, &m.ReplyTo,
		&m.TraceParent, &m.TraceState, &m.DeadReason, &m.DeadOrigin,
	}
}

func flagFields(m *model.Message) [3]*bool { return [...]*bool{&m.DeliverToOne, &m.Retain, &m.Text} }

// AppendMessage appends a sealed message.
func AppendMessage(data []byte, m *model.Message) []byte {
	start := len(data)
	for i, text := range textFields(m) {
		if *text != "" {
			data = AppendText(append(data, byte(tagFirstText+i)), *text)
		}
	}
	var flags uint64
	for bit, flag := range flagFields(m) {
		if *flag {
			flags |= 1 << bit
		}
	}
	data = appendNumberField(data, tagFlags, flags)
	data = appendNumberField(data, tagMode, uint64(m.Mode))
	data = appendNumberField(data, tagTimestamp, uint64(m.Timestamp))
	data = appendNumberField(data, tagExpires, uint64(m.Expires))
	for _, p := range m.Properties {
		data = AppendText(AppendText(AppendText(append(data, tagProperty), p.Name), p.Type), p.Value)
	}
	for _, hop := range m.Path {
		data = AppendText(append(data, tagPath), hop)
	}
	if len(m.Payload) > 0 {
		data = AppendText(append(data, tagPayload), m.Payload)
	}
	return Seal(data, start)
}

func appendNumberField(data []byte, tag byte, n uint64) []byte {
	if n == 0 {
		return data
	}
	return binary.AppendUvarint(append(data, tag), n)
}

// DecodeMessage copies a message out of data, and reports whether it is whole.
func DecodeMessage(data []byte) (*model.Message, bool) {
	m := &model.Message{}
	texts := textFields(m)
	r := Unseal(data)
	for r.More() {
		switch tag := r.Number(); {
		case tag == tagPayload:
			m.Payload = bytes.Clone(r.Bytes())
		case tag == tagFlags:
			flags := r.Number()
			for bit, flag := range flagFields(m) {
				*flag = flags>>bit&1 == 1
			}
		case tag == tagMode:
			m.Mode = model.DeliveryMode(r.Number())
		case tag == tagTimestamp:
			m.Timestamp = int64(r.Number())
		case tag == tagExpires:
			m.Expires = int64(r.Number())
		case tag == tagProperty:
			m.Properties = append(m.Properties, model.Property{Name: r.text(), Type: r.text(), Value: r.text()})
		case tag == tagPath:
			m.Path = append(m.Path, r.text())
		case tag >= tagFirstText && tag-tagFirstText < uint64(len(texts)):
			*texts[tag-tagFirstText] = r.text()
		default:
			r.fail()
		}
	}
	return m, !r.failed
}
