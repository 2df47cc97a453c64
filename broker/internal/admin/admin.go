// Package admin serves the admin API, through which a broker's configuration is read and changed.
package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// operator is the name of the operator's token in the history.
const operator = "admin"

type api struct {
	engine    *engine.Engine
	tokenHash [sha256.Size]byte
}

// A request is an HTTP request whose token has been checked.
type request struct {
	*http.Request
	actor string
	query url.Values
}

// Handler returns the handler of the admin listener, which admits the holder of token.
func Handler(e *engine.Engine, token string) http.Handler {
	a := &api{engine: e, tokenHash: sha256.Sum256([]byte(token))}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/changesets", guarded(a, a.postChangeset, "dry_run"))
	mux.Handle("GET /v1/changesets", guarded(a, a.getHistory, "before", "limit"))
	mux.Handle("POST /v1/marks", guarded(a, a.postMarks))
	mux.Handle("GET /v1/config", guarded(a, a.getConfig))
	mux.Handle("GET /v1/objects/{kind}/{id...}", guarded(a, a.getObject))
	mux.Handle("GET /v1/status", guarded(a, a.getOverview, "vpn"))
	mux.Handle("GET /v1/queues/{id}/messages", guarded(a, a.browse, "after", "limit"))
	mux.Handle("POST /v1/queues/{id}/purge", guarded(a, a.purge))
	mux.Handle("POST /v1/queues/{id}/redrive", guarded(a, a.redrive, "origin"))
	mux.Handle("POST /v1/vpns/{id}/messages", guarded(a, a.publish))
	mux.Handle("GET /v1/sessions", guarded(a, a.getSessions, "vpn"))
	mux.Handle("DELETE /v1/sessions", guarded(a, a.deleteSession, "vpn", "client_id"))
	mux.HandleFunc("GET /healthz", a.getHealth)
	mux.HandleFunc("GET /readyz", a.getHealth)
	return withProblems(mux)
}

// guarded makes a handler that checks the token and the parameters, and writes what handle returns as JSON or as a problem.
func guarded[T any](a *api, handle func(request) (T, error), known ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		hash := sha256.Sum256([]byte(strings.TrimSpace(token)))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(hash[:], a.tokenHash[:]) != 1 {
			w.Header().Set("WWW-Authenticate", `Bearer realm="pontoon"`)
			writeProblem(w, problem(http.StatusUnauthorized, `the token is missing or wrong: send "Authorization: Bearer TOKEN"`))
			return
		}
		var result T
		query, err := parameters(r, known)
		if err == nil {
			result, err = handle(request{r, operator, query})
		}
		if err != nil {
			writeProblem(w, err)
			return
		}
		writeJSON(w, http.StatusOK, "application/json", result)
	})
}

func writeJSON(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // fails only if the client has gone
}

func (a *api) getHealth(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-a.engine.Done():
		writeProblem(w, engine.ErrStopped)
	default:
		fmt.Fprintln(w, "ok")
	}
}
