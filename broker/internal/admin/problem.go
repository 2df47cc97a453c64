package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const problemType = "application/problem+json"

func problem(status int, format string, args ...any) error {
	return &model.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func notFound(key model.Key) error {
	faults := model.Faults{{Code: model.CodeNotFound, Kind: key.Kind, ID: key.ID, Detail: "does not exist"}}
	return &model.Problem{Status: http.StatusNotFound, Detail: faults.Error(), Faults: faults}
}

func writeProblem(w http.ResponseWriter, err error) {
	p := &model.Problem{Status: http.StatusInternalServerError, Detail: err.Error()}
	switch {
	case errors.As(err, &p):
	case errors.As(err, &p.Faults):
		p.Status = http.StatusConflict
		if slices.ContainsFunc(p.Faults, func(f model.Fault) bool { return !f.Code.Conflict() }) {
			p.Status = http.StatusUnprocessableEntity
		}
		if p.Detail = p.Faults[0].Error(); len(p.Faults) > 1 {
			p.Detail += fmt.Sprintf(" (and %s)", model.Count(len(p.Faults)-1, "more fault"))
		}
	case errors.As(err, new(engine.OutOfScope)):
		p.Status = http.StatusForbidden
	case errors.Is(err, engine.ErrStopped), errors.Is(err, engine.ErrNotStored), errors.Is(err, context.Canceled):
		p.Status = http.StatusServiceUnavailable
	}
	p.Title = http.StatusText(p.Status)
	writeJSON(w, p.Status, problemType, p)
}

// withProblems answers a request that the mux has no route for with a problem, as every other error is.
func withProblems(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			writeProblem(w, problem(http.StatusNotFound, "the admin API has no route %s", r.URL.EscapedPath()))
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		writeProblem(w, problem(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or ")))
	})
}
