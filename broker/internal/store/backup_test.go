package store_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/storetest"
)

func TestABackupIsReadWholeOrRefused(t *testing.T) {
	var records store.Batch
	for _, table := range store.Tables {
		records.Put(table, []byte("key\x00"), []byte("of "+table))
	}
	s := storetest.NewMemory()
	var backup bytes.Buffer
	if s.Commit(records) != nil || store.WriteBackup(&backup, s) != nil {
		t.Fatal("no backup was written")
	}
	read := func(data []byte) (got store.Batch, err error) {
		err = store.ReadBackup(bytes.NewReader(data), func(w store.Write) error {
			got.Put(w.Table, bytes.Clone(w.Key), bytes.Clone(w.Value))
			return nil
		})
		return got, err
	}
	whole := backup.Bytes()
	if got, err := read(whole); err != nil || !reflect.DeepEqual(got, records) {
		t.Fatalf("got %q, %v", got, err)
	}
	damaged := [][]byte{append(slices.Clone(whole), '\n'), bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n"))}
	for i := range whole {
		damaged = append(damaged, whole[:i])
		for bit := range 8 {
			damaged = append(damaged, slices.Concat(whole[:i], []byte{whole[i] ^ 1<<bit}, whole[i+1:]))
		}
	}
	for _, data := range damaged {
		if _, err := read(data); err == nil {
			t.Errorf("this was accepted: %q", data)
		}
	}
}
