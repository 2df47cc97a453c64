package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// A progress shows that long work goes on: for how long, and how many bytes have been written to it.
type progress struct {
	bytes atomic.Int64
	// stop clears the line. It may be called more than once.
	stop func()
}

// showProgress keeps a line on standard error up to date, if that is a terminal and the work outlasts a moment.
func showProgress(doing string) *progress {
	p := &progress{stop: func() {}}
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return p
	}
	var shower sync.WaitGroup
	stopped := make(chan struct{})
	shower.Go(func() { p.show(doing, stopped) })
	p.stop = sync.OnceFunc(func() {
		close(stopped)
		shower.Wait()
	})
	return p
}

func (p *progress) show(doing string, stopped <-chan struct{}) {
	// The cursor is left at the start of the line, so that whatever Terraform prints goes over it.
	var width int
	for started, ticks := time.Now(), time.Tick(500*time.Millisecond); ; {
		select {
		case <-ticks:
			line := fmt.Sprintf("%s… %s", doing, time.Since(started).Round(time.Second))
			if bytes := p.bytes.Load(); bytes > 0 {
				line += ", " + size(bytes)
			}
			width = max(width, len(line))
			fmt.Fprintf(os.Stderr, "%-*s\r", width, line)
		case <-stopped:
			if width > 0 {
				fmt.Fprintf(os.Stderr, "%*s\r", width, "")
			}
			return
		}
	}
}

func (p *progress) Write(data []byte) (int, error) {
	p.bytes.Add(int64(len(data)))
	return len(data), nil
}

// until returns a writer that stops the progress before it passes anything on.
func (p *progress) until(out io.Writer) io.Writer { return stopper{p, out} }

type stopper struct {
	progress *progress
	out      io.Writer
}

func (s stopper) Write(data []byte) (int, error) {
	s.progress.stop()
	return s.out.Write(data)
}
