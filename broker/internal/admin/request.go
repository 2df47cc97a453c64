package admin

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/jsonbody"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const maxBodyBytes = 128 << 20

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

// decode reads the body as one JSON value with no unknown fields, and returns its text.
func (r request) decode(into any) ([]byte, error) {
	tooLarge := problem(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", maxBodyBytes)
	if r.ContentLength > maxBodyBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "read the body: %v", err)
	} else if len(body) > maxBodyBytes {
		return nil, tooLarge
	}
	if err = jsonbody.Decode(body, into); err != nil && !errors.As(err, &model.Faults{}) {
		err = problem(http.StatusBadRequest, "%v", err)
	}
	return body, err
}

// limit returns the size of a page.
func (r request) limit() (int, error) {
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
func (r request) key(kind model.Kind) (model.Key, error) {
	key, err := model.ParseKey(kind, r.PathValue("id"))
	if err != nil {
		return key, problem(http.StatusBadRequest, "%v", err)
	}
	return key, nil
}
