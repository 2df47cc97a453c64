package model

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A DeliveryPoint sends the messages of queues to HTTP servers.
type DeliveryPoint struct {
	VPN       string         `json:"vpn"`
	Name      string         `json:"name"`
	Enabled   bool           `json:"enabled"`
	Bindings  []QueueBinding `json:"queue_binding"`
	Consumers []RESTConsumer `json:"consumer"`
}

// A QueueBinding is a queue that a delivery point consumes.
type QueueBinding struct {
	Queue         string            `json:"queue"`
	RequestTarget string            `json:"request_target"`
	Headers       map[string]string `json:"headers,omitzero"`
}

// A RESTConsumer is an HTTP server that a delivery point sends to.
type RESTConsumer struct {
	Name                string   `json:"name"`
	URL                 string   `json:"url"`
	Enabled             bool     `json:"enabled"`
	Method              string   `json:"method"`
	Connections         int      `json:"connections"`
	RetryDelay          Duration `json:"retry_delay"`
	Timeout             Duration `json:"timeout"`
	AcceptedStatusCodes []int    `json:"accepted_status_codes,omitzero"`
	RejectedStatusCodes []int    `json:"rejected_status_codes,omitzero"`
	Username            string   `json:"username,omitzero"`
	PasswordVersion     int      `json:"password_wo_version,omitzero"`
}

var deliveryPointSchema = describe[DeliveryPoint](
	"A REST delivery point: a webhook that sends each message of its queues as an HTTP request, until it is accepted.",
	vpnAttribute(),
	Attribute{Name: "name", Key: true, check: checkObjectName, Doc: "Name of the delivery point."},
	Attribute{Name: "enabled", Default: true, Doc: "Whether it delivers."},
	Attribute{Name: "queue_binding", Doc: "A queue to consume. At least one.", Block: queueBindingSchema},
	Attribute{Name: "consumer", Doc: "An HTTP server to send to. At least one; they take turns.", Block: restConsumerSchema},
)

var queueBindingSchema = describe[QueueBinding]("",
	Attribute{Name: "queue", Required: true, Names: KindQueue, check: checkQueueName, Doc: "Name of a queue in the same VPN."},
	Attribute{Name: "request_target", Default: "/", check: checkRequestTarget,
		Doc: "Path and query of the requests, added to the consumer's `url`. `/` leaves that URL as it is."},
	Attribute{Name: "headers", check: checkHeaderValue, Doc: "Headers to add to each request."},
)

var restConsumerSchema = describe[RESTConsumer]("",
	Attribute{Name: "name", Required: true, check: checkObjectName, Doc: "Name of the consumer, as status shows it."},
	Attribute{Name: "url", Required: true, check: CheckURL, Doc: "`http` or `https` URL of the server."},
	Attribute{Name: "enabled", Default: true, Doc: "Whether it is sent requests."},
	Attribute{Name: "method", Default: http.MethodPost, values: []string{http.MethodPost, http.MethodPut}, Doc: "HTTP method."},
	Attribute{Name: "connections", Default: 3, min: 1, max: 1000,
		Doc: "Connections to keep, with one request at a time on each. Order is kept only with one consumer and one connection."},
	Attribute{Name: "retry_delay", Default: "3s", check: DurationUpTo("1h"), Doc: "How long a connection rests after a failure."},
	Attribute{Name: "timeout", Default: "30s", check: DurationUpTo("1h"), Doc: "How long a request may take."},
	Attribute{Name: "accepted_status_codes", min: 200, max: 299, Doc: "Statuses that acknowledge a message. Unset, any 2xx."},
	Attribute{Name: "rejected_status_codes", min: 400, max: 599,
		Doc: "Statuses that send a message straight to its queue's dead message queue, if it has one."},
	Attribute{Name: "username", check: checkUsername, Doc: "Username for Basic authentication."},
	Attribute{Name: "password", Type: Secret, check: checkPassword, Doc: "Password for Basic authentication."},
)

