package jetstream_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/jetstream"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/storetest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/natstest"
)

const streamName = "PONTOON_b"

// A process is a connection to the stream through a relay, which a test can break.
type process struct {
	*jetstream.Stream
	t    *testing.T
	link *brokertest.Relay
}

func connect(t *testing.T, c *natstest.Cluster, options ...func(*jetstream.Options)) *process {
	t.Helper()
	p, err := tryConnect(t, c, options...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func tryConnect(t *testing.T, c *natstest.Cluster, options ...func(*jetstream.Options)) (p *process, err error) {
	p = &process{t: t, link: brokertest.NewRelay(t, c.Servers[0].URL)}
	o := jetstream.Options{Name: "b", Key: natstest.Key, Replicas: len(c.Servers), Lease: time.Minute, Logger: slog.New(slog.DiscardHandler)}
	o.Servers, _ = jetstream.ParseServers(p.link.URL)
	for _, option := range options {
		option(&o)
	}
	if p.Stream, err = jetstream.Open(t.Context(), o); err == nil {
		t.Cleanup(p.Close)
	}
	return p, err
}

func lease(d time.Duration) func(*jetstream.Options) {
	return func(o *jetstream.Options) { o.Lease = d }
}

func (p *process) acquire() *jetstream.Lease {
	p.t.Helper()
	l, err := p.Acquire(p.t.Context(), func(bool) error { return nil })
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() {
		p.Close() // or the release would wait for a relay that has gone
		l.Release()
	})
	return l
}

func (p *process) open() *jetstream.Store {
	p.t.Helper()
	s, err := p.acquire().Load()
	if err != nil {
		p.t.Fatal(err)
	}
	return s
}

// put makes a batch of keys and values, in turn. An empty value deletes.
func put(table store.Table, pairs ...string) (batch store.Batch) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			batch.Delete(table, []byte(pairs[i]))
		} else {
			batch.Put(table, []byte(pairs[i]), []byte(pairs[i+1]))
		}
	}
	return batch
}

func commit(t *testing.T, s store.Store, batch store.Batch) {
	t.Helper()
	if err := s.Commit(batch); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, s store.Store, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	err := s.Snapshot(func(w store.Write) error {
		got[string(w.Key)] = string(w.Value)
		return nil
	})
	if err != nil || !maps.Equal(got, want) {
		t.Fatalf("the store has %.20q, want %.20q; error %v", got, want, err)
	}
}

func state(t *testing.T, stream natsjs.Stream) natsjs.StreamState {
	t.Helper()
	info, err := stream.Info(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return info.State
}

func awaitSize(t *testing.T, stream natsjs.Stream, most uint64) {
	t.Helper()
	brokertest.Eventually(t, fmt.Sprint("the stream has at most ", most, " bytes"), func() bool { return state(t, stream).Bytes <= most })
}

func TestConformance(t *testing.T) {
	for name, c := range map[string]*natstest.Cluster{"replicated": natstest.Start(t, 3), "in small chunks": natstest.Start(t, 1, "max_payload: 2048")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := connect(t, c)
			storetest.Run(t, func() store.Store { return p.open() })
		})
	}
}

