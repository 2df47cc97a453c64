package broker_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

var (
	create = brokertest.Create
	remove = brokertest.Delete
)

func vpn(name string) model.Change {
	return create(model.KindVPN, `{"name": %q, "allow_anonymous": true}`, name)
}

// spec returns a change that creates "vpn/name", with more attributes.
func spec(kind model.Kind, id string, attributes ...string) model.Change {
	vpn, name, _ := strings.Cut(id, "/")
	return create(kind, `{%s}`, strings.Join(append(attributes, fmt.Sprintf(`"vpn": %q, "name": %q`, vpn, name)), ", "))
}

func queue(id string, attributes ...string) model.Change {
	return spec(model.KindQueue, id, attributes...)
}

func subscribe(queueID, topic string) model.Change {
	vpn, name, _ := strings.Cut(queueID, "/")
	return create(model.KindSubscription, `{"vpn": %q, "queue": %q, "topic": %q}`, vpn, name, topic)
}

func changed(c model.Change) model.Change {
	c.Op = model.Update
	return c
}

// start runs a test in parallel, on a broker with the VPN "v" and more.
func start(t *testing.T, changes ...model.Change) *brokertest.Broker {
	t.Helper()
	t.Parallel()
	b := brokertest.Start(t)
	b.Apply(append(changes, vpn("v"))...)
	return b
}

// refused commits a changeset that must be refused with the status, and returns its faults.
func refused(t *testing.T, b *brokertest.Broker, status int, changes ...model.Change) model.Faults {
	t.Helper()
	body, _ := json.Marshal(model.Changeset{Changes: changes})
	answer := b.Admin("POST", "/v1/changesets", string(body))
	var problem model.Problem
	if json.Unmarshal([]byte(answer.Body), &problem) != nil || answer.Status != status || problem.Status != status ||
		answer.Header.Get("Content-Type") != "application/problem+json" {
		t.Fatalf("got %+v, want a problem with status %d", answer, status)
	}
	return problem.Faults
}

func TestABadLastChangeChangesNothing(t *testing.T) {
	b := start(t, queue("v/kept"), queue("v/doomed"), subscribe("v/kept", "a"))
	b.Publish("v", "/a", "1")
	before := b.Listing()
	good := []model.Change{
		vpn("w"), queue("v/new"), subscribe("v/new", "a"), changed(queue("v/kept", `"ingress_enabled": false`)),
		remove(model.KindQueue, "v/doomed"), remove(model.KindSubscription, "v/queue/kept/a"),
	}
	for status, bad := range map[int]model.Change{422: queue("v/bad", `"max_spool": "lots"`), 409: vpn("v")} {
		if faults := refused(t, b, status, append(good, bad)...); len(faults) != 1 || *faults[0].Change != len(good) {
			t.Errorf("the faults are %+v", faults)
		}
	}
	for round := range 2 {
		if after := b.Listing(); !reflect.DeepEqual(after, before) {
			t.Fatalf("the configuration changed: %+v", after)
		}
		b.Publish("v", "/a", "2")
		b.AwaitMessages("v/kept", 2+round)
		b.Restart()
	}
}

func TestMovingASubscriptionUnderLoadPutsEachMessageInOneQueue(t *testing.T) {
	b := start(t, queue("v/a"), queue("v/b"), subscribe("v/a", "t/>"))
	var published atomic.Int64
	var moved atomic.Bool
	var publishers sync.WaitGroup
	for range 16 {
		publishers.Go(func() {
			for !moved.Load() && published.Load() < 100000 {
				if answer := b.Post("v", "/t/x", fmt.Sprint(published.Add(1))); answer.Status != http.StatusOK {
					t.Errorf("publish: %+v", answer)
					return
				}
			}
		})
	}
	from, to := "a", "b"
	for range 20 {
		target := published.Load() + 32
		brokertest.Eventually(t, "more is published", func() bool { return published.Load() >= target })
		b.Apply(remove(model.KindSubscription, "v/queue/"+from+"/t/>"), subscribe("v/"+to, "t/>"))
		from, to = to, from
	}
	moved.Store(true)
	publishers.Wait()

	b.Restart()
	total, inA, inB := int(published.Load()), b.Queue("v/a").Messages, b.Queue("v/b").Messages
	if inA == 0 || inB == 0 || inA+inB != total {
		t.Fatalf("%d were published; the queues hold %d and %d", total, inA, inB)
	}
	hook := brokertest.NewWebhook(t)
	b.Apply(spec(model.KindDeliveryPoint, "v/p", `"queue_binding": [{"queue": "a"}, {"queue": "b"}]`, consumer(hook)))
	hook.Await(total)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(hook.Accepted())))); distinct != total {
		t.Errorf("%d distinct messages of %d", distinct, total)
	}
}

