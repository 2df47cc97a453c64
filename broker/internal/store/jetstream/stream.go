package jetstream

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/time/rate"
)

// The ends of the stream's subjects.
const (
	subjectData    = "data"
	subjectLog     = "log.*"
	subjectPart    = "log.part"
	subjectEntry   = "log.entry"
	subjectClaim   = "log.claim"
	subjectRelease = "log.release"
	subjectAll     = ">"
)

// openTime is how long a cluster gets to elect its leaders.
const openTime = 30 * time.Second

var errNotReady = fmt.Errorf("JetStream has not been ready for %s", openTime)

// A Stream is a connection to the stream of one broker. One goroutine at a time acquires its lease.
type Stream struct {
	options      Options
	conn         *nats.Conn
	stream       jetstream.Stream
	name, prefix string
	cipher       cipher.AEAD
	self         writer // of the latest term

	complaints, moves rate.Sometimes
}

// Open connects, and creates the stream if there is none.
func Open(ctx context.Context, options Options) (_ *Stream, err error) {
	token := escapeName(options.Name)
	s := &Stream{
		options: options, name: "PONTOON_" + token, prefix: "pontoon." + token + ".",
		complaints: rate.Sometimes{Interval: time.Minute}, moves: rate.Sometimes{Interval: moveTime},
	}
	if s.cipher, err = chacha20poly1305.NewX(options.Key); err != nil {
		return nil, fmt.Errorf("the secret key has %d bytes, not %d", len(options.Key), KeyBytes)
	}
	s.self = writer{format: format, key: fmt.Sprintf("%.6x", sha256.Sum256(options.Key)), lease: options.Lease, process: rand.Text()}
	if s.conn, err = options.connect(s.complain); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, openTime, errNotReady)
	defer cancel()
	if err = s.persist(ctx, s.find); err == nil {
		err = checkConfig(s.stream.CachedInfo().Config)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("stream %s: %w", s.name, err)
	}
	return s, nil
}

// escapeName makes a name fit for a subject and for the name of a folder.
func escapeName(name string) string {
	var out strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "_%02X", c)
		}
	}
	const limit = 200 // of 255
	if out.Len() > limit {
		return fmt.Sprintf("%.100s__%x", out.String(), sha256.Sum256([]byte(name)))
	}
	return out.String()
}

func (s *Stream) find(ctx context.Context) error {
	js, err := jetstream.New(s.conn)
	if err != nil {
		return err
	}
	if s.stream, err = js.Stream(ctx, s.name); errors.Is(err, jetstream.ErrStreamNotFound) {
		s.stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: s.name, Description: "The data of the Pontoon broker " + s.options.Name, Subjects: []string{s.prefix + subjectAll},
			Replicas: s.options.Replicas, Discard: jetstream.DiscardNew, AllowAtomicPublish: true, AllowDirect: true,
		})
	}
	if errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("%w; is JetStream enabled on the servers?", err)
	}
	const notEnabled, notEnabledForAccount, overlap, notClustered = 10076, 10039, 10065, 10074
	switch errorCode(err) {
	case notClustered:
		return final{fmt.Errorf("%w %d replicas", ErrSingleServer, s.options.Replicas)}
	case notEnabled, notEnabledForAccount, overlap:
		return final{err}
	}
	return err
}

// checkConfig refuses a stream that could drop a message by itself.
func checkConfig(c jetstream.StreamConfig) error {
	switch {
	case !c.AllowAtomicPublish || !c.AllowDirect || c.DenyDelete || c.DenyPurge || c.NoAck:
		return errors.New("it must acknowledge, and allow atomic batches (nats-server 2.12 or later), direct gets, deletes and purges")
	case c.Storage != jetstream.FileStorage || c.PersistMode != jetstream.DefaultPersistMode:
		return errors.New("it must have file storage, with the default persist mode")
	case c.Retention != jetstream.LimitsPolicy || c.Discard != jetstream.DiscardNew || c.MaxAge > 0 || c.MaxMsgsPerSubject > 0:
		return errors.New("it could drop data: it must have limits retention, discard new, and no limit of age or for a subject")
	}
	return nil
}

// lastEntry returns the writer of the last entry, or nil. Whether there is one is for the leader to say.
func (s *Stream) lastEntry(ctx context.Context) (last *writer, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, openTime, errNotReady)
	defer cancel()
	err = s.persist(ctx, func(ctx context.Context) error {
		info, err := s.stream.Info(ctx, jetstream.WithSubjectFilter(s.prefix+subjectEntry))
		if err != nil || len(info.State.Subjects) == 0 {
			return err
		}
		found, err := s.get(ctx, getRequest{LastFor: s.prefix + subjectEntry})
		if len(found) == 0 {
			return cmp.Or(err, errBehind)
		}
		last = &found[0].writer
		return nil
	})
	return last, err
}

// HoldsData reports whether anything has ever been committed.
func (s *Stream) HoldsData(ctx context.Context) (bool, error) {
	last, err := s.lastEntry(ctx)
	return last != nil, err
}

// CheckKey reports whether this process could read what the stream holds, so that a standby knows before it is needed.
func (s *Stream) CheckKey(ctx context.Context) error {
	last, err := s.lastEntry(ctx)
	if last != nil && last.key != "" && last.key != s.self.key {
		return ErrOtherKey
	}
	return err
}

// Close disconnects. The lease, if there is one, should be released first.
func (s *Stream) Close() { s.conn.Close() }

func (s *Stream) complain(err error) {
	s.complaints.Do(func() { s.options.Logger.Warn("JetStream is failing", "stream", s.name, "error", err) })
}
