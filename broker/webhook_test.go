package broker_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// consumer returns the consumer list of a delivery point with one connection to a webhook.
func consumer(hook *brokertest.Webhook, attributes ...string) string {
	return fmt.Sprintf(`"consumer": [{"name": "app", "url": %q, "connections": 1, "retry_delay": "5ms"%s}]`,
		hook.URL, strings.Join(append([]string{""}, attributes...), ", "))
}

// deliver returns a delivery point for a queue, with the queue's name.
func deliver(queueID string, attributes ...string) model.Change {
	_, name, _ := strings.Cut(queueID, "/")
	return spec(model.KindDeliveryPoint, queueID, append(attributes, fmt.Sprintf(`"queue_binding": [{"queue": %q}]`, name))...)
}

func awaitPoint(t *testing.T, b *brokertest.Broker, id string, state model.State, reason string) {
	t.Helper()
	brokertest.Eventually(t, fmt.Sprintf("the delivery point is %s: %s", state, reason), func() bool {
		s := b.Object(model.KindDeliveryPoint, id).Status.(*model.DeliveryPointStatus)
		return s.State == state && strings.Contains(s.Reason, reason)
	})
}

func TestAWebhookGetsTheMessageAsPublished(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	b := start(t, queue("v/q"), subscribe("v/q", ">"), spec(model.KindDeliveryPoint, "v/p",
		`"queue_binding": [{"queue": "q", "request_target": "/in?b=2", "headers": {"x-team": "blue"}}]`,
		fmt.Sprintf(`"consumer": [{"name": "app", "url": "%s/base/?a=1", "method": "PUT", "username": "u", "password": "p"}]`, hook.URL)))
	same := []string{
		"Content-Type: application/x-test", "Content-Encoding: br", "Solace-Message-Id: m", "Solace-Correlation-Id: c",
		"Solace-Timestamp: 12", "Solace-Reply-To-Destination: /QUEUE/r", "Solace-User-Property-Size: 7; type=int8",
		"Solace-Delivery-Mode: Non-Persistent", "Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
	}
	b.Post("v", "/TOPIC/a%0D%0AX:%20y/%C3%A9", "\x00\xff", same...)
	got := hook.Await(1)[0]
	if got.Method != "PUT" || got.Target != "/base/in?a=1&b=2" || got.Body != "\x00\xff" {
		t.Errorf("got %+v", got)
	}
	for _, header := range append(same, "X-Team: blue", "Authorization: Basic dTpw", "Pontoon-Topic: a%0D%0AX:%20y/%C3%A9", "Pontoon-Delivery-Count: 1") {
		if name, want, _ := strings.Cut(header, ": "); got.Header.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, got.Header.Get(name), want)
		}
	}
}

func TestAWebhookIsRetriedInOrderUntilItAccepts(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	var n atomic.Int32
	hook.Answer(func(w http.ResponseWriter, _ brokertest.Request) int {
		w.Header().Set("Location", "/elsewhere")
		return []int{500, 307, 202, 204}[(n.Add(1)-1)%4]
	})
	b := start(t, queue("v/q"), deliver("v/q", consumer(hook, `"accepted_status_codes": [204]`)))
	b.Publish("v", "/QUEUE/q", "a", "b", "c")
	requests := hook.Await(12)
	for i, r := range requests {
		sameID := r.Header.Get("Pontoon-Delivery-Id") == requests[0].Header.Get("Pontoon-Delivery-Id")
		if r.Body != string("abc"[i/4]) || r.Target != "/" || r.Header.Get("Pontoon-Delivery-Count") != fmt.Sprint(i%4+1) || sameID != (i < 4) {
			t.Errorf("request %d is %+v", i, r)
		}
	}
	b.AwaitMessages("v/q", 0)
	b.Restart()
	if left := b.Queue("v/q").Messages; left != 0 {
		t.Errorf("%d acknowledged messages came back", left)
	}
}

