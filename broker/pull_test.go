package broker_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

type leased struct {
	Receipt string
	model.QueuedMessage
}

const pullPath = "/_pontoon/v1/queues/a%2Fq/"

// receive pulls from the queue "a/q", which must give these bodies, and returns the receipts as JSON.
func receive(t *testing.T, b *brokertest.Broker, options string, want ...string) (receipts string, messages []leased) {
	t.Helper()
	answer := b.Post("u@v:p", pullPath+"receive", options)
	var response struct{ Messages []leased }
	if err := json.Unmarshal([]byte(answer.Body), &response); err != nil || response.Messages == nil {
		t.Fatalf("got %+v", answer)
	}
	var got, all []string
	for _, m := range response.Messages {
		got, all = append(got, string(m.Payload)), append(all, fmt.Sprintf("%q", m.Receipt))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Fatalf("received %q, want %q", got, want)
	}
	return `"receipts": [` + strings.Join(all, ",") + `]`, response.Messages
}

func TestPullingWithLeases(t *testing.T) {
	b := start(t, queue("v/a/q", `"dead_message_queue": "dead"`), queue("v/dead"), user("v/u"), user("v/other"))
	settle := func(verb, fields, want string) {
		t.Helper()
		brokertest.Contains(t, b.Post("u@v:p", pullPath+verb, "{"+fields+"}").Body, want)
	}
	receive(t, b, "")
	receive(t, b, `{"wait": "10ms"}`)
	b.Publish("v", "/QUEUE/a/q", "\x00\xff", "2", "3", "")
	first, _ := receive(t, b, `{"max": 2}`, "\x00\xff", "2")
	third, _ := receive(t, b, `{"lease": "20ms"}`, "3")
	if s := b.Queue("v/a/q"); s.Messages != 4 || s.Consumers != 1 {
		t.Errorf("the status is %+v", s)
	}
	receive(t, b, `{"consumer": "standby"}`)
	brokertest.Contains(t, b.Post("other@v:p", pullPath+"ack", "{"+first+"}").Body, `"settled":0`)
	settle("ack", first, `{"settled":2,"expired":[]}`)
	settle("ack", first, `"settled":0`)

	brokertest.Eventually(t, "the lease has run out", func() bool { return b.Queue("v/a/q").Consumers == 0 })
	settle("ack", third, `"settled":0`)
	rest, messages := receive(t, b, `{"max": 10}`, "3", "")
	if messages[0].DeliveryCount != 2 || messages[1].DeliveryCount != 1 {
		t.Errorf("got %+v", messages)
	}
	settle("nack", rest, `"settled":2`)
	receive(t, b, "", "3")
	b.Restart()
	third, messages = receive(t, b, "", "3")
	if messages[0].DeliveryCount != 3 {
		t.Errorf("a restart made the count %d", messages[0].DeliveryCount)
	}
	settle("nack", third+`, "reject": true, "reason": "hopeless"`, `"settled":1`)
	b.AwaitMessages("v/dead", 1)
	brokertest.Contains(t, b.Admin("GET", "/v1/queues/v%2Fdead/messages", "").Body, `"dead_reason":"rejected: hopeless","dead_origin":"a/q"`)
}

func TestALongPollEndsWithAMessageOrWithItsRight(t *testing.T) {
	b := start(t, queue("v/a/q"), user("v/u"))
	poll := func() <-chan brokertest.Answer {
		answers := make(chan brokertest.Answer, 1)
		go func() { answers <- b.Post("u@v:p", pullPath+"receive", `{"wait": "1m", "max": 5}`) }()
		brokertest.Eventually(t, "it waits", func() bool { return b.Queue("v/a/q").Consumers == 1 })
		return answers
	}
	answers := poll()
	b.Apply(changed(queue("v/a/q", `"consumers": []`)))
	if got := await(t, answers); got.Status != 403 {
		t.Errorf("got %+v", got)
	}
	b.Apply(changed(queue("v/a/q")))
	answers = poll()
	b.Publish("v", "/QUEUE/a/q", "x")
	brokertest.Contains(t, await(t, answers).Body, `"payload":"eA=="`)

	for request, want := range map[string]string{
		`receive {"max": 0}`: "max must be from 1", `receive {"wait": 5}`: "wait must not be a JSON number", `receive {"wait": "2m"}`: "wait must be from",
		`receive {"lese": "1s"}`: "lese is not a field", `receive?max=5 `: "not in the query", `ack {}`: "receipts is required", `peek `: `"code":404`,
	} {
		verb, body, _ := strings.Cut(request, " ")
		brokertest.Contains(t, b.Post("u@v:p", pullPath+verb, body).Body, want)
	}
}

func TestAQueuesConsumersAreListedInTurn(t *testing.T) {
	b := start(t, queue("v/a/q"), user("v/u"))
	b.Publish("v", "/QUEUE/a/q", "held")
	receive(t, b, `{}`, "held")
	connect5(t, b, "device").subscribe("$queue/a/q", 1)
	brokertest.Contains(t, b.Admin("GET", "/v1/queues/v%2Fa%2Fq/consumers", "").Body, `{"consumers":[`+
		`{"way":"rest","name":"","username":"u","standby":false,"unacked":1},{"way":"mqtt","name":"device","username":"","standby":true,"unacked":0}]}`)
}