func TestDryRunChecksEverythingAndChangesNothing(t *testing.T) {
	b := start(t, queue("v/q"))
	b.Publish("v", "/QUEUE/q", "1", "2")
	before := b.Listing()
	cs := model.Changeset{Changes: []model.Change{remove(model.KindQueue, "v/q"), vpn("w")}}
	_, err := b.Client.Send(t.Context(), cs, client.Options{DryRun: true})
	if faults := client.Faults(err); len(faults) != 1 || faults[0].Code != model.CodeHoldsMessages || faults[0].Messages != 2 {
		t.Errorf("got %v", err)
	}
	cs.AllowDataLoss = true
	receipt, err := b.Client.Send(t.Context(), cs, client.Options{DryRun: true})
	if err != nil || !receipt.DryRun || receipt.Revision != 1 || receipt.Changes[0].MessagesDestroyed != 2 {
		t.Errorf("got %+v, %v", receipt, err)
	}
	if !reflect.DeepEqual(b.Listing(), before) || b.Queue("v/q").Messages != 2 {
		t.Error("a dry run changed the broker")
	}
}

func TestAReplacedQueueKeepsItsSubscriptionsAndLosesItsMessages(t *testing.T) {
	b := start(t, queue("v/q"), queue("v/other"), subscribe("v/q", "a"), subscribe("v/other", "a"))
	b.Publish("v", "/a", "1", "2")
	replace := []model.Change{queue("v/q"), remove(model.KindQueue, "v/q"), remove(model.KindVPN, "v"), vpn("v")}
	brokertest.Contains(t, refused(t, b, http.StatusConflict, replace...).Error(), "holds 2 messages")
	b.Commit(model.Changeset{Changes: replace, AllowDataLoss: true})
	b.Publish("v", "/a", "3")
	for range 2 {
		if q, other := b.Queue("v/q").Messages, b.Queue("v/other").Messages; q != 1 || other != 3 {
			t.Fatalf("the queues hold %d and %d, want 1 and 3", q, other)
		}
		b.Restart()
	}
}

func TestAnIdempotencyKeyReturnsItsFirstReceipt(t *testing.T) {
	b := start(t)
	const body, key = `{"changes": [{"op": "create", "kind": "vpn", "spec": {"name": "w"}}]}`, "Idempotency-Key: k"
	b.Admin("POST", "/v1/changesets?dry_run=true", body, key) // uses nothing up
	first := b.Admin("POST", "/v1/changesets", body, key)
	brokertest.Contains(t, first.Body, `"revision":2`)
	b.Apply(remove(model.KindVPN, "w"))
	for range 2 {
		for _, path := range []string{"/v1/changesets", "/v1/changesets?dry_run=true"} {
			if again := b.Admin("POST", path, body, key); again.Status != http.StatusOK || again.Body != first.Body {
				t.Errorf("%s answered %+v", path, again)
			}
		}
		other := b.Admin("POST", "/v1/changesets", strings.Replace(body, `"w"`, `"x"`, 1), key)
		if other.Status != http.StatusUnprocessableEntity || b.Listing().Revision != 3 {
			t.Errorf("another body got %+v", other)
		}
		b.Restart()
	}
}

