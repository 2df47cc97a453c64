package store

import (
	"encoding/binary"
	"hash/crc32"
)

// The binary records are made of unsigned varints and of texts, each a varint length and that many bytes. A sealed
// record ends with the CRC-32C of what precedes it, in 4 little-endian bytes.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal appends the checksum of data[from:].
func seal(data []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data[from:], castagnoli))
}

// unseal returns a reader of a sealed record, which has already failed if the checksum is wrong.
func unseal(data []byte) reader {
	end := len(data) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		return reader{failed: true}
	}
	return reader{data: data[:end]}
}

func appendText[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// A reader consumes a record. Once it has failed it returns zero values, so that callers check once, at the end.
type reader struct {
	data   []byte
	failed bool
}

func (r *reader) more() bool { return len(r.data) > 0 }

func (r *reader) fail() { r.data, r.failed = nil, true }

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) bytes() []byte {
	size := r.number()
	if size > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	text := r.data[:size]
	r.data = r.data[size:]
	return text
}

func (r *reader) text() string { return string(r.bytes()) }
