package engine

import (
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const (
	// mailboxBytes is the most that waits for one subscriber. A larger message is taken only into an empty mailbox.
	mailboxBytes = 16 << 20
	// messageOverhead stands for the memory of a message beyond its size.
	messageOverhead = 320
)

// A Direct is a message for a subscriber that is not stored for it.
type Direct struct {
	*model.Message
	// ShowRetain tells that the subscriber asked to see the publisher's retain flag, and that it was set.
	ShowRetain bool
}

type mailbox struct {
	wake chan struct{}

	mu       sync.Mutex
	messages []Direct
	bytes    int
}

func (b *mailbox) put(d Direct, size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size += messageOverhead; b.bytes > 0 && b.bytes+size > mailboxBytes {
		return false
	}
	b.bytes += size
	if b.messages = append(b.messages, d); len(b.messages) == 1 {
		Signal(b.wake)
	}
	return true
}

// TakeDirect returns the direct messages that are waiting, and reuses the slice that it returned before.
func (b *mailbox) TakeDirect(spent []Direct) []Direct {
	clear(spent)
	b.mu.Lock()
	defer b.mu.Unlock()
	messages := b.messages
	b.messages, b.bytes = spent[:0], 0
	return messages
}
