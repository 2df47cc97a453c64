// Package upload reads the body of an HTTP request within the engine's budget for large messages.
package upload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// ErrTooLarge tells that a body is past its limit.
var ErrTooLarge = errors.New("the body is too large")

// Expect is the function of that name of an engine or a connection.
type Expect func(ctx context.Context, size int64) (release func(), err error)

// Read returns a body of at most limit bytes. Unless it fails, the caller calls release when the request is answered.
func Read(expect Expect, r *http.Request, limit int64) (body []byte, release func(), err error) {
	if r.ContentLength > limit {
		return nil, nil, ErrTooLarge
	}
	if r.ContentLength < 0 {
		return readChunked(expect, r, limit)
	}
	if release, err = expect(r.Context(), r.ContentLength); err != nil {
		return nil, nil, err
	}
	body = make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		release()
		return nil, nil, fmt.Errorf("read the body: %w", err)
	}
	return body, release, nil
}

// readChunked has to expect the largest body, once it has seen that this one is not small.
func readChunked(expect Expect, r *http.Request, limit int64) (_ []byte, release func(), err error) {
	var body bytes.Buffer
	if _, err = io.CopyN(&body, r.Body, engine.LargeBytes); errors.Is(err, io.EOF) {
		return body.Bytes(), func() {}, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("read the body: %w", err)
	}
	if release, err = expect(r.Context(), limit); err != nil {
		return nil, nil, err
	}
	switch _, err = io.CopyN(&body, r.Body, limit+1-engine.LargeBytes); {
	case errors.Is(err, io.EOF):
		return body.Bytes(), release, nil
	case err == nil:
		err = ErrTooLarge
	default:
		err = fmt.Errorf("read the body: %w", err)
	}
	release()
	return nil, nil, err
}