// Key implements [Spec].
func (p *DeliveryPoint) Key() Key { return NewKey(KindDeliveryPoint, p.VPN, p.Name) }

func (p *DeliveryPoint) references() []Reference {
	references := make([]Reference, len(p.Bindings))
	for i, b := range p.Bindings {
		references[i] = Reference{BlockPath("queue_binding", i) + "queue", NewKey(KindQueue, p.VPN, b.Queue)}
	}
	return references
}

func (p *DeliveryPoint) checkRules(r ruleChecker) {
	for i, b := range p.Bindings {
		if b.Queue != "" && slices.ContainsFunc(p.Bindings[:i], func(o QueueBinding) bool { return o.Queue == b.Queue }) {
			r.fail(BlockPath("queue_binding", i)+"queue", fmt.Sprintf("binds %q a second time", b.Queue))
		}
	}
	for i, c := range p.Consumers {
		if c.Name != "" && slices.ContainsFunc(p.Consumers[:i], func(o RESTConsumer) bool { return o.Name == c.Name }) {
			r.fail(BlockPath("consumer", i)+"name", fmt.Sprintf("names a second consumer %q", c.Name))
		}
	}
}

// reservedHeaders belong to the connection or, in the case of Authorization, would be stored as if it were no secret.
var reservedHeaders = []string{
	"Authorization", "Connection", "Content-Length", "Host", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

func (b *QueueBinding) checkRules(r ruleChecker) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(b.Headers)) {
		canonical := http.CanonicalHeaderKey(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			r.fail("headers", fmt.Sprintf("%q is not a valid header name", name))
		case slices.Contains(reservedHeaders, canonical) || strings.HasPrefix(canonical, "Pontoon-"):
			r.fail("headers", fmt.Sprintf("cannot set %q, which the broker sets itself", name))
		case seen[canonical]:
			r.fail("headers", fmt.Sprintf("sets %q twice, in different letter case", canonical))
		}
		seen[canonical] = true
	}
}

func (c *RESTConsumer) checkRules(r ruleChecker) {
	if c.AcceptedStatusCodes != nil && len(c.AcceptedStatusCodes) == 0 {
		r.fail("accepted_status_codes", "must not be empty, or no message could ever be delivered")
	}
	if r.hasSecret("password") && c.Username == "" {
		r.fail("username", "is required with a password", "password", "password"+WriteOnlySuffix)
	}
}

func (c *RESTConsumer) secretOwner() ([]string, string) { return []string{c.URL, c.Username}, c.Name }

// CheckURL reports why text is not an absolute HTTP URL. The error never repeats text, which may hold a password.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New(`must be an http or https URL, such as "https://example.com:8443"`)
	}
	port, _ := strconv.Atoi(u.Port())
	switch {
	case u.Port() != "" && (port < 1 || port > 65535):
		return errors.New("must have a port from 1 to 65535")
	case u.User != nil:
		return errors.New("must not hold a username or password: they have attributes of their own")
	}
	return checkURLText(text)
}

func checkRequestTarget(text string) error {
	const limit = 2000
	if len(text) > limit {
		return fmt.Errorf("is %d bytes long; the limit is %d", len(text), limit)
	}
	if _, err := url.ParseRequestURI(text); err != nil || !strings.HasPrefix(text, "/") {
		return errors.New(`must be a path that begins with "/", with an optional query and valid percent-encoding`)
	}
	return checkURLText(text)
}

func checkURLText(text string) error {
	if strings.ContainsAny(text, " #") {
		return errors.New(`must not contain a space or "#": write them as %20 and %23`)
	}
	return checkVisible(text)
}

func checkHeaderValue(text string) error {
	if !httpguts.ValidHeaderFieldValue(text) {
		return errors.New("must not contain control characters or line breaks")
	}
	return nil
}
