// Package client calls a broker's admin API. It retries what is safe to retry, which idempotency keys make of
// changesets, and believes an answer only if it has the shape of a broker's.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Client calls one broker. It is safe for concurrent use.
type Client struct {
	settings   Settings
	http, once *retryablehttp.Client
	transport  *members
}

// New returns a client. It does not contact the broker.
func New(settings Settings) (*Client, error) {
	settings.URL, settings.Token = strings.TrimSpace(settings.URL), model.TrimToken(settings.Token)
	if err := settings.check(); err != nil {
		return nil, err
	}
	tlsConfig, err := settings.tlsConfig()
	if err != nil {
		return nil, err
	}
	h := retryablehttp.NewClient()
	h.Logger = nil
	h.RetryMax, h.RetryWaitMin, h.RetryWaitMax = settings.Retries, 100*time.Millisecond, 5*time.Second
	h.ErrorHandler = retryablehttp.PassthroughErrorHandler
	h.HTTPClient.Timeout = settings.Timeout
	h.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	h.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if errors.Is(err, errNoneServes) {
			return false, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	transport := &members{Transport: h.HTTPClient.Transport.(*http.Transport), urls: splitURLs(settings.URL)}
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = tlsConfig, 32
	h.HTTPClient.Transport = wholeAnswers{transport}
	once := &retryablehttp.Client{HTTPClient: h.HTTPClient, CheckRetry: h.CheckRetry, ErrorHandler: h.ErrorHandler}
	return &Client{settings: settings, http: h, once: once, transport: transport}, nil
}

// wholeAnswers reads each body as part of its round trip, so that an answer that breaks off is retried like a lost one.
type wholeAnswers struct{ next http.RoundTripper }

func (t wholeAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// Settings returns what the client was made from.
func (c *Client) Settings() Settings { return c.settings }

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// A call is one request. The broker's refusal is returned as a *[model.Problem].
type call struct {
	method, path   string
	body           any // sent as JSON, unless it is nil
	idempotencyKey string
	// once is for a request that must not be repeated.
	once bool
}

func fetch[T any](ctx context.Context, c *Client, call call) (*T, error) {
	answer := new(T)
	if err := c.do(ctx, call, answer); err != nil {
		return nil, err
	}
	return answer, nil
}

func (c *Client) do(ctx context.Context, call call, answer any) error {
	via := c.http
	if call.once {
		via = c.once
	}
	response, err := c.send(ctx, call, via.Do)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK && mediaType(response) == "application/json" && json.NewDecoder(response.Body).Decode(answer) == nil {
		return nil
	}
	return c.refusal(response)
}

func (c *Client) send(ctx context.Context, call call, do func(*retryablehttp.Request) (*http.Response, error)) (*http.Response, error) {
	var body []byte
	if call.body != nil {
		var err error
		if body, err = json.Marshal(call.body); err != nil {
			return nil, err
		}
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, call.method, call.path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.settings.Token)
	request.Header.Set("Content-Type", "application/json")
	if call.idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", call.idempotencyKey)
	}
	response, err := do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the broker at %s: %w", c.settings.URL, err)
	}
	return response, nil
}

func mediaType(response *http.Response) string {
	name, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return name
}

// refusal returns the error of an answer that is not what was asked for.
func (c *Client) refusal(response *http.Response) error {
	if response.StatusCode == http.StatusBadRequest && response.TLS == nil && mediaType(response) == "" {
		return fmt.Errorf("%s answered with %s: if the broker speaks TLS, the URL must begin with https", c.settings.URL, response.Status)
	}
	problem := &model.Problem{}
	if mediaType(response) != "application/problem+json" || json.NewDecoder(response.Body).Decode(problem) != nil || problem.Detail == "" {
		return c.notABroker(fmt.Sprintf("%s (%s)", response.Status, mediaType(response)))
	}
	if problem.Status == http.StatusUnauthorized {
		problem.Detail = fmt.Sprintf("the broker at %s does not accept the token: %s", c.settings.URL, problem.Detail)
	}
	return problem
}

func (c *Client) notABroker(answer string) error {
	return fmt.Errorf("%s answered with %s, which is not an answer of Pontoon's admin API: check the URL and any proxy on the way",
		c.settings.URL, answer)
}
