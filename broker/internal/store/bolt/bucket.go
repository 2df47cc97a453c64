package bolt

import (
	"hash/crc32"

	"go.etcd.io/bbolt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// A value of boxedBytes or more gets a bucket of its own, under its key. Bolt rewrites a whole leaf to change one key
// in it, so a large value would otherwise be written again each time that a neighbour came or went.
const boxedBytes = 16 << 10

var boxedKey = []byte("v")

// keyDigest is what a key adds to its bucket's sequence number. Bolt has no checksums, so only that sum shows that
// damage has taken a whole record away.
func keyDigest(key []byte) uint64 { return 1<<32 | uint64(crc32.ChecksumIEEE(key)) }

func write(b *bbolt.Bucket, w store.Write) (err error) {
	sum := b.Sequence()
	if key, value := b.Cursor().Seek(w.Key); string(key) == string(w.Key) && key != nil {
		switch sum -= keyDigest(w.Key); {
		case value == nil:
			err = b.DeleteBucket(w.Key)
		case w.Value == nil || len(w.Value) >= boxedBytes:
			err = b.Delete(w.Key)
		}
	}
	if err == nil && w.Value != nil {
		sum, err = sum+keyDigest(w.Key), put(b, w)
	}
	if err != nil {
		return err
	}
	return b.SetSequence(sum)
}

func put(b *bbolt.Bucket, w store.Write) error {
	if len(w.Value) < boxedBytes {
		return b.Put(w.Key, w.Value)
	}
	box, err := b.CreateBucket(w.Key)
	if err != nil {
		return err
	}
	return box.Put(boxedKey, w.Value)
}

func unbox(b *bbolt.Bucket, key, value []byte) []byte {
	if value == nil {
		if box := b.Bucket(key); box != nil {
			return box.Get(boxedKey)
		}
	}
	return value
}

func scan(tx *bbolt.Tx, table store.Table, read func(key, value []byte) error) error {
	b := tx.Bucket([]byte(table))
	return b.ForEach(func(key, value []byte) error { return read(key, unbox(b, key, value)) })
}
