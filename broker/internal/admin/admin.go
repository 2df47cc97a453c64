// Package admin serves the admin API, through which a broker's configuration is read and changed.
package admin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/metrics"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

type api struct {
	engine       *engine.Engine
	metrics      *metrics.Metrics
	operatorHash [sha256.Size]byte
	document     func() *document
}

// Handler returns the handler of the admin listener, which admits the operator's token and those that the engine holds.
func Handler(e *engine.Engine, m *metrics.Metrics, operatorToken string) http.Handler {
	a := &api{engine: e, metrics: m, operatorHash: sha256.Sum256([]byte(operatorToken))}
	a.document = sync.OnceValue(func() *document { return describeAPI(a.routes()) })
	mux := http.NewServeMux()
	for _, r := range a.routes() {
		mux.HandleFunc(r.pattern, func(w http.ResponseWriter, hr *http.Request) {
			if err := a.serve(w, hr, r); err != nil {
				writeProblem(w, err)
			}
		})
	}
	return withProblems(mux)
}

func (a *api) serve(w http.ResponseWriter, hr *http.Request, route endpoint) (err error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	r := &request{Request: hr, api: a, release: func() {}}
	defer func() { r.release() }()
	if route.access != anyone {
		if r.token, err = a.authenticate(hr); err != nil {
			w.Header().Set("WWW-Authenticate", `Bearer realm="pontoon"`)
			return err
		}
		if err := r.require(route.access); err != nil {
			return err
		}
		if r.query, err = parameters(hr, route.query); err != nil {
			return err
		}
		if route.body == nil && hr.ContentLength != 0 { // a purge must not take {"dry_run": true} in silence
			if _, err := r.decode(nil); err != nil {
				return err
			}
		}
	}
	return route.serve(w, r)
}

func writeJSON[T any](w http.ResponseWriter, status int, contentType string, body T) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // fails only if the client has gone
}

func (a *api) getHealth(w http.ResponseWriter, _ *request) error {
	select {
	case <-a.engine.Done():
		return engine.ErrStopped
	default:
		fmt.Fprintln(w, "ok")
		return nil
	}
}

func (a *api) getMetrics(w http.ResponseWriter, r *request) error {
	a.metrics.Handler(a.engine, r.token.Scope).ServeHTTP(w, r.Request)
	return nil
}

func (a *api) getBackup(w http.ResponseWriter, _ *request) error {
	w.Header().Set("Content-Type", model.BackupType)
	if a.engine.Backup(w) != nil {
		panic(http.ErrAbortHandler) // the status has been sent
	}
	return nil
}

// Standby returns the handler of a process that waits to take over from another. It is healthy, and not ready.
func Standby() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Cache-Control", "no-store"); r.URL.Path == "/healthz" {
			fmt.Fprintln(w, "ok")
			return
		}
		writeProblem(w, problem(http.StatusServiceUnavailable, "this process is standing by: list the URLs of all of the broker's processes, with commas between them"))
	})
}
