// Package record is the binary form of messages and their IDs, which is the same on disk and on a bridge's link.
//
// A record is made of unsigned varints and of texts, each a varint length and that many bytes. A sealed record ends
// with the CRC-32C of what precedes it, in 4 little-endian bytes.
package record

import (
	"encoding/binary"
	"hash/crc32"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal appends the checksum of data[from:].
func Seal(data []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data[from:], castagnoli))
}

// Unseal returns a reader of a sealed record, which has already failed if the checksum is wrong.
func Unseal(data []byte) Reader {
	end := len(data) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		return Reader{failed: true}
	}
	return Reader{data: data[:end]}
}

// AppendText appends a text.
func AppendText[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// A Reader consumes a record. Once it has failed it returns zero values, so that callers check once, at the end.
type Reader struct {
	data   []byte
	failed bool
}

// NewReader returns a reader of a record that is not sealed.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Failed reports whether the record is damaged or cut short.
func (r *Reader) Failed() bool { return r.failed }

// More reports whether anything is left.
func (r *Reader) More() bool { return len(r.data) > 0 }

// Rest returns all that is left.
func (r *Reader) Rest() []byte { return r.data }

func (r *Reader) fail() { r.data, r.failed = nil, true }

// Number reads a varint.
func (r *Reader) Number() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return n
}

// Bytes reads a text, without copying it.
func (r *Reader) Bytes() []byte {
	size := r.Number()
	if size > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	text := r.data[:size]
	r.data = r.data[size:]
	return text
}

func (r *Reader) text() string { return string(r.Bytes()) }
