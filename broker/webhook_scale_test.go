package broker_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// consumers returns a consumer list with one for each webhook, named by its index.
func consumers(hooks []*brokertest.Webhook, attributes func(i int) string) string {
	var all []string
	for i, hook := range hooks {
		all = append(all, fmt.Sprintf(`{"name": "%d", "url": %q, %s}`, i, hook.URL, attributes(i)))
	}
	return `"consumer": [` + strings.Join(all, ", ") + `]`
}

func each(attributes string) func(int) string { return func(int) string { return attributes } }

func webhooks(t testing.TB, n int) []*brokertest.Webhook {
	hooks := make([]*brokertest.Webhook, n)
	for i := range hooks {
		hooks[i] = brokertest.NewWebhook(t)
	}
	return hooks
}

func pointStatus(b *brokertest.Broker, id string) *model.DeliveryPointStatus {
	return b.Object(model.KindDeliveryPoint, id).Status.(*model.DeliveryPointStatus)
}

func sources(requests []brokertest.Request) []string {
	var all []string
	for _, r := range requests {
		all = append(all, r.From)
	}
	return all
}

func distinct(texts []string) int { return len(slices.Compact(slices.Sorted(slices.Values(texts)))) }

func TestConsumersAndTheirConnectionsTakeTurns(t *testing.T) {
	hooks := webhooks(t, 5)
	b := start(t, queue("v/q"), deliver("v/q", consumers(hooks, each(`"connections": 2`))))
	for round := range 4 {
		b.Publish("v", "/QUEUE/q", brokertest.Numbered(5)...)
		b.AwaitMessages("v/q", 0)
		for i, hook := range hooks {
			if got := hook.Requests(); len(got) != round+1 || got[round].Body != fmt.Sprint(i) {
				t.Fatalf("in round %d consumer %d has had %+v", round, i, got)
			}
		}
	}
	if from := sources(hooks[0].Requests()); from[0] == from[1] || !slices.Equal(from[:2], from[2:]) {
		t.Errorf("the requests came from %v, not from two connections in turn", from)
	}
	if s := pointStatus(b, "v/q"); s.Bindings[0].Delivered != 20 || s.Consumers[4].Delivered != 4 || s.Consumers[4].LatencyMillis <= 0 {
		t.Errorf("the status is %+v", s)
	}
}

func TestNoBindingStarvesAnother(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	b := start(t, queue("v/deep"), queue("v/shallow"))
	b.Publish("v", "/QUEUE/deep", brokertest.Numbered(20)...)
	b.Publish("v", "/QUEUE/shallow", "a", "b")
	b.Apply(spec(model.KindDeliveryPoint, "v/p", consumer(hook),
		`"queue_binding": [{"queue": "deep", "request_target": "/d"}, {"queue": "shallow", "request_target": "/s", "headers": {"X-Queue": "s"}}]`))
	var got []string
	for _, r := range hook.Await(22)[:5] {
		got = append(got, r.Target+r.Header.Get("X-Queue"))
	}
	if strings.Join(got, " ") != "/d /ss /d /ss /d" {
		t.Errorf("the first requests were %s", got)
	}
}

func TestAFailingMessageStarvesNoOtherBinding(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	hook.Answer(func(_ http.ResponseWriter, r brokertest.Request) int {
		return map[bool]int{true: 500, false: 200}[r.Target == "/bad"]
	})
	b := start(t, queue("v/bad"), queue("v/good"), subscribe("v/bad", "both"), subscribe("v/good", "both"), spec(model.KindDeliveryPoint, "v/p",
		`"queue_binding": [{"queue": "bad", "request_target": "/bad"}, {"queue": "good"}]`, consumers([]*brokertest.Webhook{hook}, each(`"retry_delay": "1h"`))))
	b.Publish("v", "/both", "0")
	brokertest.Eventually(t, "it has failed twice", func() bool { return pointStatus(b, "v/p").Bindings[0].Failed == 2 })
	b.Publish("v", "/QUEUE/good", "1", "2")
	hook.Expect("0", "1", "2")
	var ids []string
	for _, r := range hook.Requests() {
		ids = append(ids, r.Header.Get("Pontoon-Delivery-Id"))
	}
	if distinct(ids) != 4 {
		t.Errorf("one message in two queues and two more have the IDs %v", ids)
	}
	b.Apply(changed(queue("v/good", `"egress_enabled": false`)))
	awaitPoint(t, b, "v/p", model.Degraded, "egress is disabled")
}

func TestAHungConsumerHoldsUpOnlyItsOwnSuccessor(t *testing.T) {
	hooks := webhooks(t, 2)
	entered, release := make(chan struct{}, 2), make(chan struct{})
	hooks[1].Answer(func(http.ResponseWriter, brokertest.Request) int {
		entered <- struct{}{}
		<-release
		return 500
	})
	quick := each(`"connections": 1, "retry_delay": "1ms"`)
	b := start(t, queue("v/q"), deliver("v/q", consumers(hooks, quick)), queue("v/ordered"), deliver("v/ordered", consumers(hooks[1:], quick)))
	b.Publish("v", "/QUEUE/ordered", "first", "second")
	b.Publish("v", "/QUEUE/q", "1")
	b.AwaitMessages("v/q", 0)
	b.Publish("v", "/QUEUE/q", "hung")
	await(t, entered)
	await(t, entered)
	successor := brokertest.NewWebhook(t)
	b.Apply(changed(deliver("v/q", consumers(hooks[:1], quick))), changed(deliver("v/ordered", consumer(successor))))
	b.Publish("v", "/QUEUE/q", "2")
	hooks[0].Expect("1", "2")
	close(release)
	hooks[0].Expect("1", "2", "hung")
	successor.Expect("first", "second")
}

