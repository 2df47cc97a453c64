// Package durable makes the names of files survive a power loss.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// SyncDir syncs the names in a folder. Windows has no such call, and needs none.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Rename puts a file that has been synced in the place of another in its folder.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}
