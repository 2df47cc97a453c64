package admin

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A document is as much of OpenAPI 3.0 as the API needs.
type document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"info"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas  schemas                   `json:"schemas"`
		Security map[string]securityScheme `json:"securitySchemes"`
	} `json:"components"`
}

type securityScheme struct {
	Type   string `json:"type"`
	Scheme string `json:"scheme"`
}

type operation struct {
	ID          string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Description string                `json:"description,omitzero"`
	Security    []map[string][]string `json:"security,omitzero"`
	Parameters  []parameter           `json:"parameters,omitzero"`
	Body        *content              `json:"requestBody,omitzero"`
	Responses   map[string]*content   `json:"responses"`
}

type parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Required    bool    `json:"required,omitzero"`
	Description string  `json:"description"`
	Schema      *schema `json:"schema"`
}

type content struct {
	Description string           `json:"description"`
	Content     map[string]media `json:"content"`
}

type media struct {
	Schema *schema `json:"schema,omitzero"`
}

var parameterDocs = map[string]struct{ kind, doc string }{
	"kind":            {"string", "The kind of the object."},
	"id":              {"string", "The ID of the object, as one path-escaped segment."},
	"name":            {"string", "The name of the token."},
	"dry_run":         {"boolean", "Whether to check the changeset and change nothing."},
	"before":          {"integer", "The next of the previous page."},
	"after":           {"string", "The next of the previous page."},
	"limit":           {"integer", "The size of the page, from 1 to 1000. The default is 100."},
	"vpn":             {"string", "The name of a VPN."},
	"topic":           {"string", "The topic of the message."},
	"client_id":       {"string", "The client ID of the session."},
	"origin":          {"string", "The queue in which the messages died."},
	"Idempotency-Key": {"string", "Makes a repeat of the request return the first receipt."},
}

func describeParameter(name, in string) parameter {
	return parameter{name, in, in == "path", parameterDocs[name].doc, &schema{Type: parameterDocs[name].kind}}
}

var wildcard = regexp.MustCompile(`\{(\w+)\}`)

func describeAPI(routes []endpoint) *document {
	d := &document{OpenAPI: "3.0.3", Paths: map[string]map[string]operation{}}
	d.Info.Title, d.Info.Version = "Pontoon admin API", "1"
	d.Components.Schemas, d.Components.Security = schemas{}, map[string]securityScheme{"token": {"http", "bearer"}}
	holding := func(description, mediaType string, t reflect.Type) *content {
		return &content{description, map[string]media{mediaType: {d.Components.Schemas.of(t)}}}
	}
	for _, r := range routes {
		method, path, _ := strings.Cut(strings.Replace(r.pattern, "...", "", 1), " ")
		op := operation{ID: r.name, Summary: r.summary, Responses: map[string]*content{
			"200":     holding("Success.", r.answerType, r.answer),
			"default": holding("An RFC 9457 problem document.", problemType, reflect.TypeFor[model.Problem]()),
		}}
		if r.access != anyone {
			op.Description, op.Security = "Needs "+needs[r.access]+".", []map[string][]string{{"token": {}}}
		}
		for _, match := range wildcard.FindAllStringSubmatch(path, -1) {
			op.Parameters = append(op.Parameters, describeParameter(match[1], "path"))
		}
		for _, name := range r.query {
			op.Parameters = append(op.Parameters, describeParameter(name, "query"))
		}
		if r.body == reflect.TypeFor[model.Changeset]() {
			op.Parameters = append(op.Parameters, describeParameter("Idempotency-Key", "header"))
		}
		if r.body != nil {
			op.Body = holding("An unknown field is an error.", jsonType, r.body)
		}
		if d.Paths[path] == nil {
			d.Paths[path] = map[string]operation{}
		}
		d.Paths[path][strings.ToLower(method)] = op
	}
	return d
}

func (a *api) getDocument(*request) (*document, error) { return a.document(), nil }
