package rdp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// maxResponseBytes is how much of a response is read to keep its connection alive.
const maxResponseBytes = 1 << 20

type verdict uint8

const (
	accepted    verdict = iota
	failed              // the receiver did not accept it; a redelivery is used up
	rejected            // the receiver never will
	undelivered         // the receiver was not reached, or the broker gave up waiting in order to stop
)

// An attempt is one request for one message.
type attempt struct {
	binding    *binding
	flow       *engine.Flow
	target     model.QueueBinding
	connection *connection
	delivery   engine.Delivery

	verdict verdict
	err     error
	rest    time.Duration
}

// send makes the request and notes its outcome. It reads only what no other goroutine changes.
func (a *attempt) send(parent context.Context) {
	spec := &a.connection.consumer.spec
	ctx, cancel := context.WithTimeout(parent, spec.Timeout.Value())
	defer cancel()
	var connected atomic.Bool
	status, err := a.roundTrip(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	switch {
	case err != nil:
		a.verdict = failed
		if !connected.Load() || parent.Err() != nil {
			a.verdict = undelivered
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no answer within %s", spec.Timeout)
		}
	case slices.Contains(spec.AcceptedStatusCodes, status), spec.AcceptedStatusCodes == nil && status/100 == 2:
		a.verdict = accepted
		return
	default:
		a.verdict, err = failed, fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
		if slices.Contains(spec.RejectedStatusCodes, status) {
			a.verdict = rejected
		}
	}
	a.err, a.rest = err, spec.RetryDelay.Value()
}

func (a *attempt) roundTrip(ctx context.Context) (status int, err error) {
	c, d := a.connection.consumer, a.delivery
	request, err := http.NewRequestWithContext(ctx, c.spec.Method, joinTarget(c.spec.URL, a.target.RequestTarget), bytes.NewReader(d.Payload))
	if err != nil {
		return 0, errors.New("the url and the request_target do not make a valid URL")
	}
	h := request.Header
	h.Set("User-Agent", "Pontoon")
	headers.Write(h, d.Message)
	h.Set("Pontoon-Delivery-Id", d.ID.String())
	h.Set("Pontoon-Delivery-Count", strconv.Itoa(d.Count))
	for name, value := range a.target.Headers {
		h.Set(name, value)
	}
	if c.spec.Username != "" {
		request.SetBasicAuth(c.spec.Username, c.password)
	}
	response, err := a.connection.transport.RoundTrip(request) // unlike a Client, it follows no redirect
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes) // the status decides, whatever becomes of the body
	return response.StatusCode, nil
}

// joinTarget adds a request target's path to a URL's, and its query to the URL's query.
func joinTarget(base, target string) string {
	base, baseQuery, _ := strings.Cut(base, "?")
	path, query, _ := strings.Cut(target, "?")
	if path != "/" {
		base = strings.TrimSuffix(base, "/") + path
	}
	if query = strings.Trim(baseQuery+"&"+query, "&"); query != "" {
		return base + "?" + query
	}
	return base
}

// settle tells the queue the outcome.
func (a *attempt) settle() {
	switch id := a.delivery.ID; {
	case a.verdict == accepted:
		a.flow.Ack(id)
	case a.verdict == undelivered:
		a.flow.Release(id)
	case a.verdict == rejected && a.flow.Reject(a.err.Error(), id):
		a.rest = 0 // the receiver is well, and the message is out of the way
	default:
		a.flow.Nack(a.err.Error(), id)
	}
}
