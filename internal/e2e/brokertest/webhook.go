package brokertest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Request is what a webhook received.
type Request struct {
	Method, Target, Body, From string
	Header                     http.Header
	// Status is what the webhook answered.
	Status int
}

// A Webhook is an HTTP server that records its requests. It is closed when the test ends.
type Webhook struct {
	*httptest.Server
	t testing.TB

	mu       sync.Mutex
	answer   func(http.ResponseWriter, Request) int
	requests []Request
}

// NewWebhook starts a webhook that accepts everything.
func NewWebhook(t testing.TB) *Webhook {
	w := &Webhook{t: t}
	w.AnswerWith(http.StatusOK)
	w.Server = httptest.NewServer(w)
	t.Cleanup(w.Close)
	return w
}

// Answer sets the function that chooses each status. It may wait, and may write headers.
func (w *Webhook) Answer(answer func(http.ResponseWriter, Request) int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = answer
}

// AnswerWith sets one status for all requests.
func (w *Webhook) AnswerWith(status int) {
	w.Answer(func(http.ResponseWriter, Request) int { return status })
}

func (w *Webhook) ServeHTTP(response http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := Request{Method: r.Method, Target: r.RequestURI, Body: string(body), From: r.RemoteAddr, Header: r.Header}
	w.mu.Lock()
	answer := w.answer
	w.mu.Unlock()
	request.Status = answer(response, request)
	w.mu.Lock()
	w.requests = append(w.requests, request)
	w.mu.Unlock()
	response.WriteHeader(request.Status)
}

// Requests returns all that have been answered.
func (w *Webhook) Requests() []Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

// Await waits for at least n requests, and returns all.
func (w *Webhook) Await(n int) []Request {
	w.t.Helper()
	Eventually(w.t, fmt.Sprintf("the webhook has had %d requests", n), func() bool { return len(w.Requests()) >= n })
	return w.Requests()
}

// Accepted returns the bodies of the requests that got 2xx.
func (w *Webhook) Accepted() []string {
	var bodies []string
	for _, r := range w.Requests() {
		if r.Status/100 == 2 {
			bodies = append(bodies, r.Body)
		}
	}
	return bodies
}

// Expect waits until the webhook has accepted as many bodies as want has, and fails the test unless they are those.
func (w *Webhook) Expect(want ...string) {
	w.t.Helper()
	Eventually(w.t, fmt.Sprintf("the webhook has accepted %d messages", len(want)), func() bool { return len(w.Accepted()) >= len(want) })
	if got := w.Accepted(); !slices.Equal(got, want) {
		w.t.Fatalf("the webhook accepted %q, want %q", got, want)
	}
}
