// Package headers maps a message to and from the HTTP headers of the Solace REST messaging protocol.
package headers

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

const (
	deliveryMode = "Solace-Delivery-Mode"
	timeToLive   = "Solace-Time-To-Live-In-ms"
	timestamp    = "Solace-Timestamp"
	replyTo      = "Solace-Reply-To-Destination"

	// maxMillis keeps sums of times far from overflow. It is in the year 10889.
	maxMillis = 1 << 48
)

var modeNames = []string{model.Persistent: "Persistent", model.NonPersistent: "Non-Persistent", model.Direct: "Direct"}

// A verbatim header holds a text field of a message as it is.
type verbatim struct {
	name  string
	field *string
}

func verbatims(m *model.Message) [6]verbatim {
	return [...]verbatim{
		{"Content-Type", &m.ContentType},
		{"Content-Encoding", &m.ContentEncoding},
		{"Solace-Message-Id", &m.MessageID},
		{"Solace-Correlation-Id", &m.CorrelationID},
		{"Traceparent", &m.TraceParent},
		{"Tracestate", &m.TraceState},
	}
}

// Read fills in a message from the headers that it was published with.
func Read(h http.Header, m *model.Message) error {
	for _, v := range verbatims(m) {
		*v.field = strings.Join(h[v.name], ",")
	}
	if text := h.Get(deliveryMode); text != "" {
		mode := slices.IndexFunc(modeNames, func(name string) bool { return strings.EqualFold(name, text) })
		if mode < 0 {
			return fmt.Errorf("%s must be direct, non-persistent or persistent, not %q", deliveryMode, text)
		}
		m.Mode = model.DeliveryMode(mode)
	}
	ttl, err := readMillis(h, timeToLive)
	if err != nil {
		return err
	}
	if ttl > 0 {
		m.Expires = time.Now().UnixMilli() + ttl
	}
	if m.Timestamp, err = readMillis(h, timestamp); err != nil {
		return err
	}
	if text := h.Get(replyTo); text != "" {
		if m.ReplyTo, err = Destination(text); err != nil {
			return fmt.Errorf("%s: %w", replyTo, err)
		}
	}
	m.Properties, err = readProperties(h)
	return err
}

func readMillis(h http.Header, name string) (int64, error) {
	text := h.Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > maxMillis {
		return 0, fmt.Errorf("%s must be a number of milliseconds from 0 to %d, not %q", name, int64(maxMillis), text)
	}
	return n, nil
}

// Write sets the headers that carry a message. What a publisher wrote cannot break out of its header.
func Write(h http.Header, m *model.Message) {
	for _, v := range verbatims(m) {
		if *v.field != "" {
			h.Set(v.name, Value(*v.field))
		}
	}
	h.Set(deliveryMode, modeNames[m.Mode])
	h.Set("Pontoon-Topic", Escape(m.Topic))
	if m.Expires != 0 {
		h.Set(timeToLive, strconv.FormatInt(max(1, m.Expires-time.Now().UnixMilli()), 10))
	}
	if m.Timestamp != 0 {
		h.Set(timestamp, strconv.FormatInt(m.Timestamp, 10))
	}
	if queue, ok := topic.Queue(m.ReplyTo); ok {
		h.Set(replyTo, "/QUEUE/"+Escape(queue))
	} else if m.ReplyTo != "" {
		h.Set(replyTo, "/TOPIC/"+Escape(m.ReplyTo))
	}
	if m.DeadReason != "" {
		h.Set("Pontoon-Dead-Reason", Value(m.DeadReason))
		h.Set("Pontoon-Dead-Origin", Escape(m.DeadOrigin))
	}
	writeProperties(h, m.Properties)
}

// Destination returns the topic that a percent-encoded path stands for: /TOPIC/a/b, /QUEUE/name or a bare /a/b.
func Destination(path string) (string, error) {
	name, err := url.PathUnescape(strings.TrimPrefix(path, "/"))
	if err != nil {
		return "", fmt.Errorf("the destination has an %w", err)
	}
	switch prefix, rest, found := strings.Cut(name, "/"); {
	case found && strings.EqualFold(prefix, "TOPIC"):
		name = rest
	case found && strings.EqualFold(prefix, "QUEUE"):
		name = topic.ForQueue(rest)
	}
	if err := topic.Check(name); err != nil {
		return "", fmt.Errorf("the topic %w", err)
	}
	return name, nil
}
