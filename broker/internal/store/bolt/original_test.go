//go:build !race

// The original bolt converts pointers in ways that the race detector's checks abort on.

package bolt

import (
	"bytes"
	"path/filepath"
	"testing"

	original "github.com/boltdb/bolt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

func TestOriginalBoltReadsACleanlyClosedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := mustOpen(t, path)
	large := bytes.Repeat([]byte("x"), 3*boxedBytes)
	for n := range uint64(20) {
		var batch store.Batch
		batch.PutMeta("id", n)
		batch.Put(store.Segments, store.NumberKey(n+1), large)
		batch.Delete(store.Segments, store.NumberKey(n))
		if err := s.Commit(batch); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}

	db, err := original.Open(path, 0o600, &original.Options{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.View(func(tx *original.Tx) error {
		for err := range tx.Check() {
			t.Error(err)
		}
		if got := tx.Bucket([]byte("meta")).Get([]byte("broker")); !bytes.HasPrefix(got, []byte(`{"format":1,"broker_id":"id","revision":19}`)) {
			t.Errorf("meta is %s", got)
		}
		if got := tx.Bucket([]byte("segments")).Bucket(store.NumberKey(20)).Get(boxedKey); !bytes.Equal(got, large) {
			t.Errorf("the segment has %d bytes", len(got))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
