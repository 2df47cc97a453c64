package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/parallel"
)

// Format is the version of the records that this program writes, and the newest that it reads.
const Format = 1

// Meta identifies a broker's data.
type Meta struct {
	Format   int    `json:"format"`
	BrokerID string `json:"broker_id"`
	Revision uint64 `json:"revision"`
}

var metaKey = []byte("broker")

// PutMeta adds a write of the meta record, in the current format.
func (b *Batch) PutMeta(brokerID string, revision uint64) {
	b.putJSON(Metas, metaKey, Meta{Format, brokerID, revision})
}

// ReadMeta returns the meta record, or ErrNotFound for a new store. It refuses a format newer than [Format].
func ReadMeta(s Store) (Meta, error) {
	var meta Meta
	err := s.View(Metas, metaKey, func(value []byte) error {
		// The version is read alone first, since a newer format may give the other fields other types.
		var version struct{ Format int }
		if json.NewDecoder(bytes.NewReader(value)).Decode(&version) == nil && version.Format > Format {
			return fmt.Errorf("the data has format %d and this version of Pontoon reads formats up to %d: run a newer Pontoon",
				version.Format, Format)
		}
		return readJSON(Metas, value, &meta)
	})
	return meta, err
}

// An ObjectRecord is an object as it is stored.
type ObjectRecord struct {
	Object *model.Object
	// Queue is the number by which ledgers know a queue. A queue that is created again gets a new one.
	Queue uint64
}

// objectJSON is an [ObjectRecord] as it is written or read.
type objectJSON[T any] struct {
	Object  T                 `json:"object"`
	Queue   uint64            `json:"queue,omitzero"`
	Secrets map[string]string `json:"secrets,omitempty"`
}

func objectKey(key model.Key) []byte { return []byte(string(key.Kind) + "/" + key.ID) }

// PutObjects adds writes of objects, with their secrets.
func (b *Batch) PutObjects(records ...ObjectRecord) {
	writes := make([]Write, len(records))
	parallel.For(len(records), func(i int) {
		o := records[i].Object
		writes[i] = Write{Objects, objectKey(o.Key), record.Seal(encodeJSON(objectJSON[*model.Object]{o, records[i].Queue, o.SecretValues}), 0)}
	})
	*b = append(*b, writes...)
}

// DeleteObject adds the deletion of an object.
func (b *Batch) DeleteObject(key model.Key) { b.Delete(Objects, objectKey(key)) }

// ReadObjects returns every object.
func ReadObjects(s Store) ([]ObjectRecord, error) {
	var stored Batch
	err := s.Scan(Objects, func(key, value []byte) error {
		stored.Put(Objects, bytes.Clone(key), bytes.Clone(value))
		return nil
	})
	records, errs := make([]ObjectRecord, len(stored)), make([]error, len(stored))
	parallel.For(len(stored), func(i int) { records[i], errs[i] = readObject(stored[i]) })
	return records, cmp.Or(err, cmp.Or(errs...))
}

func readObject(w Write) (ObjectRecord, error) {
	var r objectJSON[model.RawObject]
	if err := readJSON(Objects, w.Value, &r); err != nil {
		return ObjectRecord{}, err
	}
	o := r.Object.Object()
	if o.Spec == nil {
		return ObjectRecord{}, fmt.Errorf("%w: object %q has no spec", ErrCorrupt, w.Key)
	}
	o.SecretValues = r.Secrets
	return ObjectRecord{o, r.Queue}, nil
}

// PutReceipt adds a write of a receipt to the history and, unless the key is nil, of a [CommitRecord] with it.
func (b *Batch) PutReceipt(r *model.Receipt, key, digest []byte) {
	receipt := encodeJSON(r) // once, since it may be of many megabytes
	if key != nil {
		b.Put(Commits, key, record.Seal(slices.Concat([]byte(`{"digest":`), encodeJSON(digest), []byte(`,"receipt":`), receipt, []byte("}")), 0))
	}
	b.Put(History, NumberKey(r.Revision), record.Seal(receipt, 0))
}

// ReadHistory returns the receipt of a revision, or ErrNotFound.
func ReadHistory(s Store, revision uint64) (model.Receipt, error) {
	var r model.Receipt
	err := s.View(History, NumberKey(revision), func(value []byte) error { return readJSON(History, value, &r) })
	return r, err
}

// OldestHistory returns the first revision that the history still has, or 1 if it is empty.
func OldestHistory(s Store) (uint64, error) {
	oldest, found := uint64(1), errors.New("found")
	err := s.Scan(History, func(key, _ []byte) error {
		oldest = binary.BigEndian.Uint64(key)
		return found
	})
	if errors.Is(err, found) {
		err = nil
	}
	return oldest, err
}

// A CommitRecord remembers a changeset that had an idempotency key.
type CommitRecord struct {
	// Digest is an HMAC of the request under the idempotency key, which is itself stored only as a hash. The stored
	// data therefore gives no quick way to test a guess at a password in the request.
	Digest  []byte         `json:"digest"`
	Receipt *model.Receipt `json:"receipt"`
}

// ReadCommit returns a commit record, or ErrNotFound.
func ReadCommit(s Store, key []byte) (CommitRecord, error) {
	var r CommitRecord
	err := s.View(Commits, key, func(value []byte) error { return readJSON(Commits, value, &r) })
	return r, err
}

// ScanCommits passes the key and stamp of each commit record to visit.
func ScanCommits(s Store, visit func(key string, stamp model.Stamp)) error {
	return s.Scan(Commits, func(key, value []byte) error {
		var r struct{ Receipt model.Stamp }
		if err := readJSON(Commits, value, &r); err != nil {
			return err
		}
		visit(string(key), r.Receipt)
		return nil
	})
}

func (b *Batch) putJSON(table Table, key []byte, from any) {
	b.Put(table, key, record.Seal(encodeJSON(from), 0))
}

func encodeJSON(from any) []byte {
	value, err := json.Marshal(from)
	if err != nil {
		panic(err) // the records hold nothing that cannot be marshalled
	}
	return value
}

func readJSON(table Table, value []byte, into any) error {
	r := record.Unseal(value)
	if r.Failed() {
		return brokenSeal(table)
	}
	if err := json.Unmarshal(r.Rest(), into); err != nil {
		return fmt.Errorf("%w: a record in %s: %w", ErrCorrupt, table, err)
	}
	return nil
}