func TestAConnectionRestsWhileTheOthersTakeTheTraffic(t *testing.T) {
	hooks := webhooks(t, 4)
	hooks[0].AnswerWith(500)
	hooks[1].Answer(func(w http.ResponseWriter, _ brokertest.Request) int {
		w.Header().Set("Retry-After", "3600")
		return 429
	})
	var broken atomic.Int32
	hooks[2].Answer(func(http.ResponseWriter, brokertest.Request) int {
		broken.Add(1)
		panic(http.ErrAbortHandler)
	})
	b := start(t, queue("v/q"), deliver("v/q", consumers(hooks, func(i int) string {
		return `"connections": 2, "retry_delay": ` + []string{`"1h"`, `"1ms"`, `"1h"`, `"1h"`}[i]
	})))
	for _, body := range brokertest.Numbered(10) {
		b.Publish("v", "/QUEUE/q", body)
		b.AwaitMessages("v/q", 0)
	}
	hooks[3].Expect(brokertest.Numbered(10)...)
	// Each failed connection rests, and after Retry-After so does the consumer's other one.
	if failing, busy := len(hooks[0].Requests()), len(hooks[1].Requests()); failing != 2 || busy != 1 || broken.Load() != 2 {
		t.Errorf("the failing consumers had %d, %d and %d requests", failing, busy, broken.Load())
	}
	s := pointStatus(b, "v/q")
	if c := s.Consumers[1]; s.State != model.Degraded || c.State != model.Down || c.LastError != "HTTP 429 Too Many Requests" || c.LastErrorTime.IsZero() ||
		s.Consumers[3].State != model.Up || s.Bindings[0].Failed != 5 {
		t.Errorf("the status is %+v", s)
	}
}

func TestARejectedMessageIsRetriedIfItHasNowhereToGo(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	hook.AnswerWith(422)
	b := start(t, queue("v/q"), deliver("v/q", consumer(hook, `"rejected_status_codes": [422]`)))
	b.Publish("v", "/QUEUE/q", "1", "2")
	hook.Await(3)
	hook.AnswerWith(200)
	hook.Expect("1", "2")
	awaitPoint(t, b, "v/q", model.Up, "")
}

func TestChangingAConsumerUnderLoad(t *testing.T) {
	hooks := webhooks(t, 3)
	entered, release := make(chan struct{}), make(chan struct{})
	hooks[0].Answer(func(http.ResponseWriter, brokertest.Request) int {
		close(entered)
		<-release
		return 200
	})
	point := func(first *brokertest.Webhook, connections int, password string) model.Change {
		return deliver("v/q", consumers([]*brokertest.Webhook{first, hooks[1]}, func(i int) string {
			return []string{fmt.Sprintf(`"connections": %d, "username": "u", "password": %q`, connections, password), `"connections": 1`}[i]
		}))
	}
	b := start(t, queue("v/q"), point(hooks[0], 1, "p"))
	b.Publish("v", "/QUEUE/q", "in flight")
	await(t, entered)

	var published atomic.Int32
	var done atomic.Bool
	var load sync.WaitGroup
	load.Go(func() {
		for !done.Load() && published.Load() < 100000 {
			b.Post("v", "/QUEUE/q", fmt.Sprint(published.Add(1)))
		}
	})
	for i := range 10 {
		b.Apply(changed(point(hooks[2], 1+i%3, fmt.Sprint("p", i)))) // which does not wait for the receiver
		target := published.Load() + 10
		brokertest.Eventually(t, "more is published", func() bool { return published.Load() >= target })
	}
	done.Store(true)
	load.Wait()
	close(release)
	b.AwaitMessages("v/q", 0)
	hooks[0].Expect("in flight")
	if rest := slices.Concat(hooks[1].Accepted(), hooks[2].Accepted()); len(rest) != int(published.Load()) || distinct(rest) != len(rest) {
		t.Errorf("%d were published, and %d delivered, of which %d distinct", published.Load(), len(rest), distinct(rest))
	}
	if n := distinct(sources(hooks[1].Requests())); n != 1 {
		t.Errorf("the other consumer used %d connections", n)
	}
}

// BenchmarkWebhookScaling drains a backlog into receivers that take 20 ms a request.
func BenchmarkWebhookScaling(b *testing.B) {
	const perConnection = 100
	for _, size := range [][2]int{{1, 1}, {1, 10}, {1, 50}, {5, 1}, {5, 10}, {5, 50}} {
		b.Run(fmt.Sprintf("consumers=%d/connections=%d", size[0], size[1]), func(b *testing.B) {
			total := size[0] * size[1] * perConnection
			broker, hooks := brokertest.Start(b), webhooks(b, size[0])
			var received atomic.Int32
			drained := make(chan struct{}, 1)
			for _, hook := range hooks {
				hook.Answer(func(http.ResponseWriter, brokertest.Request) int {
					time.Sleep(20 * time.Millisecond)
					if int(received.Add(1))%total == 0 {
						drained <- struct{}{}
					}
					return 200
				})
			}
			broker.Apply(vpn("v"), queue("v/q"), deliver("v/q", consumers(hooks, each(fmt.Sprintf(`"connections": %d`, size[1])))))
			for b.Loop() {
				b.StopTimer()
				broker.Apply(changed(queue("v/q", `"egress_enabled": false`)))
				var publishers sync.WaitGroup
				for range 50 {
					publishers.Go(func() {
						for range total / 50 {
							broker.Post("v", "/QUEUE/q", strings.Repeat("x", 1024))
						}
					})
				}
				publishers.Wait()
				b.StartTimer()
				broker.Apply(changed(queue("v/q")))
				<-drained
			}
			b.ReportMetric(float64(b.N*total)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}
