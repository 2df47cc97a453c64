package brokertest

import (
	"log/slog"
	"strings"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
)

// A Log keeps what a broker or a command prints. Any goroutine may use it.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// Record is an option of [Start] that has the broker write every level here.
func (l *Log) Record(c *broker.Config) {
	c.Logger = slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
