package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const maxBodyBytes = 128 << 20

// parameters returns the query. It refuses what it does not know, since a misspelt dry_run must never commit.
func (r request) parameters(known ...string) (url.Values, error) {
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
	body, err := io.ReadAll(io.LimitReader(transform.NewReader(r.Body, unicode.BOMOverride(transform.Nop)), maxBodyBytes+1))
	switch {
	case err != nil:
		return nil, problem(http.StatusBadRequest, "read the body: %v", err)
	case len(body) > maxBodyBytes:
		return nil, tooLarge
	case !utf8.Valid(body):
		return nil, problem(http.StatusBadRequest, "the body is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return nil, explainJSON(body, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, problem(http.StatusBadRequest, "the body goes on after its JSON value")
	}
	return body, nil
}

func explainJSON(body []byte, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return model.Faults{{Code: model.CodeInvalid, Attribute: wrong.Field, Detail: "must not be a JSON " + wrong.Value}}
	} else if ok {
		return problem(http.StatusBadRequest, "the body must be a JSON object, not a JSON %s", wrong.Value)
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return model.Faults{{Code: model.CodeInvalid, Attribute: strings.Trim(name, `"`), Detail: "is not a field of this request"}}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(body[:syntax.Offset], []byte("\n")), err)
	} else if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return problem(http.StatusBadRequest, "the body is not valid JSON: %v", err)
}
