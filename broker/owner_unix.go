//go:build unix

package broker

import (
	"os"
	"syscall"
)

// keepOwner gives files that root has made to the owner of the data, so that the broker can still open them.
func (d *dataDir) keepOwner(paths ...string) error {
	info, err := os.Stat(d.file(databaseFile))
	if err != nil {
		info, err = os.Stat(d.path)
	}
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	for _, path := range paths {
		if err := os.Lchown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return nil
}
