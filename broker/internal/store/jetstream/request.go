package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// tryTime is how long one request waits for its answer.
	tryTime    = 2 * time.Second
	retryDelay = 50 * time.Millisecond
	// moveTime is how long requests fail before another server is tried. This one may be cut off from the rest.
	moveTime = 3 * time.Second
)

// A final error is one that another try would not mend.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// persist tries until it succeeds, fails for good, or the context ends.
func (s *Stream) persist(ctx context.Context, try func(context.Context) error) error {
	var failure string
	for began := time.Now(); ctx.Err() == nil; {
		tryCtx, cancel := context.WithTimeout(ctx, tryTime)
		err := try(tryCtx)
		if cancel(); err == nil {
			return nil
		} else if ctx.Err() != nil {
			break
		} else if errors.As(err, new(final)) {
			return err
		}
		if failure = fmt.Sprintf(" (%v)", err); time.Since(began) >= moveTime {
			if s.complain(err); errorCode(err) == 0 || errorCode(err) == codeUnavailable {
				s.move()
			}
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
		}
	}
	return fmt.Errorf("%w%s", context.Cause(ctx), failure)
}

// move connects to the next server, unless it has just done so.
func (s *Stream) move() { s.moves.Do(func() { _ = s.conn.ForceReconnect() }) }

const codeUnavailable = 10008

// errorCode returns JetStream's code of an error, or 0.
func errorCode(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// An answer is JetStream's to a publish or a deletion.
type answer struct {
	Error    *jetstream.APIError `json:"error"`
	Sequence uint64              `json:"seq"`
}

func (s *Stream) request(ctx context.Context, m *nats.Msg) (a answer, err error) {
	reply, err := s.conn.RequestMsgWithContext(ctx, m)
	if err == nil {
		err = json.Unmarshal(reply.Data, &a)
	}
	if err == nil && a.Error != nil {
		err = a.Error
	}
	return a, err
}

// A message is one that has been read from the stream.
type message struct {
	sequence uint64
	subject  string // without the stream's prefix
	writer   writer
	data     []byte
}

// A getRequest asks for the last message of a subject, or for those of a subject from a sequence number on.
type getRequest struct {
	LastFor  string `json:"last_by_subj,omitzero"`
	NextFor  string `json:"next_by_subj,omitzero"`
	Sequence uint64 `json:"seq,omitzero"`
	Batch    int    `json:"batch,omitzero"`
	MaxBytes int    `json:"max_bytes,omitzero"`
}

// get asks any replica, which may be behind: what it returns is right and has no gaps, but may not be all.
func (s *Stream) get(ctx context.Context, r getRequest) (found []message, err error) {
	replies, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = replies.Unsubscribe() }()
	body, _ := json.Marshal(r)
	if err := s.conn.PublishRequest("$JS.API.DIRECT.GET."+s.name, replies.Subject, body); err != nil {
		return nil, err
	}
	for previous := uint64(0); r.Batch > 0 || len(found) == 0; {
		reply, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		number := func(header string) uint64 {
			n, _ := strconv.ParseUint(reply.Header.Get(header), 10, 64)
			return n
		}
		switch status := reply.Header.Get("Status"); {
		case status == "204" || status == "404":
			return found, nil
		case status != "":
			return nil, fmt.Errorf("a read was answered with %s %s", status, reply.Header.Get("Description"))
		case number(jetstream.LastSequenceHeader) != previous:
			return nil, errors.New("a part of the answer to a read was lost")
		}
		m := message{sequence: number(jetstream.SequenceHeader), subject: strings.TrimPrefix(reply.Header.Get(jetstream.SubjectHeader), s.prefix), data: reply.Data}
		if m.writer, err = parseWriter(reply.Header.Get(writerHeader)); err != nil {
			return nil, final{fmt.Errorf("message %d of stream %s: %w", m.sequence, s.name, err)}
		}
		found, previous = append(found, m), m.sequence
	}
	return found, nil
}

var errBehind = errors.New("no replica that answers has the message yet")

// readFrom returns at least one message of a subject, from a sequence number on.
func (s *Stream) readFrom(ctx context.Context, subject string, sequence uint64, count, bytes int) (found []message, err error) {
	if found, err = s.get(ctx, getRequest{NextFor: s.prefix + subject, Sequence: sequence, Batch: count, MaxBytes: bytes}); err == nil && len(found) == 0 {
		err = errBehind
	}
	return found, err
}

// read tries [Stream.readFrom] for as long as the lease lasts.
func (l *Lease) read(subject string, sequence uint64, count, bytes int) (found []message, err error) {
	err = l.stream.persist(l.ctx, func(ctx context.Context) (err error) {
		found, err = l.stream.readFrom(ctx, subject, sequence, count, bytes)
		return err
	})
	return found, err
}
