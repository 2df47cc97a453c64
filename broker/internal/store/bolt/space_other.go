//go:build !linux

package bolt

import "os"

func allocate(f *os.File, from, to int64) error { return writeZeros(f, from, to) }