func TestHopelessMessagesGoToTheDeadMessageQueue(t *testing.T) {
	hook, morgue := brokertest.NewWebhook(t), brokertest.NewWebhook(t)
	release := make(chan struct{})
	defer close(release)
	hook.Answer(func(_ http.ResponseWriter, r brokertest.Request) int {
		if r.Body == "slow" {
			<-release
		}
		return map[string]int{"fails": 500, "refused": 422, "fine": 200, "slow": 500}[r.Body]
	})
	b := start(t, queue("v/q", `"max_redeliveries": 2, "dead_message_queue": "dead"`), queue("v/dead"),
		deliver("v/q", consumer(hook, `"rejected_status_codes": [422]`)), deliver("v/dead", consumer(morgue)))
	b.Publish("v", "/QUEUE/q", "fails", "refused", "fine")
	hook.Expect("fine")
	if n := len(hook.Requests()); n != 5 {
		t.Errorf("%d requests, want 3 + 1 + 1", n)
	}
	b.Apply(changed(deliver("v/q", consumer(hook, `"timeout": "50ms"`))))
	b.Publish("v", "/QUEUE/q", "slow")
	morgue.Expect("fails", "refused", "slow")
	for i, want := range []string{
		"max_redeliveries: HTTP 500 Internal Server Error", "rejected: HTTP 422 Unprocessable Entity", "max_redeliveries: no answer within 50ms",
	} {
		if h := morgue.Requests()[i].Header; h.Get("Pontoon-Dead-Reason") != want || h.Get("Pontoon-Dead-Origin") != "q" {
			t.Errorf("dead message %d has %v", i, h)
		}
	}
}

func TestAnOutageUsesUpNoRedeliveries(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	// A TLS handshake with a plain server fails before there is a connection, and unlike a closed port cannot race.
	unreachable := strings.Replace(consumer(hook), "http:", "https:", 1)
	b := start(t, queue("v/q", `"max_redeliveries": 1, "dead_message_queue": "dead"`), queue("v/dead"), deliver("v/q", unreachable))
	b.Publish("v", "/QUEUE/q", "1", "2")
	brokertest.Eventually(t, "it has failed often", func() bool {
		return b.Object(model.KindDeliveryPoint, "v/q").Status.(*model.DeliveryPointStatus).Consumers[0].Failed > 5
	})
	awaitPoint(t, b, "v/q", model.Down, `consumer "app": tls`)
	b.Apply(changed(deliver("v/q", consumer(hook))))
	hook.Expect("1", "2")
	awaitPoint(t, b, "v/q", model.Up, "")
}

func TestADeliveryPointWaitsWhileItCannotWork(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	b := start(t, queue("v/q"), deliver("v/q", consumer(hook), `"enabled": false`))
	b.Publish("v", "/QUEUE/q", "1")
	awaitPoint(t, b, "v/q", model.Down, "disabled")
	b.Apply(changed(deliver("v/q", consumer(hook, `"enabled": false`))))
	awaitPoint(t, b, "v/q", model.Down, "every consumer is disabled")
	pending := changed(deliver("v/q", consumer(hook, `"username": "u"`)))
	pending.PendingSecrets = []string{"consumer[0].password"}
	b.Apply(pending)
	awaitPoint(t, b, "v/q", model.Down, "secret is pending")

	b.Commit(model.Changeset{
		Changes:       []model.Change{remove(model.KindQueue, "v/q"), changed(deliver("v/q", consumer(hook)))},
		AllowDangling: true, AllowDataLoss: true,
	})
	awaitPoint(t, b, "v/q", model.Down, `queue "q": the queue does not exist`)
	b.Apply(queue("v/q"))
	b.Publish("v", "/QUEUE/q", "2")
	hook.Expect("2")
}

func TestCuttingOverToAStandbyDeliveryPoint(t *testing.T) {
	old, next := brokertest.NewWebhook(t), brokertest.NewWebhook(t)
	b := start(t, queue("v/q"), deliver("v/q", consumer(old)))
	awaitPoint(t, b, "v/q", model.Up, "")
	b.Apply(spec(model.KindDeliveryPoint, "v/next", `"queue_binding": [{"queue": "q"}]`, consumer(next)))
	awaitPoint(t, b, "v/next", model.Down, "standing by")
	b.Apply(changed(deliver("v/q", consumer(old, `"enabled": false`))))
	awaitPoint(t, b, "v/next", model.Up, "")
	b.Publish("v", "/QUEUE/q", "1")
	next.Expect("1")
}
