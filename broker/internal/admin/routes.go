package admin

import (
	"net/http"
	"reflect"

	"github.com/klauspost/compress/gzhttp"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// An endpoint has all that there is to say of a route, for the mux and for the OpenAPI document alike.
type endpoint struct {
	name, pattern, summary string
	access                 access
	query                  []string
	handler
}

type handler struct {
	serve func(http.ResponseWriter, *request) error
	// body and answer are nil where there is no JSON.
	body, answer reflect.Type
	answerType   string
}

func (a *api) routes() []endpoint {
	query := func(names ...string) []string { return names }
	return []endpoint{
		{"applyChangeset", "POST /v1/changesets", "Applies a changeset whole or not at all. Unless it is a dry run, it needs the role admin.",
			planners, query("dry_run"), taking[model.Changeset](answering(a.postChangeset))},
		{"getHistory", "GET /v1/changesets", "Returns the receipts of past changesets, newest first.", planners, query("before", "limit"), compressed(answering(a.getHistory))},
		{"mark", "POST /v1/marks", "Sets the source and address of objects.", admins, nil, taking[model.Marks](answering(a.postMarks))},
		{"getConfig", "GET /v1/config", "Returns every object, at one revision.", planners, nil, compressed(answering(a.getConfig))},
		{"getObject", "GET /v1/objects/{kind}/{id...}", "Returns one object with its status.", planners, nil, answering(a.getObject)},
		{"getHCL", "GET /v1/hcl/{kind}/{id...}", "Returns one object as a Terraform resource.", planners, nil, answering(a.getHCL)},
		{"getRoute", "GET /v1/route", "Returns where a guaranteed message would go.", planners, query("vpn", "topic"), answering(a.getRoute)},
		{"getStatus", "GET /v1/status", "Returns the status of VPNs, queues, bridges and delivery points.", planners, query("vpn"), compressed(answering(a.getOverview))},
		{"listConsumers", "GET /v1/queues/{id}/consumers", "Lists a queue's consumers.", planners, nil, answering(a.getConsumers)},
		{"browse", "GET /v1/queues/{id}/messages", "Returns a queue's messages without consuming them.", admins, query("after", "limit"), answering(a.browse)},
		{"purge", "POST /v1/queues/{id}/purge", "Deletes every message of a queue.", admins, nil, answering(a.purge)},
		{"redrive", "POST /v1/queues/{id}/redrive", "Moves dead messages back to their queues.", admins, query("origin"), answering(a.redrive)},
		{"publish", "POST /v1/vpns/{id}/messages", "Publishes a message.", admins, nil, taking[model.Envelope](answering(a.publish))},
		{"listSessions", "GET /v1/sessions", "Lists MQTT sessions.", planners, query("vpn"), answering(a.getSessions)},
		{"deleteSession", "DELETE /v1/sessions", "Deletes an MQTT session with its messages.", admins, query("vpn", "client_id"), answering(a.deleteSession)},
		{"createToken", "POST /v1/tokens", "Creates a token, and returns its secret this once.", owners, nil, taking[model.TokenRequest](answering(a.createToken))},
		{"listTokens", "GET /v1/tokens", "Lists the tokens.", owners, nil, answering(a.getTokens)},
		{"revokeToken", "DELETE /v1/tokens/{name}", "Revokes a token.", owners, nil, answering(a.revokeToken)},
		{"backUp", "GET /v1/backup", "Returns all data at one moment, secrets included.", owners, nil, handler{serve: a.getBackup, answerType: model.BackupType}},
		{"getMetrics", "GET /metrics", "Returns metrics for Prometheus.", planners, nil, handler{serve: a.getMetrics, answerType: "text/plain"}},
		{"getHealth", "GET /healthz", "Answers while the broker runs.", anyone, nil, handler{serve: a.getHealth, answerType: "text/plain"}},
		{"getReadiness", "GET /readyz", "Answers with 200 while this process serves clients, and with 503 while it stands by.", anyone, nil, handler{serve: a.getHealth, answerType: "text/plain"}},
		{"getOpenAPI", "GET /openapi.json", "Returns this document.", anyone, nil, handler{serve: answering(a.getDocument).serve, answerType: jsonType}},
	}
}

const jsonType = "application/json"

// answering makes a handler that writes what handle returns as JSON.
func answering[T any](handle func(*request) (*T, error)) handler {
	return handler{answer: reflect.TypeFor[T](), answerType: jsonType, serve: func(w http.ResponseWriter, r *request) error {
		answer, err := handle(r)
		if err == nil {
			writeJSON(w, http.StatusOK, jsonType, answer)
		}
		return err
	}}
}

func taking[T any](h handler) handler {
	h.body = reflect.TypeFor[T]()
	return h
}

// compressed is for an answer that grows with the configuration.
func compressed(h handler) handler {
	serve := h.serve
	h.serve = func(w http.ResponseWriter, r *request) (err error) {
		gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { err = serve(w, r) }))(w, r.Request)
		return err
	}
	return h
}
