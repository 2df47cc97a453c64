package jetstream

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// ErrOtherKey tells that the stream cannot be read with this secret key.
var ErrOtherKey = errors.New("the stream was written with another secret key")

// A replay adds up the log. A purge that the last holder asked for may still take effect while it does, so it judges a
// gap only at the end, when it knows which entries are needed.
type replay struct {
	stream *Stream
	index  *index

	parts [][]byte // of the next entry
	from  uint64   // the sequence number of the first of those
	// whole is the number from which no entry is missing, and needed that from which none may be.
	whole, needed uint64
	// ended is the sequence number of the last chunk of the last entry.
	ended uint64
	// fault is what is wrong if the log ends here.
	fault error
}

// replay reads the log up to the lease's claim.
func (l *Lease) replay() (*replay, error) {
	const readMessages, readBytes = 4096, batchBytes
	r := &replay{stream: l.stream, index: newIndex()}
	for next := uint64(1); next <= l.claim; {
		found, err := l.read(subjectLog, next, readMessages, readBytes)
		if err != nil {
			return nil, err
		}
		if next == 1 && found[0].sequence != 1 {
			r.fault = fmt.Errorf("%w: the stream has been emptied", store.ErrCorrupt)
		}
		for _, m := range found {
			if next = m.sequence + 1; m.sequence < l.claim {
				r.read(m)
			}
		}
	}
	if r.fault == nil && r.whole > r.needed {
		r.fault = fmt.Errorf("%w: entry %d of the stream's log is missing", store.ErrCorrupt, r.whole-1)
	}
	// Another holder may have purged what this one had yet to read.
	return r, cmp.Or(l.Err(), r.fault)
}

func (r *replay) read(m message) {
	if m.writer == (writer{}) {
		return
	}
	if r.parts == nil {
		r.from = m.sequence
	}
	parts := append(r.parts, m.data)
	if r.parts = nil; m.subject == subjectPart {
		r.parts = parts
	}
	if m.subject != subjectEntry {
		return
	}
	data := slices.Concat(parts...)
	switch e, ok := openEntry(r.stream.cipher, data); {
	case ok:
		if r.ended == 0 || r.fault != nil || e.number != r.index.last.number+1 {
			r.whole = e.number
		}
		r.index.apply(e, r.from, uint64(len(data)))
		r.needed, r.ended, r.fault = e.oldest, m.sequence, nil
	case m.writer.key != r.stream.self.key:
		r.fault = ErrOtherKey
	default:
		r.fault = fmt.Errorf("%w: message %d of the stream fails its checksum", store.ErrCorrupt, m.sequence)
	}
}
