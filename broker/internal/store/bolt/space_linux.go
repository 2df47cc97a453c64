package bolt

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func allocate(f *os.File, from, to int64) error {
	switch err := syscall.Fallocate(int(f.Fd()), 0, from, to-from); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EINTR):
		return allocate(f, from, to)
	case errors.Is(err, errors.ErrUnsupported):
		return writeZeros(f, from, to)
	default:
		return &fs.PathError{Op: "fallocate", Path: f.Name(), Err: err}
	}
}
