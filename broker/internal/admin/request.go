package admin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/jsonbody"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/upload"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const maxBodyBytes = 128 << 20

// A request is an HTTP request whose token and parameters have been checked.
type request struct {
	*http.Request
	api     *api
	token   *model.Token
	query   url.Values
	release func() // the memory of its body
}

// parameters returns the query. It refuses what it does not know, since a misspelt dry_run must never commit.
func parameters(r *http.Request, known []string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, problem(http.StatusBadRequest, "the query is malformed: %v", err)
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, problem(http.StatusBadRequest, "%q is not a parameter of this route, which has %q", name, known)
		}
		if len(values) > 1 {
			return nil, problem(http.StatusBadRequest, "%s is given more than once", name)
		}
	}
	return query, nil
}

// decode reads the body as one JSON value with no unknown fields, and returns its text. With nothing to read
// it into, it must be empty or have no field.
func (r *request) decode(into any) ([]byte, error) {
	body, release, err := upload.Read(func(ctx context.Context, size int64) (func(), error) {
		return r.api.engine.Expect(ctx, "token "+r.token.Name, size)
	}, r.Request, maxBodyBytes)
	if errors.Is(err, upload.ErrTooLarge) {
		return nil, problem(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", maxBodyBytes)
	} else if err != nil {
		return nil, problem(http.StatusBadRequest, "%v", err)
	}
	r.release = release
	if _, err := r.api.authenticate(r.Request); err != nil { // the token may have been revoked while the body came
		return nil, err
	}
	if into == nil && len(body) == 0 {
		return nil, nil
	} else if into == nil {
		into = &struct{}{}
	}
	if err = jsonbody.Decode(body, into); err != nil && !errors.As(err, &model.Faults{}) {
		err = problem(http.StatusBadRequest, "%v", err)
	}
	return body, err
}

// limit returns the size of a page.
func (r *request) limit() (int, error) {
	const defaultLimit, maxLimit = 100, 1000
	if !r.query.Has("limit") {
		return defaultLimit, nil
	}
	limit, err := strconv.Atoi(r.query.Get("limit"))
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, problem(http.StatusBadRequest, "limit must be from 1 to %d, not %q", maxLimit, r.query.Get("limit"))
	}
	return limit, nil
}

// key returns the object of a kind that the path's id names.
func (r *request) key(kind model.Kind) (model.Key, error) {
	key, err := model.ParseKey(kind, r.PathValue("id"))
	if err != nil {
		return key, problem(http.StatusBadRequest, "%v", err)
	}
	return key, r.within(key.VPN())
}

// scope returns that of one VPN, which must exist, or the token's own if the name is empty.
func (r *request) scope(vpn string) (model.Scope, error) {
	if vpn == "" {
		return r.token.Scope, nil
	}
	if err := r.within(vpn); err != nil {
		return nil, err
	}
	if key := model.NewKey(model.KindVPN, vpn); !r.api.engine.Exists(key) {
		return nil, notFound(key)
	}
	return model.Scope{vpn}, nil
}
