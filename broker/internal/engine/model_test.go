package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/storetest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A plainQueue is what a queue should be, said as simply as possible.
type plainQueue struct {
	exclusive, ingress, subscribed bool
	capacity, limit                int // in messages; no limit is 0
	messages                       []*plainMessage
	consumers                      []*Flow
}

type plainMessage struct {
	body     string
	failures int
	holder   *Flow
	id       DeliveryID
}

// A world is an engine beside the model of its two queues and their dead message queue.
type world struct {
	*rig
	queues    map[string]*plainQueue
	dead      map[string][]string // the bodies, by origin
	published int
}

const plainBytes = len("t") + len("1000")

var plainNames = []string{"a", "b"}

func (w *world) pick(t *rapid.T) (string, *plainQueue) {
	name := rapid.SampledFrom(plainNames).Draw(t, "queue")
	return name, w.queues[name]
}

func (w *world) pickConsumer(t *rapid.T) (string, *plainQueue, *Flow) {
	name, q := w.pick(t)
	if len(q.consumers) == 0 {
		q.consumers = append(q.consumers, w.consume(name, 0))
	}
	return name, q, q.consumers[rapid.IntRange(0, len(q.consumers)-1).Draw(t, "consumer")]
}

// fail does to messages what a nack should.
func (w *world) fail(name string, match func(*plainMessage) bool) {
	q := w.queues[name]
	q.messages = slices.DeleteFunc(q.messages, func(m *plainMessage) bool {
		if !match(m) {
			return false
		}
		m.holder, m.failures = nil, m.failures+1
		if q.limit == 0 || m.failures <= q.limit {
			return false
		}
		w.dead[name] = append(w.dead[name], m.body)
		return true
	})
}

func (w *world) configure(t *rapid.T, name string, replace bool) {
	q := w.queues[name]
	limit := rapid.IntRange(0, 2).Draw(t, "max_redeliveries")
	if !replace && slices.ContainsFunc(q.messages, func(m *plainMessage) bool { return m.failures > limit }) {
		limit = q.limit // when a lowered limit takes effect is not modelled
	}
	q.exclusive, q.ingress = rapid.Bool().Draw(t, "exclusive"), rapid.IntRange(0, 9).Draw(t, "ingress") < 9
	q.capacity, q.limit = rapid.SampledFrom([]int{100, 3}).Draw(t, "capacity"), limit
	spec := fmt.Appendf(nil, `{"vpn": "v", "name": %q, "dead_message_queue": "dead", "access_type": %q, "ingress_enabled": %t, "max_spool": "%dB", "max_redeliveries": %s}`,
		name, map[bool]string{true: model.Exclusive, false: model.NonExclusive}[q.exclusive], q.ingress, q.capacity*plainBytes,
		[]string{"null", "1", "2"}[limit])
	changes := []model.Change{{Op: model.Update, Kind: model.KindQueue, Spec: spec}}
	if replace {
		changes = []model.Change{{Op: model.Create, Kind: model.KindQueue, Spec: spec}, {Op: model.Delete, Kind: model.KindQueue, ID: "v/" + name}}
		q.messages, q.consumers = nil, nil
	}
	if wanted := rapid.IntRange(0, 5).Draw(t, "subscribed") < 5; wanted != q.subscribed {
		change := model.Change{Op: model.Delete, Kind: model.KindSubscription, ID: "v/queue/" + name + "/t"}
		if q.subscribed = wanted; wanted {
			change.Op, change.Spec = model.Create, fmt.Appendf(nil, `{"vpn": "v", "queue": %q, "topic": "t"}`, name)
		}
		changes = append(changes, change)
	}
	w.apply(changes...)
}

