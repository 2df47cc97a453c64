package broker

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/durable"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/bolt"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Contents counts what a data folder holds.
type Contents = model.Contents

// ErrHoldsData is wrapped by the error of a [Restore] that would replace a broker's data unasked.
var ErrHoldsData = errors.New("already holds a broker's data")

// Restore installs a backup in the data folder of a stopped broker, or in a new one. The folder changes only once all
// of the backup has been verified and loaded.
func Restore(dataDir string, backup io.Reader, replace bool) (_ Contents, err error) {
	d, err := lockDataDir(dataDir)
	if err != nil {
		return Contents{}, err
	}
	defer func() { err = errors.Join(err, d.unlock()) }()
	if d.has(databaseFile) && !replace {
		return Contents{}, fmt.Errorf("%s %w", dataDir, ErrHoldsData)
	}
	return d.build(func(read func(store.Write) error) error { return store.ReadBackup(backup, read) })
}

// A Compaction tells what [Compact] did.
type Compaction struct {
	Contents
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
}

// Compact rewrites the data of a stopped broker without its free space. It needs room for the copy.
func Compact(dataDir string) (c Compaction, err error) {
	if _, err := os.Stat(filepath.Join(dataDir, databaseFile)); errors.Is(err, fs.ErrNotExist) {
		return c, fmt.Errorf("%s is no broker's data folder: it has no %s", dataDir, databaseFile)
	}
	d, err := lockDataDir(dataDir)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, d.unlock()) }()
	c.BytesBefore = d.databaseBytes()
	c.Contents, err = d.build(func(read func(store.Write) error) error {
		old, err := bolt.Open(d.file(databaseFile))
		if err != nil {
			return err
		}
		return errors.Join(old.Snapshot(read), old.Close())
	})
	c.BytesAfter = d.databaseBytes()
	return c, err
}

// openDatabase opens the folder's database, and creates one only in a folder that has never had any.
func (d *dataDir) openDatabase() (store.Store, error) {
	if !d.has(databaseFile) {
		if d.has(identityFile) {
			return nil, fmt.Errorf("%s is missing: restore a backup, or delete %s to start an empty broker", d.file(databaseFile), d.file(identityFile))
		}
		if _, err := d.build(func(func(store.Write) error) error { return nil }); err != nil {
			return nil, err
		}
	}
	// An earlier process may have died between renaming the file and syncing the folder.
	if err := durable.SyncDir(d.path); err != nil {
		return nil, err
	}
	if _, err := os.Stat(d.file(databaseFile)); err != nil {
		return nil, err // a link to nowhere, which Open would fill
	}
	s, err := bolt.Open(d.file(databaseFile))
	if errors.Is(err, store.ErrCorrupt) {
		return nil, fmt.Errorf("%w; keep a copy of the file, and restore a backup", err)
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

// build makes a database of records beside the present one, and puts it in its place if the engine can load it.
func (d *dataDir) build(records store.Records) (contents Contents, err error) {
	if _, err := os.Readlink(d.file(databaseFile)); err == nil {
		return contents, fmt.Errorf("%s is a link, which the new file would replace: name the folder that has the file itself", d.file(databaseFile))
	}
	draft := d.file(databaseFile + draftSuffix)
	defer func() { _ = os.Remove(draft) }() // if it is left
	s, err := bolt.Open(draft)
	if err != nil {
		return contents, err
	}
	var verification store.Verification
	if err = store.Fill(s, verification.Of(records)); err == nil {
		contents, err = engine.Inspect(s)
		contents.Damaged = verification.Damaged
	}
	if err = errors.Join(err, s.Close()); err != nil {
		return contents, err
	}
	if err := d.keepOwner(draft, d.file(lockFile)); err != nil {
		return contents, err
	}
	if err := d.install(databaseFile); err != nil {
		return contents, err
	}
	return contents, d.remember(contents.BrokerID)
}

// remember notes that the folder has held a broker.
func (d *dataDir) remember(brokerID string) error {
	if noted, _ := os.ReadFile(d.file(identityFile)); string(noted) == brokerID+"\n" {
		return nil
	}
	if err := d.write(identityFile, brokerID+"\n"); err != nil {
		return err
	}
	return d.keepOwner(d.file(identityFile))
}

func (d *dataDir) databaseBytes() int64 {
	info, err := os.Stat(d.file(databaseFile))
	if err != nil {
		return 0
	}
	return info.Size()
}
