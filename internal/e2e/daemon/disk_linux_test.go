package daemon

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

const sectorBytes = 512

// A disk stands between the unchanged program and the kernel. It sees each pwrite, fallocate and sync before it happens,
// can fail it, and knows what has been written since the last sync: that is what a power cut may take.
type disk struct {
	t     *testing.T
	stops []func() // one for each process

	mu    sync.Mutex
	files map[uint64]*diskFile // by inode
	fault fault
}

// A fault decides on a call. It returns 0 to let it through, an error for the program, or hang.
type fault func(call) syscall.Errno

// hang leaves a call without an answer.
const hang = ^syscall.Errno(0)

type diskFile struct {
	*os.File
	syncedSize int64
	// These have, by offset, what the platter holds of each sector that differs in the page cache. A sync writes the
	// unsynced ones. If it fails, the kernel forgets that they differ until they are written again.
	unsynced, forgotten map[int64][]byte
}

func newDisk(t *testing.T) *disk {
	d := &disk{t: t, files: map[uint64]*diskFile{}}
	t.Cleanup(func() {
		for _, stop := range d.stops {
			stop()
		}
		d.loseAll()
	})
	return d
}

// launch is a [brokertest.Launcher].
func (d *disk) launch(args []string, stderr io.Writer) (cmd *exec.Cmd, err error) {
	done, err := intercept([]uint32{unix.SYS_PWRITE64, unix.SYS_FALLOCATE, unix.SYS_FDATASYNC, unix.SYS_FSYNC}, d.serve, func() error {
		cmd, err = brokertest.Program(command)(args, stderr)
		return err
	})
	if err == nil {
		d.stops = append(d.stops, func() {
			_ = cmd.Process.Kill() // only a failed test leaves it running
			_, _ = cmd.Process.Wait()
			<-done
		})
	}
	return cmd, err
}

// inject replaces the fault. Nil is a sound disk.
func (d *disk) inject(f fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = f
}

// after lets n calls that match through, and gives each later one an error. The channel is closed at the first of those.
func (d *disk) after(n int, matches func(call) bool, errno syscall.Errno) <-chan struct{} {
	struck := make(chan struct{})
	d.inject(func(c call) syscall.Errno {
		if !matches(c) {
			return 0
		} else if n--; n >= 0 {
			return 0
		} else if n == -1 {
			close(struck)
		}
		return errno
	})
	return struck
}

// limit lets no file grow past a size.
func (d *disk) limit(size int64) {
	d.inject(func(c call) syscall.Errno {
		if isWrite(c) && int64(c.args[2]+c.args[3]) > size { // both calls have an offset and a length there
			return syscall.ENOSPC
		}
		return 0
	})
}

func anyCall(call) bool   { return true }
func isSync(c call) bool  { return c.number == unix.SYS_FDATASYNC || c.number == unix.SYS_FSYNC }
func isWrite(c call) bool { return !isSync(c) }

func (d *disk) serve(c call) (errno syscall.Errno, perform bool) {
	if isSync(c) {
		time.Sleep(200 * time.Microsecond) // as long as a good disk takes
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fault != nil {
		errno = d.fault(c)
	}
	switch f := d.file(c); {
	case f == nil || errno == hang:
	case isSync(c) && errno != 0:
		maps.Copy(f.forgotten, f.unsynced)
		clear(f.unsynced)
	case isSync(c):
		f.syncedSize, _ = f.Seek(0, io.SeekEnd)
		clear(f.unsynced)
	case c.number == unix.SYS_PWRITE64 && errno == 0:
		f.overwrite(int64(c.args[3]), int(c.args[2]))
	}
	return errno, errno == 0 && !isSync(c)
}

// overwrite is called before whole sectors are written.
func (f *diskFile) overwrite(offset int64, size int) {
	old := make([]byte, size)
	_, _ = f.ReadAt(old, offset) // past the end there are zeros
	for sector := range slices.Chunk(old, sectorBytes) {
		if older := f.forgotten[offset]; older != nil {
			f.unsynced[offset] = older
			delete(f.forgotten, offset)
		} else if f.unsynced[offset] == nil {
			f.unsynced[offset] = sector
		}
		offset += sectorBytes
	}
}

// file returns nil for a folder, or if the process has just died.
func (d *disk) file(c call) *diskFile {
	path := fmt.Sprintf("/proc/%d/fd/%d", c.thread, c.args[0])
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	if d.files[stat.Ino] == nil {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return nil
		}
		d.files[stat.Ino] = &diskFile{File: f, syncedSize: stat.Size, unsynced: map[int64][]byte{}, forgotten: map[int64][]byte{}}
	}
	return d.files[stat.Ino]
}

// cutPower takes back a share of the unsynced sectors, chosen at random, and mends the disk. Its
// processes must have ended. It returns how many sectors were lost.
func (d *disk) cutPower(share float64, random *rand.Rand) (lost int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for inode, f := range d.files {
		var err error
		maps.Copy(f.unsynced, f.forgotten)
		for _, offset := range slices.Sorted(maps.Keys(f.unsynced)) {
			if random.Float64() < share {
				_, failure := f.WriteAt(f.unsynced[offset], offset)
				lost, err = lost+1, errors.Join(err, failure)
			}
		}
		if random.Float64() < share {
			err = errors.Join(err, f.Truncate(f.syncedSize))
		}
		if err = errors.Join(err, f.Close()); err != nil {
			d.t.Error(err)
		}
		delete(d.files, inode)
	}
	d.fault = nil
	return lost
}

func (d *disk) loseAll() { d.cutPower(1, rand.New(rand.NewPCG(0, 0))) }