func (w *world) actions() map[string]func(*rapid.T) {
	publish := func(t *rapid.T) {
		w.published++
		body, refused := strconv.Itoa(1000+w.published), false
		for _, q := range w.queues {
			refused = refused || q.subscribed && (!q.ingress || len(q.messages) >= q.capacity)
		}
		if err := w.try("t", body); (err != nil) != refused || err != nil && !errors.Is(err, ErrSpoolFull) && !errors.Is(err, ErrIngressDisabled) {
			t.Fatalf("publishing gave %v, and the model says refused=%v", err, refused)
		}
		for _, q := range w.queues {
			if q.subscribed && !refused {
				q.messages = append(q.messages, &plainMessage{body: body})
			}
		}
	}
	take := func(t *rapid.T) {
		_, q, f := w.pickConsumer(t)
		n := rapid.IntRange(1, 3).Draw(t, "n")
		f.Grant(n)
		got, err := f.Take(n)
		f.SetWindow(0)
		want := slices.DeleteFunc(slices.Clone(q.messages), func(m *plainMessage) bool { return m.holder != nil || q.exclusive && f != q.consumers[0] })
		if want = want[:min(n, len(want))]; err != nil || len(got) != len(want) {
			t.Fatalf("took %d with error %v, want %d", len(got), err, len(want))
		}
		for i, m := range want {
			if d := got[i]; string(d.Payload) != m.body || d.Count != m.failures+1 || cmp.Or(m.id, d.ID) != d.ID {
				t.Fatalf("took %s, delivery %d, want %+v", d.Payload, d.Count, m)
			}
			m.holder, m.id = f, got[i].ID
		}
	}
	settle := func(t *rapid.T) {
		name, q := w.pick(t)
		held := slices.DeleteFunc(slices.Clone(q.messages), func(m *plainMessage) bool { return m.holder == nil })
		if len(held) == 0 {
			return
		}
		m := held[rapid.IntRange(0, len(held)-1).Draw(t, "message")]
		same := func(other *plainMessage) bool { return other == m }
		switch rapid.SampledFrom([]string{"nack", "ack", "reject", "release"}).Draw(t, "how") {
		case "ack":
			m.holder.Ack(m.id)
			q.messages = slices.DeleteFunc(q.messages, same)
		case "nack":
			m.holder.Nack("no", m.id)
			w.fail(name, same)
		case "reject":
			m.holder.Reject("never", m.id)
			q.messages, w.dead[name] = slices.DeleteFunc(q.messages, same), append(w.dead[name], m.body)
		default:
			m.holder.Release(m.id)
			m.holder = nil
		}
	}
	return map[string]func(*rapid.T){
		"publish": publish, "publish again": publish, "take": take, "take again": take, "settle": settle, "settle again": settle,
		"connect": func(t *rapid.T) {
			name, q := w.pick(t)
			q.consumers = append(q.consumers, w.consume(name, 0))
		},
		"disconnect": func(t *rapid.T) {
			name, q, f := w.pickConsumer(t)
			f.Close()
			q.consumers = slices.DeleteFunc(q.consumers, func(other *Flow) bool { return other == f })
			w.fail(name, func(m *plainMessage) bool { return m.holder == f })
		},
		"change": func(t *rapid.T) {
			name, _ := w.pick(t)
			w.configure(t, name, rapid.IntRange(0, 5).Draw(t, "replace") == 5)
		},
		"restart": func(*rapid.T) {
			w.restart()
			for _, q := range w.queues {
				q.consumers = nil
				for _, m := range q.messages {
					m.holder = nil
				}
			}
		},
		"redrive": func(t *rapid.T) {
			name, q := w.pick(t)
			if _, err := w.Redrive(t.Context(), model.NewKey(model.KindQueue, "v", "dead"), name); err != nil {
				t.Fatal(err)
			}
			for q.ingress && len(q.messages) < q.capacity && len(w.dead[name]) > 0 {
				q.messages, w.dead[name] = append(q.messages, &plainMessage{body: w.dead[name][0]}), w.dead[name][1:]
			}
		},
		"": w.compare,
	}
}

func (w *world) browse(t *rapid.T, name string) (messages []model.QueuedMessage) {
	for after := ""; ; {
		page, err := w.Browse(model.NewKey(model.KindQueue, "v", name), after, 4)
		if err != nil {
			t.Fatal(err)
		}
		if messages, after = append(messages, page.Messages...), page.Next; after == "" {
			return messages
		}
	}
}

func (w *world) compare(t *rapid.T) {
	if err := w.solo(t.Context(), func() error { return nil }); err != nil { // moves the dying
		t.Fatal(err)
	}
	dead := map[string][]string{}
	for _, m := range w.browse(t, "dead") {
		dead[m.DeadOrigin] = append(dead[m.DeadOrigin], string(m.Payload))
	}
	for name, q := range w.queues {
		var got, want []string
		var unacked int
		for _, m := range w.browse(t, name) {
			got = append(got, fmt.Sprintf("%s×%d", m.Payload, m.DeliveryCount))
		}
		for _, m := range q.messages {
			if want = append(want, fmt.Sprintf("%s×%d", m.body, m.failures+1)); m.holder != nil {
				unacked++
			}
		}
		s := w.status(name)
		if !slices.Equal(got, want) || !slices.Equal(dead[name], w.dead[name]) ||
			s.Messages != len(want) || s.Bytes != int64(len(want)*plainBytes) || s.Unacked != unacked || s.Consumers != len(q.consumers) {
			t.Fatalf("%s has %v, dead %v and %+v; want %v and dead %v", name, got, dead[name], s, want, w.dead[name])
		}
	}
}

func TestQueuesAgreeWithASimpleModel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			r := &rig{t: t, disk: &disk{Store: storetest.NewMemory()}}
			r.open()
			defer func() { _ = r.Close() }()
			r.apply(model.Change{Op: model.Create, Kind: model.KindVPN, Spec: []byte(`{"name": "v"}`)})
			r.put("dead", "")
			w := &world{rig: r, queues: map[string]*plainQueue{}, dead: map[string][]string{}}
			for _, name := range plainNames {
				r.put(name, "")
				w.queues[name] = &plainQueue{}
				w.configure(rt, name, false)
			}
			for range 3 {
				rt.Repeat(w.actions())
			}
			for _, name := range append(plainNames, "dead") {
				if _, err := r.Purge(rt.Context(), model.NewKey(model.KindQueue, "v", name)); err != nil {
					rt.Fatal(err)
				}
			}
			if n := r.records(store.Segments) + r.records(store.Ledgers); n > 0 {
				rt.Fatalf("%d records outlive their messages", n)
			}
		})
	})
}
