package daemon

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is a system call that waits for its verdict: the kernel's struct seccomp_notif.
type call struct {
	id        uint64
	thread, _ uint32
	number, _ uint32
	_/* where */ uint64
	args [6]uint64
}

// A verdict is the kernel's struct seccomp_notif_resp.
type verdict struct {
	id, _ uint64
	errno int32
	flags uint32
}

// intercept runs start on a thread whose children's system calls of the given numbers go to decide, which has the kernel
// perform each or returns its result itself. See seccomp_unotify(2). Done is closed when the children have ended.
func intercept(numbers []uint32, decide func(call) (errno syscall.Errno, perform bool), start func() error) (done <-chan struct{}, err error) {
	started, ended := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // for good, so that the thread and its filter end with this goroutine
		listener, err := installFilter(numbers)
		if err == nil {
			go func() {
				defer close(ended)
				answerCalls(listener, decide)
				_ = unix.Close(listener)
			}()
			err = start()
		}
		started <- err
	}()
	return ended, <-started
}

// The main thread cannot end, so it must never be the one with the filter.
func init() { runtime.LockOSThread() }

func installFilter(numbers []uint32) (listener int, err error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for i, number := range numbers {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jt: uint8(len(numbers) - i)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("install a seccomp filter, which needs Linux 5.19: %w", errno)
	}
	return int(fd), nil
}

func answerCalls(listener int, decide func(call) (syscall.Errno, bool)) {
	for {
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(events, -1); events[0].Revents&unix.POLLHUP != 0 {
			return
		} else if events[0].Revents&unix.POLLIN == 0 {
			continue
		}
		var c call
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&c))); errno != 0 {
			continue // the caller has died or been interrupted
		}
		errno, perform := decide(c)
		v := verdict{id: c.id, errno: -int32(errno)}
		if perform {
			v.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		for again := errno != hang; again; {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&v)))
			again = errno == unix.EINTR
		}
	}
}
