package admin

import (
	"errors"
	"net/http"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// onQueue does something to the queue that the path names.
func onQueue[T any](r *request, do func(model.Key) (*T, error)) (*T, error) {
	key, err := r.key(model.KindQueue)
	if err != nil {
		return nil, err
	}
	result, err := do(key)
	switch {
	case errors.Is(err, engine.ErrNoQueue):
		err = notFound(key)
	case errors.Is(err, engine.ErrCursor):
		err = problem(http.StatusBadRequest, "%v", err)
	}
	return result, err
}

func (a *api) browse(r *request) (*model.Page, error) {
	limit, err := r.limit()
	if err != nil {
		return nil, err
	}
	return onQueue(r, func(key model.Key) (*model.Page, error) { return a.engine.Browse(key, r.query.Get("after"), limit) })
}

func (a *api) getConsumers(r *request) (*model.Consumers, error) {
	return onQueue(r, a.engine.Consumers)
}

func (a *api) purge(r *request) (*model.Purged, error) {
	return onQueue(r, func(key model.Key) (*model.Purged, error) { return a.engine.Purge(r.Context(), key) })
}

func (a *api) redrive(r *request) (*model.Redriven, error) {
	return onQueue(r, func(key model.Key) (*model.Redriven, error) {
		return a.engine.Redrive(r.Context(), key, r.query.Get("origin"))
	})
}

func (a *api) publish(r *request) (*model.Published, error) {
	vpn := r.PathValue("id")
	if _, err := r.scope(vpn); err != nil {
		return nil, err
	}
	var envelope model.Envelope
	if _, err := r.decode(&envelope); err != nil {
		return nil, err
	}
	m, err := envelope.Open()
	if err != nil {
		return nil, problem(http.StatusUnprocessableEntity, "%v", err)
	}
	result := a.engine.Trusted(vpn).PublishAll(r.Context(), engine.Publication{Messages: []*model.Message{m}})
	if result.Err != nil && !errors.Is(result.Err, engine.ErrStopped) && !errors.Is(result.Err, engine.ErrNotStored) {
		return nil, problem(http.StatusConflict, "the message was refused: %v", result.Err)
	}
	return &model.Published{Routed: result.Unrouted == 0}, result.Err
}

func (a *api) getSessions(r *request) (*model.Sessions, error) {
	scope, err := r.scope(r.query.Get("vpn"))
	if err != nil {
		return nil, err
	}
	return a.engine.Sessions(scope), nil
}

// deleteSession takes its names from the query, since a client ID may be any text, ".." included.
func (a *api) deleteSession(r *request) (*model.Session, error) {
	vpn, id := r.query.Get("vpn"), r.query.Get("client_id")
	if vpn == "" || id == "" {
		return nil, problem(http.StatusBadRequest, "vpn and client_id are required")
	}
	if err := r.within(vpn); err != nil {
		return nil, err
	}
	session, err := a.engine.DeleteSession(vpn, id)
	if err == nil && session == nil {
		err = problem(http.StatusNotFound, "VPN %q has no session %q", vpn, id)
	}
	return session, err
}