func TestHistoryIsBoundedAndSaysWhoDidWhat(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, func(c *broker.Config) { c.HistoryLimit = 3 })
	b.Apply(vpn("v"), queue("v/q"))
	for n := range 4 {
		b.Apply(changed(queue("v/q", fmt.Sprintf(`"max_unacked": %d`, n+1))))
		b.Restart()
	}
	var revisions []uint64
	for before := uint64(0); ; {
		page, err := b.Client.History(t.Context(), before, 2)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range page.Changesets {
			revisions = append(revisions, r.Revision)
		}
		if before = page.Next; before == 0 {
			break
		}
	}
	if !slices.Equal(revisions, []uint64{5, 4, 3}) {
		t.Errorf("the history has revisions %v", revisions)
	}
	brokertest.Contains(t, b.Admin("GET", "/v1/changesets?limit=1", "").Body,
		`"actor":"admin"`, `"op":"update","kind":"queue","id":"v/q"`, `{"attribute":"max_unacked","before":3,"after":4}`)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	b := start(t)
	const good = `{"changes": [{"op": "create", "kind": "vpn", "spec": {"name": "w"}}]}`
	for _, c := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"POST /v1/changesets?dryrun=true", good, 400, `\"dryrun\" is not a parameter`},
		{"POST /v1/changesets?dry_run", good, 400, "must be true or false"},
		{"POST /v1/changesets", "", 400, "it is empty"},
		{"POST /v1/changesets", "{\n\"changes\": [,]}", 400, "line 2"},
		{"POST /v1/changesets", good + good, 400, "goes on after"},
		{"POST /v1/changesets", "[]", 400, "must be a JSON object"},
		{"POST /v1/changesets", strings.Replace(good, "w", "\xe9", 1), 400, "not valid UTF-8"},
		{"POST /v1/changesets", `{"changes": []}`, 422, "from 1 to"},
		{"POST /v1/changesets", `{"change": []}`, 422, "change is not a field"},
		{"POST /v1/changesets", `{"allow_data_loss": "yes"}`, 422, "allow_data_loss must not be a JSON string"},
		{"POST /v1/changesets", strings.Replace(good, `"w"`, `"w", "enabled": 1`, 1), 422, "enabled must be true or false"},
		{"POST /v1/changesets", strings.Replace(good, `"w"`, `"w", "enabld": true`, 1), 422, "enabld is not an attribute"},
		{"POST /v1/changesets", strings.Replace(good, `{"changes"`, `{"broker_id": "x", "changes"`, 1), 409, "other_broker"},
		{"POST /v1/changesets", `{"changes": [{}` + strings.Repeat(",{}", model.MaxChanges) + `]}`, 422, "a list of more than 250000"},
		{"POST /v1/changesets", `{"change": "\"` + strings.Repeat(",", model.MaxChanges) + `"}`, 422, "change is not a field"},
		{"POST /v1/queues/v%2Fq/purge", `{"dry_run": true}`, 422, "dry_run is not a field"},
		{"POST /v1/vpns/v/messages", `{"topic": "t", "payload": "plain text"}`, 422, "payload and correlation_data must be in base64"},
		{"GET /v1/objects/topic/x", "", 400, "must be one of"},
		{"GET /v1/objects/queue/x", "", 400, "VPN/NAME"},
		{"GET /v1/objects/queue/v%2Fx", "", 404, "not_found"},
		{"GET /v1/changesets?limit=0", "", 400, "limit must be"},
		{"GET /v2", "", 404, "no route"},
		{"PUT /v1/config", "", 405, "takes GET"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if answer := b.Admin(method, path, c.body); answer.Status != c.status || !strings.Contains(answer.Body, c.want) {
			t.Errorf("%s %.200q: %d %s", c.request, c.body, answer.Status, answer.Body)
		}
	}
	if answer := b.Admin("POST", "/v1/changesets", "\uFEFF"+good+"\r\n"); !strings.Contains(answer.Body, `"revision":2`) {
		t.Errorf("a body as Windows saves it, after refusals that must have changed nothing: %s", answer.Body)
	}
}
