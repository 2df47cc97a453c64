package rdp

import (
	"cmp"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/substitution"
)

// A route is what a version of a binding adds to each request.
type route struct {
	target  substitution.Template
	headers map[string]substitution.Template
}

func newRoute(spec model.QueueBinding) *route {
	parse := func(text string) substitution.Template {
		if !spec.Substitution {
			return substitution.Literal(text)
		}
		template, _ := substitution.Parse(text) // the model has checked it
		return template
	}
	r := &route{target: parse(spec.RequestTarget), headers: map[string]substitution.Template{}}
	for name, value := range spec.Headers {
		r.headers[name] = parse(value)
	}
	return r
}

// address returns the URL and the headers of a request for a delivery.
func (r *route) address(base string, d engine.Delivery) (string, http.Header) {
	id := d.ID.String()
	values := &substitution.Values{
		Topic: d.Topic, MessageID: cmp.Or(d.MessageID, id), CorrelationID: d.CorrelationID, Now: time.Now(),
		Property: func(name string) string {
			for _, p := range d.Properties {
				if p.Name == name {
					return p.Value
				}
			}
			return ""
		},
	}
	h := http.Header{"User-Agent": {"Pontoon"}, "Pontoon-Delivery-Id": {id}, "Pontoon-Delivery-Count": {strconv.Itoa(d.Count)}}
	headers.Write(h, d.Message)
	for name, template := range r.headers {
		// The binding's header replaces the publisher's, in whatever letter case that is.
		maps.DeleteFunc(h, func(other string, _ []string) bool { return strings.EqualFold(name, other) })
		h.Set(name, headers.Value(template.Text(values)))
	}
	return joinTarget(base, r.target.Target(values)), h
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