func TestAnotherProcessWaitsForTheLeaseAndTheFormerHolderWritesNothing(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	former, next := connect(t, c, lease(2*time.Second)), connect(t, c)
	old := former.open()
	commit(t, old, put(store.Objects, "a", "1"))

	renewals, enough := 0, errors.New("longer than the lease")
	_, err := next.Acquire(t.Context(), func(alive bool) error {
		if alive {
			renewals++
		}
		if renewals > 25 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Fatalf("an idle holder lost its lease; error %v", err)
	}

	former.link.Block()
	s := next.open()
	if err := old.Commit(nil); !errors.Is(err, jetstream.ErrLeaseLost) {
		t.Errorf("the former holder has not stopped before its successor began; error %v", err)
	}
	former.link.Unblock()
	if err := old.Commit(put(store.Objects, "a", "2")); !errors.Is(err, jetstream.ErrLeaseLost) {
		t.Errorf("the former holder's commit: %v", err)
	}
	expect(t, s, map[string]string{"a": "1"})
}

// A holder whose clock has stood still believes in its lease, so only the fence stops it.
func TestTheFenceStopsAHolderThatBelievesInItsLease(t *testing.T) {
	t.Parallel()
	for name, batch := range map[string]store.Batch{"one message": put(store.Objects, "a", "2"), "a batch": put(store.Segments, "b", "2", "c", "3")} {
		t.Run(name, func(t *testing.T) {
			c := natstest.Start(t, 1)
			p := connect(t, c, lease(time.Hour))
			old := p.open()
			commit(t, old, put(store.Objects, "a", "1"))
			s := p.open() // a process does not wait for its own lease
			before := state(t, c.Stream(streamName)).LastSeq
			if err := old.Commit(batch); !errors.Is(err, jetstream.ErrLeaseLost) || state(t, c.Stream(streamName)).LastSeq != before {
				t.Errorf("the former holder has written; error %v", err)
			}
			commit(t, s, put(store.Objects, "d", "4"))
			expect(t, p.open(), map[string]string{"a": "1", "d": "4"})
		})
	}
}

// A server without its peers still answers pings and reads, and the lease is too short for any one write to wait long.
func TestAProcessLeavesAServerThatIsCutOffFromItsPeers(t *testing.T) {
	t.Parallel()
	for name, sever := range map[string]func(*brokertest.Relay){"cut": (*brokertest.Relay).Cut, "stalled": (*brokertest.Relay).Stall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := natstest.Start(t, 3)
			connect(t, c).Close()
			c.AwaitReplicas(streamName)
			leader := c.Leader(streamName)
			var links []*brokertest.Relay
			var urls []string
			for _, s := range c.Servers {
				link := brokertest.NewRelay(t, s.URL)
				if links, urls = append(links, link), append(urls, link.URL); s != leader {
					link.Refuse()
				}
			}
			p := connect(t, c, lease(time.Second), func(o *jetstream.Options) { o.Servers, _ = jetstream.ParseServers(strings.Join(urls, ",")) })
			s := p.open()
			for _, link := range links {
				link.Unblock()
			}
			for _, route := range leader.Routes {
				route.Refuse()
				sever(route)
			}
			brokertest.Eventually(t, "the lease has lapsed", func() bool { return s.Commit(nil) != nil })
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			l, err := p.Acquire(ctx, func(bool) error { return nil })
			if err != nil {
				t.Fatal(err)
			}
			l.Release()
		})
	}
}

func TestACommitWithoutAnAnswerIsStoredOnce(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*brokertest.Relay){"the request": (*brokertest.Relay).StallUp, "the answer": (*brokertest.Relay).StallDown} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := natstest.Start(t, 1)
			p := connect(t, c, lease(time.Hour))
			s, stream := p.open(), c.Stream(streamName)
			before := state(t, stream).LastSeq
			lose(p.link)
			commit(t, s, put(store.Segments, "a", "1", "b", "2"))
			if added := state(t, stream).LastSeq - before; added != 3 {
				t.Errorf("two blobs and an entry are %d messages", added)
			}
			commit(t, s, put(store.Segments, "a", ""))
			expect(t, p.open(), map[string]string{"b": "2"})
		})
	}
}

func TestACommitPastJetStreamsLimitsIsWholeOrAbsentAndLeaksNothing(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 12<<20)
	var many store.Batch
	all := map[string]string{"kept": "1"}
	for i := range 3000 {
		many, all[fmt.Sprint(i)] = append(many, put(store.Segments, fmt.Sprint(i), large[:1000])...), large[:1000]
	}
	for name, test := range map[string]struct {
		batch store.Batch
		want  map[string]string
	}{
		"a blob":     {put(store.Segments, "a", large), map[string]string{"kept": "1", "a": large}},
		"an entry":   {put(store.Objects, "a", large), map[string]string{"kept": "1", "a": large}},
		"many blobs": {many, all},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := natstest.Start(t, 1)
			p := connect(t, c, lease(3*time.Second))
			s, stream := p.open(), c.Stream(streamName)
			commit(t, s, put(store.Segments, "kept", "1"))
			limit := func(bytes int) {
				config := stream.CachedInfo().Config
				config.MaxBytes = int64(bytes)
				c.Update(config)
			}
			limit(len(test.want["a"])/2 + 2<<20) // room for some of its batches
			if err := s.Commit(test.batch); !errors.Is(err, jetstream.ErrLeaseLost) || !strings.Contains(err.Error(), "maximum bytes") {
				t.Fatalf("a commit that does not fit: %v", err)
			}
			if state(t, stream).Bytes < 1<<20 {
				t.Fatal("no part of the commit was stored")
			}
			limit(-1)
			s = p.open()
			expect(t, s, map[string]string{"kept": "1"})
			awaitSize(t, stream, 100<<10)
			commit(t, s, test.batch)
			expect(t, p.open(), test.want)
		})
	}
}

