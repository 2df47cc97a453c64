package admin

import (
	"net/http"
	"strconv"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/export"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
)

func (a *api) getConfig(r *request) (*model.Listing, error) {
	return a.engine.Listing(r.token.Scope), nil
}

func (a *api) getObject(r *request) (*model.Report, error) {
	kind := model.Kind(r.PathValue("kind"))
	if kind.Schema() == nil {
		return nil, problem(http.StatusBadRequest, "the kind must be one of %q, not %q", model.Kinds, kind)
	}
	key, err := r.key(kind)
	if err != nil {
		return nil, err
	}
	report := a.engine.Report(key)
	if report == nil {
		return nil, notFound(key)
	}
	return report, nil
}

func (a *api) getHCL(r *request) (*export.Snippet, error) {
	report, err := a.getObject(r)
	if err != nil {
		return nil, err
	}
	return export.Resource(report.Object), nil
}

func (a *api) getRoute(r *request) (*route.Answer, error) {
	vpn := r.query.Get("vpn")
	if vpn == "" {
		return nil, problem(http.StatusBadRequest, "vpn is required")
	}
	if _, err := r.scope(vpn); err != nil {
		return nil, err
	}
	stops, err := route.Find(a.engine.Listing(r.token.Scope), vpn, r.query.Get("topic"))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "%v", err)
	}
	return &route.Answer{Stops: stops}, nil
}

func (a *api) getOverview(r *request) (*model.Overview, error) {
	scope, err := r.scope(r.query.Get("vpn"))
	if err != nil {
		return nil, err
	}
	return a.engine.Overview(scope), nil
}

func (a *api) getHistory(r *request) (*model.History, error) {
	limit, err := r.limit()
	if err != nil {
		return nil, err
	}
	var before uint64
	if r.query.Has("before") {
		if before, err = strconv.ParseUint(r.query.Get("before"), 10, 64); err != nil {
			return nil, problem(http.StatusBadRequest, "before must be a revision, not %q", r.query.Get("before"))
		}
	}
	return a.engine.History(r.token.Scope, before, limit)
}

func (a *api) postChangeset(r *request) (*model.Receipt, error) {
	apply := engine.Request{Actor: r.token.Name, Scope: r.token.Scope, IdempotencyKey: r.Header.Get("Idempotency-Key")}
	var err error
	if r.query.Has("dry_run") {
		if apply.DryRun, err = strconv.ParseBool(r.query.Get("dry_run")); err != nil {
			return nil, problem(http.StatusBadRequest, "dry_run must be true or false, not %q", r.query.Get("dry_run"))
		}
	}
	if err := r.require(admins); err != nil && !apply.DryRun {
		return nil, err
	}
	if apply.Body, err = r.decode(&apply.Changeset); err != nil {
		return nil, err
	}
	return a.engine.Apply(r.Context(), apply)
}

func (a *api) postMarks(r *request) (*model.Marked, error) {
	var marks model.Marks
	if _, err := r.decode(&marks); err != nil {
		return nil, err
	}
	for _, m := range marks.Objects {
		if err := r.within(m.VPN()); err != nil {
			return nil, err
		}
	}
	return a.engine.Mark(r.Context(), marks)
}
