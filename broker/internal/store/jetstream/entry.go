package jetstream

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// An entry is one commit in the log. Stored, it is a random nonce and then, under XChaCha20-Poly1305, its two numbers
// and its changes. A change is three texts (table, key and value) and, if the value is empty, a blob's three numbers,
// which are 0 for a deletion.
type entry struct {
	// Entries are numbered without gaps. All that is live is in those from oldest on.
	number, oldest uint64
	changes        []change
}

type name struct {
	table store.Table
	key   string
}

// A change sets a record to a value or to a blob. With neither, it deletes it.
type change struct {
	name
	value []byte
	blob  blob
}

// A blob is a run of messages. The zero value is none.
type blob struct {
	first, chunks, size uint64
}

// trash is the table of the blobs that wait to be deleted, by their first sequence number.
const trash store.Table = "trash"

func discard(b blob) change {
	return change{name: name{trash, string(store.NumberKey(b.first))}, blob: b}
}

func (c *change) deletes() bool { return len(c.value) == 0 && c.blob.chunks == 0 }

// weight is roughly what the change takes in the log.
func (c *change) weight() uint64 { return uint64(len(c.table) + len(c.key) + len(c.value) + 16) }

// apart reports whether a value is stored as a blob. Objects never are, since only the log is encrypted, and nor is
// anything that the engine keeps in memory or reads for each commit.
func apart(w store.Write) bool {
	const largeBytes = 2 << 10
	switch w.Table {
	case store.Segments:
		return len(w.Value) > 0
	case store.Retained, store.History, store.Commits:
		return len(w.Value) >= largeBytes
	default:
		return false
	}
}

// place returns the change that makes a write, and queues its blob if it has one.
func (a *appender) place(w store.Write) change {
	c := change{name: name{w.Table, string(w.Key)}}
	if apart(w) {
		c.blob = a.addBlob(w.Value)
	} else {
		c.value = bytes.Clone(w.Value)
	}
	return c
}

func (e *entry) seal(aead cipher.AEAD) []byte {
	size := uint64(aead.NonceSize() + aead.Overhead() + 2*binary.MaxVarintLen64)
	for i := range e.changes {
		size += e.changes[i].weight()
	}
	data := make([]byte, aead.NonceSize(), size)
	_, _ = rand.Read(data) // never fails
	data = binary.AppendUvarint(binary.AppendUvarint(data, e.number), e.oldest)
	for _, c := range e.changes {
		if data = record.AppendText(record.AppendText(record.AppendText(data, string(c.table)), c.key), c.value); len(c.value) == 0 {
			data = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(data, c.blob.first), c.blob.chunks), c.blob.size)
		}
	}
	nonce, plain := data[:aead.NonceSize()], data[aead.NonceSize():]
	return aead.Seal(nonce, nonce, plain, nil)
}

// openEntry reports whether the data is a whole entry under this key. It overwrites the data.
func openEntry(aead cipher.AEAD, data []byte) (e entry, ok bool) {
	if len(data) < aead.NonceSize() {
		return e, false
	}
	nonce, sealed := data[:aead.NonceSize()], data[aead.NonceSize():]
	plain, err := aead.Open(sealed[:0], nonce, sealed, nil)
	r := record.NewReader(plain)
	for e.number, e.oldest = r.Number(), r.Number(); r.More(); {
		c := change{name: name{store.Table(r.Bytes()), string(r.Bytes())}, value: bytes.Clone(r.Bytes())}
		if len(c.value) == 0 {
			c.blob = blob{r.Number(), r.Number(), r.Number()}
		}
		e.changes = append(e.changes, c)
	}
	return e, err == nil && !r.Failed()
}
