package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/upload"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const replyWait = "Solace-Reply-Wait-Time-In-ms"

func (s *Server) publish(w http.ResponseWriter, r *http.Request, conn *conn, c *engine.Connection) error {
	m := &model.Message{}
	var err error
	if m.Topic, err = headers.Destination(r.URL.EscapedPath()); err != nil {
		return &refusal{http.StatusBadRequest, "Topic Parse Error", err}
	}
	err = headers.Read(r.Header, conn.speller.spell, m)
	conn.speller.forget()
	if err = cmp.Or(err, m.CheckLimits()); err != nil {
		return badRequest(err)
	}
	wait, err := readWait(r.Header.Get(replyWait))
	if err != nil {
		return err
	}
	if wait != 0 && m.ReplyTo != "" {
		return badRequest(errors.New(replyWait + " and Solace-Reply-To-Destination cannot be used together"))
	}
	if name := r.Header.Get("Solace-Client-Name"); name != "" {
		w.Header().Set("Solace-Client-Name", name)
	}
	if wait == 0 {
		return s.send(r, c, *m)
	}
	return s.request(w, r, c, m, wait)
}

// send publishes a copy of a message with the request's body, so that a wait for the reply does not keep that.
func (s *Server) send(r *http.Request, c *engine.Connection, m model.Message) error {
	payload, release, err := readBody(r, c, model.MaxPayloadBytes)
	if err != nil {
		return err
	}
	defer release()
	m.Payload = payload
	return c.Client().Publish(r.Context(), &m)
}

// forever is longer than any connection lasts.
const forever = 100 * 365 * 24 * time.Hour

func readWait(text string) (time.Duration, error) {
	if strings.EqualFold(text, "FOREVER") {
		return forever, nil
	}
	millis, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil || millis < 0 {
		return 0, badRequest(fmt.Errorf("%s must be a number of milliseconds, or FOREVER, not %q", replyWait, text))
	}
	return time.Duration(min(millis, forever.Milliseconds())) * time.Millisecond, nil
}

// request publishes a message with a reply topic of its own, and makes the reply the response.
func (s *Server) request(w http.ResponseWriter, r *http.Request, c *engine.Connection, m *model.Message, wait time.Duration) error {
	inbox := c.OpenInbox()
	defer inbox.Close()
	m.ReplyTo = inbox.Topic
	m.MessageID = cmp.Or(m.MessageID, fmt.Sprintf("ID:Solace-%016x", rand.Uint64()))
	m.CorrelationID = cmp.Or(m.CorrelationID, m.MessageID)
	if err := s.send(r, c, *m); err != nil {
		return err
	}
	ctx, done := s.waiting(r, c)
	defer done()
	select {
	case reply := <-inbox.Reply:
		h := w.Header()
		h["Content-Type"] = nil // so that none is guessed
		headers.Write(h, reply)
		// The body is another client's, and a browser must not run it as the broker's page.
		h.Set("Content-Security-Policy", "sandbox")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Content-Length", strconv.Itoa(len(reply.Payload)))
		_, _ = w.Write(reply.Payload)
		return nil
	case <-time.After(wait):
		return &refusal{http.StatusGatewayTimeout, "Reply Wait Timeout", fmt.Errorf("the request was published, and no reply came within %s", wait)}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func readBody(r *http.Request, c *engine.Connection, limit int64) (body []byte, release func(), err error) {
	if body, release, err = upload.Read(c.Expect, r, limit); errors.Is(err, upload.ErrTooLarge) {
		err = &refusal{http.StatusBadRequest, "Message Too Long", fmt.Errorf("the limit is %d bytes", limit)}
	} else if err != nil {
		err = badRequest(err)
	}
	return body, release, err
}
