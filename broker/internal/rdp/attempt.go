package rdp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const (
	// maxResponseBytes is the most that is read of a response, and so the largest reply.
	maxResponseBytes = 10_000_000
	// maxReplyTries keeps a full reply queue from stopping a binding for good.
	maxReplyTries = 20
	maxRetryAfter = 5 * time.Minute
)

type verdict uint8

const (
	accepted    verdict = iota
	failed              // the receiver did not accept it; a redelivery is used up
	rejected            // the receiver never will
	undelivered         // the receiver was not reached, or the broker gave up waiting in order to stop
)

// An attempt is one delivery of one message.
type attempt struct {
	binding    *binding
	flow       *engine.Flow
	route      *route
	connection *connection
	delivery   engine.Delivery
	replies    *engine.Client

	connected atomic.Bool
	verdict   verdict
	// err is why it was not accepted or, if it was, why its reply was dropped.
	err                       error
	latency, rest, retryAfter time.Duration
}

// send makes the request and notes its outcome. It reads only what no other goroutine changes.
func (a *attempt) send(parent context.Context) {
	spec := &a.connection.consumer.spec
	ctx, cancel := context.WithTimeout(parent, spec.Timeout.Value())
	defer cancel()
	response, err := a.exchange(ctx)
	if err == nil {
		defer response.Body.Close()
		a.verdict, err = a.judge(parent, response)
	} else if a.verdict = failed; !a.connected.Load() {
		a.verdict = undelivered
	}
	if a.verdict == failed && parent.Err() != nil {
		a.verdict = undelivered
	}
	if a.err = err; errors.Is(err, context.DeadlineExceeded) {
		a.err = fmt.Errorf("no answer within %s", spec.Timeout)
	}
	if a.verdict != accepted {
		a.rest = spec.RetryDelay.Value()
	}
}

// exchange makes the request, and makes it once more with a new token if the receiver refuses the one that it had.
func (a *attempt) exchange(ctx context.Context) (*http.Response, error) {
	tokens := a.connection.consumer.tokens
	if tokens == nil {
		return a.roundTrip(ctx, nil)
	}
	token, err := tokens.get(ctx, nil)
	if err != nil {
		return nil, err
	}
	response, err := a.roundTrip(ctx, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	discard(response.Body)
	_ = response.Body.Close()
	a.connected.Store(false)
	if token, err = tokens.get(ctx, token); err != nil {
		return nil, err
	}
	return a.roundTrip(ctx, token)
}

func (a *attempt) roundTrip(ctx context.Context, token *oauth2.Token) (*http.Response, error) {
	c := a.connection.consumer
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { a.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { a.connected.Store(true) },
	})
	url, header := a.route.address(c.spec.URL, a.delivery)
	request, err := http.NewRequestWithContext(ctx, c.spec.Method, url, bytes.NewReader(a.delivery.Payload))
	if err != nil {
		return nil, errors.New("the url and the request_target do not make a valid URL")
	}
	request.Header = header
	c.authenticate(request, a.delivery, token)
	start := time.Now()
	response, err := a.connection.transport.RoundTrip(request) // unlike a Client, it follows no redirect
	if err == nil {
		a.latency = time.Since(start)
		if response.StatusCode == http.StatusSwitchingProtocols {
			_ = response.Body.Close() // it is the bare connection, which no timeout would end
		}
	} else if refused, ok := errors.AsType[*net.OpError](err); ok && refused.Op == "remote error" {
		a.connected.Store(false) // in TLS 1.3 a server refuses a client's certificate only after the handshake
	}
	return response, err
}

// discard reads a body so that its connection can be used again. The status decides, whatever becomes of that.
func discard(body io.Reader) { _, _ = io.CopyN(io.Discard, body, maxResponseBytes) }

func (a *attempt) judge(ctx context.Context, response *http.Response) (verdict, error) {
	spec, status := &a.connection.consumer.spec, response.StatusCode
	isAccepted := slices.Contains(spec.AcceptedStatusCodes, status) || spec.AcceptedStatusCodes == nil && status/100 == 2
	if isAccepted && a.delivery.ReplyTo != "" {
		return a.reply(ctx, response)
	}
	if discard(response.Body); isAccepted {
		return accepted, nil
	}
	a.retryAfter = retryAfter(response.Header.Get("Retry-After"), time.Now())
	err := fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	if slices.Contains(spec.RejectedStatusCodes, status) {
		return rejected, err
	}
	return failed, err
}

// retryAfter reads a number of seconds or a date. It is 0 for anything else.
func retryAfter(text string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	at, _ := http.ParseTime(text)
	return max(0, min(at.Sub(now), maxRetryAfter))
}

// reply publishes an accepted response to the message's reply topic, before the message is acknowledged. If a later
// try could succeed where this one fails, the delivery has failed; otherwise only the reply is dropped.
func (a *attempt) reply(ctx context.Context, response *http.Response) (verdict, error) {
	d := a.delivery
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if err != nil {
		return failed, fmt.Errorf("read the reply: %w", err)
	} else if len(body) > maxResponseBytes {
		return accepted, fmt.Errorf("a reply was dropped: it is larger than %d bytes", maxResponseBytes)
	}
	m := &model.Message{Topic: d.ReplyTo, Payload: body, Mode: d.Mode}
	if err = cmp.Or(headers.Read(response.Header, func(name string) string { return name }, m), m.CheckLimits()); err != nil {
		return accepted, fmt.Errorf("a reply was dropped: %w", err)
	}
	if m.ReplyTo == d.ReplyTo {
		m.ReplyTo = "" // an echo, which could have the reply answered in turn, for ever
	}
	m.CorrelationID = cmp.Or(d.CorrelationID, d.MessageID, m.CorrelationID)
	m.TraceParent, m.TraceState = cmp.Or(m.TraceParent, d.TraceParent), cmp.Or(m.TraceState, d.TraceState)
	switch err := a.replies.Publish(ctx, m); {
	case err == nil:
		return accepted, nil
	case errors.Is(err, engine.ErrNoQueue), errors.Is(err, engine.ErrTooLarge), d.Count >= maxReplyTries:
		return accepted, fmt.Errorf("a reply was dropped: %w", err)
	default:
		return failed, fmt.Errorf("publish the reply: %w", err)
	}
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
