package broker_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

func TestAnMQTTResponderAnswersARESTRequester(t *testing.T) {
	b := start(t)
	responder := connect5(t, b, "responder")
	responder.subscribe("ask", 1)
	answers := make(chan brokertest.Answer)
	go func() {
		answers <- b.Post("v", "/TOPIC/ask", "question", "Solace-Reply-Wait-Time-In-ms: FOREVER", "Content-Type: text/plain", "Content-Encoding: identity",
			"solace-user-property-JMSXGroupID: a%20b", "Solace-User-Property-n: 7 ; type=int8", "Solace-Time-To-Live-In-ms: 60000", "Solace-Timestamp: 5")
	}()
	asked := responder.expect("question").Properties
	id := asked.User.Get("Solace-Message-ID")
	if got := fmt.Sprint(asked.User); !strings.HasPrefix(id, "ID:Solace-") || string(asked.CorrelationData) != id || asked.ContentType != "text/plain" ||
		*asked.MessageExpiry > 60 || got != "[{JMSXGroupID a b} {n 7} {Solace-Message-ID "+id+"} {Content-Encoding identity} {Solace-Timestamp 5}]" {
		t.Errorf("the request has %+v", asked)
	}
	responder.send(&paho.Publish{Topic: asked.ResponseTopic, QoS: 1, Payload: []byte("<answer>"), Properties: &paho.PublishProperties{
		CorrelationData: asked.CorrelationData, User: paho.UserProperties{{Key: "a b", Value: "x\r\nEvil: 1"}, {Key: "Solace-Message-ID", Value: "reply"}},
	}})
	answer := await(t, answers)
	h := answer.Header
	if answer.Status != 200 || answer.Body != "<answer>" || h.Get("Solace-Correlation-ID") != id || h.Get("Solace-Message-ID") != "reply" ||
		h.Get("Solace-User-Property-a%20b") != "x%0D%0AEvil:%201" || h.Get("Content-Type") != "" {
		t.Errorf("the answer is %+v", answer)
	}
}

func TestARESTResponderAnswersAnMQTTRequester(t *testing.T) {
	hook := brokertest.NewWebhook(t)
	b := start(t, queue("v/q"), subscribe("v/q", "ask"), deliver("v/q", consumer(hook)))
	requester := connect5(t, b, "requester", func(c *paho.Connect) { c.Properties.RequestResponseInfo = true })
	inbox := requester.connack.Properties.ResponseInfo
	requester.subscribe(inbox, 1)
	requester.send(&paho.Publish{Topic: "ask", QoS: 1, Properties: &paho.PublishProperties{ResponseTopic: inbox, CorrelationData: []byte{0, 0xff}}})
	h := hook.Await(1)[0].Header
	requester.expect("") // the webhook's own answer
	b.Post("v", h.Get("Solace-Reply-To-Destination"), "answer", "Pontoon-Correlation-Data: "+h.Get("Pontoon-Correlation-Data"))
	if got := requester.expect("answer").Properties.CorrelationData; string(got) != "\x00\xff" {
		t.Errorf("the correlation data is %q", got)
	}
}

func TestARequestWithoutAReply(t *testing.T) {
	b := start(t, queue("v/q"))
	const wait = "Solace-Reply-Wait-Time-In-ms: "
	for want, headers := range map[int][]string{504: {wait + "10"}, 400: {wait + "10", "Solace-Reply-To-Destination: /QUEUE/q"}} {
		if got := b.Post("v", "/QUEUE/q", "", headers...); got.Status != want {
			t.Errorf("%q: %+v", headers, got)
		}
	}
	answers := make(chan brokertest.Answer)
	go func() { answers <- b.Post("v", "/QUEUE/q", "", wait+"forever") }()
	b.AwaitMessages("v/q", 2)
	if err := b.Close(); err != nil || await(t, answers).Status != 503 {
		t.Errorf("stopping did not end the wait; error %v", err)
	}
}

func TestRawRequests(t *testing.T) {
	b := start(t, queue("v/q"), subscribe("v/q", "a/b"))
	const head = "POST http://broker/TOPIC/a/b HTTP/1.1\r\nHost: broker\r\nPontoon-VPN: v\r\n"
	for _, c := range []struct {
		rest string
		want int
	}{
		{"Solace-User-Property-camelCase: 1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n", 200},
		{"Content-Length: 30000001\r\n\r\n", 400},
		{"Solace-Message-ID: " + strings.Repeat("x", 33<<10) + "\r\n\r\n", 400},
		{strings.Repeat("Solace-User-Property-a: b\r\n", 257) + "\r\n", 400},
		{"X: " + strings.Repeat("x", 70<<10) + "\r\n\r\n", 431},
	} {
		conn := dial(t, b.RESTURL())
		// The first is sent in pieces, so that no header arrives whole.
		for request := head + c.rest; request != ""; {
			piece := len(request)
			if c.want == 200 {
				piece = 1
			}
			_, _ = io.WriteString(conn, request[:piece])
			request = request[piece:]
		}
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil || response.Body.Close() != nil || response.StatusCode != c.want {
			t.Errorf("%.40q: %v, %v", c.rest, response, err)
		}
	}
	brokertest.Contains(t, b.Admin("GET", "/v1/queues/v%2Fq/messages", "").Body, `"payload":"eA=="`, `[{"name":"camelCase","value":"1"}]}]}`)
}
