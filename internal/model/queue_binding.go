package model

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/substitution"
)

// A QueueBinding is a queue that a delivery point consumes.
type QueueBinding struct {
	Queue         string            `json:"queue"`
	RequestTarget string            `json:"request_target"`
	Headers       map[string]string `json:"headers,omitzero"`
	Substitution  bool              `json:"substitution"`
}

var queueBindingSchema = describe[QueueBinding]("",
	Attribute{Name: "queue", Required: true, Names: KindQueue, check: checkQueueName, Doc: "Name of a queue in the same VPN."},
	Attribute{Name: "request_target", Default: "/",
		Doc: "Path and query of the requests, added to the consumer's `url`. `/` leaves that URL as it is."},
	Attribute{Name: "headers", check: checkHeaderValue, Doc: "Headers to add to each request."},
	Attribute{Name: "substitution", Default: false,
		Doc: "Whether expressions such as `${topic(2)}` in `request_target` and `headers` are expanded. In HCL, write `$${…}`."},
)

// reservedHeaders belong to the connection.
var reservedHeaders = []string{"Connection", "Content-Length", "Host", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func (b *QueueBinding) checkRules(r ruleChecker) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(b.Headers)) {
		canonical := http.CanonicalHeaderKey(name)
		switch err := checkHeaderName(name); {
		case err != nil:
			r.fail("headers", err.Error())
		case canonical == "Authorization":
			r.fail("headers", "would keep Authorization as if it were no secret: use a consumer's auth_header_name")
		case seen[canonical]:
			r.fail("headers", fmt.Sprintf("sets %q twice, in different letter case", canonical))
		}
		seen[canonical] = true
	}
	b.checkTemplates(r)
}

func checkHeaderValue(text string) error {
	if !httpguts.ValidHeaderFieldValue(text) {
		return errors.New("must not contain control characters or line breaks")
	}
	return nil
}

// checkTemplates checks the target, and the header values if they have expressions.
func (b *QueueBinding) checkTemplates(r ruleChecker) {
	target := b.RequestTarget
	if b.Substitution {
		template, err := substitution.Parse(target)
		if err != nil {
			r.fail("request_target", "has a bad expression: "+err.Error())
		}
		target = template.Target(&substitution.Values{Topic: "topic", Property: func(string) string { return "" }})
		for _, name := range slices.Sorted(maps.Keys(b.Headers)) {
			if _, err := substitution.Parse(b.Headers[name]); err != nil {
				r.fail("headers", fmt.Sprintf("has a bad expression in %q: %v", name, err))
			}
		}
	} else if strings.Contains(target, "${") {
		r.fail("request_target", "has an expression, which needs substitution = true", "substitution")
	}
	if err := checkRequestTarget(target); err != nil {
		r.fail("request_target", err.Error(), "substitution")
	}
}

// checkHeaderName refuses a name that is malformed, or that the broker sets itself.
func checkHeaderName(name string) error {
	switch canonical := http.CanonicalHeaderKey(name); {
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("has %q, which is not a valid header name", name)
	case slices.Contains(reservedHeaders, canonical) || strings.HasPrefix(canonical, "Pontoon-"):
		return fmt.Errorf("cannot set %q, which the broker sets itself", name)
	}
	return nil
}
