// Package headers maps a message to and from the HTTP headers of the Solace REST messaging protocol.
package headers

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

const (
	deliveryMode = "Solace-Delivery-Mode"
	timeToLive   = "Solace-Time-To-Live-In-ms"
	timestamp    = "Solace-Timestamp"
	replyTo      = "Solace-Reply-To-Destination"
	deliverToOne = "Pontoon-Deliver-To-One"
	// correlationData carries a correlation ID that a header cannot hold as it is, as MQTT's binary ones may be.
	correlationData = "Pontoon-Correlation-Data"

	// maxMillis keeps sums of times far from overflow. It is in the year 10889.
	maxMillis = 1 << 48
)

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

// Read fills in a message from the headers that it was published with. Since net/http normalises the names of
// headers, spell gives a property's name its letter case back.
func Read(h http.Header, spell func(string) string, m *model.Message) error {
	for _, v := range verbatims(m) {
		*v.field = strings.Join(h[v.name], ",")
	}
	if err := readMode(h, m); err != nil {
		return err
	}
	if text := h.Get(correlationData); text != "" {
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return fmt.Errorf("%s must be in base64", correlationData)
		}
		m.CorrelationID = string(data)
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
	m.Properties, err = readProperties(h, spell)
	return err
}

func readMode(h http.Header, m *model.Message) (err error) {
	if text := h.Get(deliverToOne); text != "" {
		if m.DeliverToOne, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf("%s must be true or false, not %q", deliverToOne, text)
		}
	}
	if m.DeliverToOne {
		m.Mode = model.Direct
	}
	if text := h.Get(deliveryMode); text != "" {
		if err := m.Mode.UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("%s: %w", deliveryMode, err)
		}
	}
	if m.DeliverToOne && m.Mode != model.Direct {
		return fmt.Errorf("%s is only for direct messages; a non-exclusive queue shares out guaranteed ones", deliverToOne)
	}
	return nil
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
	if id := m.CorrelationID; id != Value(id) || id != strings.TrimSpace(id) || !utf8.ValidString(id) {
		h.Set(correlationData, base64.StdEncoding.EncodeToString([]byte(id)))
	}
	h.Set(deliveryMode, m.Mode.String())
	h.Set("Pontoon-Topic", Escape(m.Topic))
	if m.Expires != 0 {
		h.Set(timeToLive, strconv.FormatInt(max(1, m.Expires-time.Now().UnixMilli()), 10))
	}
	if m.Timestamp != 0 {
		h.Set(timestamp, strconv.FormatInt(m.Timestamp, 10))
	}
	if queue, ok := topic.Queue(m.ReplyTo); ok {
		h.Set(replyTo, "/QUEUE/"+escapePath(queue))
	} else if m.ReplyTo != "" {
		h.Set(replyTo, "/TOPIC/"+escapePath(m.ReplyTo))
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
	return strings.Clone(name), nil // or it would keep the whole request line in memory
}