func TestSpaceIsFreedAroundWhatStaysAndAcrossTakeovers(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	p := connect(t, c, lease(10*time.Second))
	s, want := p.open(), map[string]string{"first": "stays"}
	commit(t, s, put(store.Objects, "first", "stays"))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		segment, ledger := strings.Repeat("s", 1+random.IntN(100<<10)), strings.Repeat("l", 1+random.IntN(40<<10))
		commit(t, s, append(put(store.Segments, fmt.Sprint(i), segment), put(store.Ledgers, "ledger", ledger)...))
		if want["ledger"] = ledger; i%200 == 50 {
			want[fmt.Sprint(i)] = segment
		} else {
			commit(t, s, put(store.Segments, fmt.Sprint(i), ""))
		}
		if i%170 == 0 {
			s = p.open()
		}
	}
	awaitSize(t, c.Stream(streamName), 2<<20) // of 42 MB
	expect(t, p.open(), want)
}

func TestASnapshotKeepsItsBlobs(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	s, stream := connect(t, c, lease(4*time.Second)).open(), c.Stream(streamName)
	large := strings.Repeat("x", 3<<20)
	commit(t, s, append(put(store.Objects, "a", "1"), put(store.Segments, "b", large)...))
	err := s.Snapshot(func(w store.Write) error {
		if w.Table == store.Objects {
			commit(t, s, put(store.Segments, "b", ""))
			renewed := state(t, stream).LastSeq + 8 // by when there have been three rounds of collection
			brokertest.Eventually(t, "time has passed", func() bool { return state(t, stream).LastSeq >= renewed })
		} else if string(w.Value) != large {
			t.Error("the blob has changed")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	awaitSize(t, stream, 100<<10)
}

func TestDamageToTheStreamIsNeverSilent(t *testing.T) {
	t.Parallel()
	// The messages are: 1 a claim, 2 an entry, 3 a blob, 4 its entry, 5 an entry.
	for want, damage := range map[string]func(context.Context, natsjs.Stream) error{
		"entry 1 of the stream's log is missing": func(ctx context.Context, s natsjs.Stream) error { return s.DeleteMsg(ctx, 2) },
		"entry 2 of the stream's log is missing": func(ctx context.Context, s natsjs.Stream) error { return s.DeleteMsg(ctx, 4) },
		"message 3 is missing":                   func(ctx context.Context, s natsjs.Stream) error { return s.DeleteMsg(ctx, 3) },
		"has been emptied":                       func(ctx context.Context, s natsjs.Stream) error { return s.Purge(ctx) },
	} {
		c := natstest.Start(t, 1)
		p := connect(t, c, lease(time.Hour))
		s := p.open()
		for _, batch := range []store.Batch{put(store.Objects, "a", "1"), put(store.Segments, "b", "2"), put(store.Objects, "c", "3")} {
			commit(t, s, batch)
		}
		if err := errors.Join(s.Close(), damage(t.Context(), c.Stream(streamName))); err != nil {
			t.Fatal(err)
		}
		s, err := p.acquire().Load()
		if err == nil {
			err = s.View(store.Segments, []byte("b"), func([]byte) error { return nil })
		}
		if !errors.Is(err, store.ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestAHolderStopsWhenItsStreamIsPurged(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	s := connect(t, c).open()
	commit(t, s, put(store.Objects, "a", "1"))
	if err := c.Stream(streamName).Purge(t.Context()); err != nil {
		t.Fatal(err)
	}
	brokertest.Eventually(t, "it refuses to commit", func() bool { return errors.Is(s.Commit(put(store.Objects, "b", "2")), store.ErrCorrupt) })
}

func TestAStrayMessageHarmsNothingWhetherOrNotItIsDeleted(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	p := connect(t, c, lease(time.Second))
	conn, _ := nats.Connect(c.URLs())
	defer conn.Close()
	want := map[string]string{}
	for i, subject := range []string{"x", "log.entry", "log.part", "data"} {
		s := p.open()
		expect(t, s, want)
		commit(t, s, put(store.Segments, subject, "1"))
		want[subject], _ = "1", s.Close()
		stream := c.Stream(streamName)
		_, err := conn.Request("pontoon.b."+subject, []byte("stray"), time.Minute)
		if i%2 == 0 {
			err = errors.Join(err, stream.DeleteMsg(t.Context(), state(t, stream).LastSeq))
		}
		if err = errors.Join(err, p.CheckKey(t.Context())); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, p.open(), want)
}

func TestAStandbyTakesOverAStreamThatHasBeenCreatedAnew(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	holder := connect(t, c, lease(2*time.Second))
	old := holder.open()
	for range 20 {
		commit(t, old, put(store.Objects, "old", "1"))
	}
	restore := sync.OnceFunc(func() {
		holder.Close()
		c.Delete(streamName)
		s := connect(t, c).open()
		commit(t, s, put(store.Objects, "new", "2"))
		_ = s.Close()
	})
	l, err := connect(t, c, lease(2*time.Second)).Acquire(t.Context(), func(bool) error { restore(); return nil })
	if err != nil {
		t.Fatal(err)
	}
	s, err := l.Load()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	expect(t, s, map[string]string{"new": "2"})
}

func TestAStreamOfAnotherKeyOrFormatOrWithLimitsIsRefused(t *testing.T) {
	t.Parallel()
	c := natstest.Start(t, 1)
	s := connect(t, c).open()
	commit(t, s, put(store.Objects, "a", "1"))
	_ = s.Close()

	other := connect(t, c, func(o *jetstream.Options) { o.Key = bytes.Repeat([]byte("o"), 32) })
	l := other.acquire()
	if _, err := l.Load(); !errors.Is(err, jetstream.ErrOtherKey) || !errors.Is(other.CheckKey(t.Context()), jetstream.ErrOtherKey) {
		t.Errorf("with another key: %v", err)
	}
	if err := connect(t, c).CheckKey(t.Context()); err != nil {
		t.Errorf("a claim with another key locks the right one out: %v", err)
	}
	if err := l.Replace(func(read func(store.Write) error) error { return read(put(store.Segments, "b", "2")[0]) }); err != nil {
		t.Fatal(err)
	}
	s = other.open()
	expect(t, s, map[string]string{"b": "2"})
	_ = s.Close()

	conn, _ := nats.Connect(c.URLs())
	defer conn.Close()
	if _, err := conn.RequestMsg(&nats.Msg{Subject: "pontoon.b.log.claim", Header: nats.Header{"Pontoon-Writer": {"2 anything"}}}, time.Minute); err != nil {
		t.Fatal(err)
	}
	if _, err := other.Acquire(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "run a newer Pontoon") {
		t.Errorf("with a newer format: %v", err)
	}

	config := c.Stream(streamName).CachedInfo().Config
	config.MaxAge = time.Hour
	c.Update(config)
	if _, err := tryConnect(t, c); !strings.Contains(fmt.Sprint(err), "could drop data") {
		t.Errorf("with a limit of age: %v", err)
	}
}

func TestServersShareTheSchemeAndLoginOfTheOneBefore(t *testing.T) {
	for text, want := range map[string]string{
		"nats://a,b,c": "[nats://a nats://b nats://c]", "tls://u:p@a:1 , b:2,nats://c,[::1]:3": "[tls://u:p@a:1 tls://u:p@b:2 nats://c nats://[::1]:3]",
		"": "[]", "a,b": "[]", "nats://a,": "[]", "http://a": "[]", "nats://u:secret@a/path": "[]", "nats://a:port": "[]",
	} {
		servers, err := jetstream.ParseServers(text)
		if fmt.Sprint(servers) != want || (err != nil) != (want == "[]") || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%q is %v with error %v, want %s", text, servers, err, want)
		}
	}
}
