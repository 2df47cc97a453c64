package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/durable"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The files in a data folder. Each is written under the name with draftSuffix, and renamed when it is whole.
const (
	databaseFile = "pontoon.db"
	// identityFile tells a folder that has lost its database from a new one.
	identityFile = "broker.id"
	lockFile     = "pontoon.lock"
	tokenFile    = "admin.token"
	draftSuffix  = ".new"
)

// A dataDir is a data folder that this process has to itself.
type dataDir struct {
	path string
	lock *flock.Flock
}

// lockDataDir takes a folder, which it creates if need be.
func lockDataDir(path string) (*dataDir, error) {
	if err := makeDir(path); err != nil {
		return nil, err
	}
	d := &dataDir{path: path}
	d.lock = flock.New(d.file(lockFile), flock.SetPermissions(0o600))
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the folder %s is in use by another process", path)
	}
	if err := os.Remove(d.file(databaseFile + draftSuffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, d.unlock())
	}
	return d, nil
}

func (d *dataDir) unlock() error { return d.lock.Unlock() }

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

func (d *dataDir) has(name string) bool {
	_, err := os.Lstat(d.file(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// makeDir creates a folder, private to its user, and syncs each parent that gains an entry.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if parent != dir {
		if err := makeDir(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(parent)
}

// makePrivate closes the broker's files to other users, and the folder too unless it holds something of theirs.
func (d *dataDir) makePrivate(logger *slog.Logger) error {
	entries, err := os.ReadDir(d.path)
	if err != nil || runtime.GOOS == "windows" {
		return err
	}
	private := map[string]fs.FileMode{d.path: 0o700}
	for _, entry := range entries {
		if name := entry.Name(); slices.Contains([]string{databaseFile, identityFile, lockFile, tokenFile}, strings.TrimSuffix(name, draftSuffix)) {
			private[d.file(name)] = 0o600
		} else if name != "lost+found" {
			delete(private, d.path)
		}
	}
	for path, mode := range private {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			if err := os.Chmod(path, mode); err != nil {
				logger.Warn("cannot make the data private", "error", err)
			}
		}
	}
	return nil
}

// adminToken returns the token in the folder or, if there is none, saves the fresh one there.
func (d *dataDir) adminToken(fresh string, logger *slog.Logger) (string, error) {
	data, err := os.ReadFile(d.file(tokenFile))
	if errors.Is(err, fs.ErrNotExist) {
		logger.Info("generated the operator's token", "file", d.file(tokenFile))
		return fresh, d.write(tokenFile, fresh+"\n")
	} else if err != nil {
		return "", err
	}
	return checkedToken(string(data), d.file(tokenFile))
}

func checkedToken(token, origin string) (string, error) {
	token = model.TrimToken(token)
	if err := model.CheckToken(token); err != nil {
		return "", fmt.Errorf("%s %w", origin, err)
	}
	return token, nil
}

// write gives a file all of its text or none.
func (d *dataDir) write(name, text string) error {
	f, err := os.OpenFile(d.file(name+draftSuffix), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return d.install(name)
}

// install puts the synced draft of a file in its place.
func (d *dataDir) install(name string) error {
	return durable.Rename(d.file(name+draftSuffix), d.file(name))
}
