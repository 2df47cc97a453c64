// Package admin serves the admin API, through which a broker's configuration is read and changed.
package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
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
}

// Handler returns the handler of the admin listener, which admits the holder of token.
func Handler(e *engine.Engine, token string) http.Handler {
	a := &api{engine: e, tokenHash: sha256.Sum256([]byte(token))}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/changesets", guarded(a, a.postChangeset))
	mux.Handle("GET /v1/changesets", guarded(a, a.getHistory))
	mux.Handle("POST /v1/marks", guarded(a, a.postMarks))
	mux.Handle("GET /v1/config", guarded(a, a.getConfig))
	mux.Handle("GET /v1/objects/{kind}/{id...}", guarded(a, a.getObject))
	mux.HandleFunc("GET /healthz", a.getHealth)
	mux.HandleFunc("GET /readyz", a.getHealth)
	return withProblems(mux)
}

// guarded makes a handler that checks the token, and writes what handle returns as JSON or as a problem.
func guarded[T any](a *api, handle func(request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		hash := sha256.Sum256([]byte(strings.TrimSpace(token)))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(hash[:], a.tokenHash[:]) != 1 {
			w.Header().Set("WWW-Authenticate", `Bearer realm="pontoon"`)
			writeProblem(w, problem(http.StatusUnauthorized, `the token is missing or wrong: send "Authorization: Bearer TOKEN"`))
			return
		}
		result, err := handle(request{r, operator})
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

func (a *api) getConfig(r request) (*model.Listing, error) {
	if _, err := r.parameters(); err != nil {
		return nil, err
	}
	return a.engine.Listing(), nil
}

func (a *api) getObject(r request) (*model.Report, error) {
	kind := model.Kind(r.PathValue("kind"))
	if kind.Schema() == nil {
		return nil, problem(http.StatusBadRequest, "the kind must be one of %q, not %q", model.Kinds, kind)
	}
	key, err := model.ParseKey(kind, r.PathValue("id"))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "%v", err)
	}
	report := a.engine.Report(key)
	if report == nil {
		faults := model.Faults{{Code: model.CodeNotFound, Kind: kind, ID: key.ID, Detail: "does not exist"}}
		return nil, &model.Problem{Status: http.StatusNotFound, Detail: faults.Error(), Faults: faults}
	}
	return report, nil
}

func (a *api) getHistory(r request) (*model.History, error) {
	const defaultLimit, maxLimit = 100, 1000
	query, err := r.parameters("before", "limit")
	if err != nil {
		return nil, err
	}
	before, limit := uint64(0), defaultLimit
	if query.Has("before") {
		if before, err = strconv.ParseUint(query.Get("before"), 10, 64); err != nil {
			return nil, problem(http.StatusBadRequest, "before must be a revision, not %q", query.Get("before"))
		}
	}
	if query.Has("limit") {
		if limit, err = strconv.Atoi(query.Get("limit")); err != nil || limit < 1 || limit > maxLimit {
			return nil, problem(http.StatusBadRequest, "limit must be from 1 to %d, not %q", maxLimit, query.Get("limit"))
		}
	}
	return a.engine.History(before, limit)
}

func (a *api) postChangeset(r request) (*model.Receipt, error) {
	query, err := r.parameters("dry_run")
	if err != nil {
		return nil, err
	}
	apply := engine.Request{Actor: r.actor, IdempotencyKey: r.Header.Get("Idempotency-Key")}
	if query.Has("dry_run") {
		if apply.DryRun, err = strconv.ParseBool(query.Get("dry_run")); err != nil {
			return nil, problem(http.StatusBadRequest, "dry_run must be true or false, not %q", query.Get("dry_run"))
		}
	}
	if apply.Body, err = r.decode(&apply.Changeset); err != nil {
		return nil, err
	}
	return a.engine.Apply(r.Context(), apply)
}

func (a *api) postMarks(r request) (*model.Marked, error) {
	var marks model.Marks
	if _, err := r.parameters(); err != nil {
		return nil, err
	}
	if _, err := r.decode(&marks); err != nil {
		return nil, err
	}
	return a.engine.Mark(r.Context(), marks)
}
