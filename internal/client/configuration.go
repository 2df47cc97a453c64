package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"net/url"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Config returns the whole configuration.
func (c *Client) Config(ctx context.Context) (*model.Listing, error) {
	listing, err := fetch[model.Listing](ctx, c, call{method: http.MethodGet, path: "/v1/config"})
	if err != nil {
		return nil, err
	}
	if listing.BrokerID == "" || listing.Objects == nil {
		return nil, c.notABroker("other JSON")
	}
	return listing, nil
}

// Object returns one object with its status, or nil if the broker says that there is none.
func (c *Client) Object(ctx context.Context, key model.Key) (*model.Report, error) {
	report, err := fetch[model.Report](ctx, c, call{method: http.MethodGet, path: fmt.Sprintf("/v1/objects/%s/%s", key.Kind, url.PathEscape(key.ID))})
	switch {
	case Faults(err).Has(model.CodeNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case report.BrokerID == "" || report.Key != key:
		return nil, c.notABroker("other JSON")
	}
	return report, nil
}

// History returns up to limit receipts, newest first, from before a revision or, if that is 0, from now.
func (c *Client) History(ctx context.Context, before uint64, limit int) (*model.History, error) {
	history, err := fetch[model.History](ctx, c, call{method: http.MethodGet, path: fmt.Sprintf("/v1/changesets?before=%d&limit=%d", before, limit)})
	if err != nil {
		return nil, err
	}
	if history.Changesets == nil {
		return nil, c.notABroker("other JSON")
	}
	return history, nil
}

// Receipts yields the history as [Client.History] does, page after page. A limit of 0 means all of it.
func (c *Client) Receipts(ctx context.Context, before uint64, limit int) iter.Seq2[*model.Receipt, error] {
	const pageSize = 200
	return func(yield func(*model.Receipt, error) bool) {
		for left := cmp.Or(limit, math.MaxInt); left > 0; left -= pageSize {
			page, err := c.History(ctx, before, min(left, pageSize))
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Changesets {
				if !yield(&page.Changesets[i], nil) {
					return
				}
			}
			if before = page.Next; before == 0 {
				return
			}
		}
	}
}

// Commit applies a changeset, once however often the request has to be repeated.
func (c *Client) Commit(ctx context.Context, cs model.Changeset) (*model.Receipt, error) {
	return c.Send(ctx, cs, Options{IdempotencyKey: rand.Text()})
}

// Options say how to send a changeset.
type Options struct {
	DryRun         bool
	IdempotencyKey string
}

// Send posts a changeset. [Faults] extracts the reasons from the error of a refused one.
func (c *Client) Send(ctx context.Context, cs model.Changeset, options Options) (*model.Receipt, error) {
	path := fmt.Sprintf("/v1/changesets?dry_run=%t", options.DryRun)
	receipt, err := fetch[model.Receipt](ctx, c, call{method: http.MethodPost, path: path, body: cs, idempotencyKey: options.IdempotencyKey})
	if err != nil {
		return nil, err
	}
	if receipt.BrokerID == "" || len(receipt.Changes) == 0 {
		return nil, c.notABroker("other JSON")
	}
	return receipt, nil
}

// Mark tells the broker what a source has recorded.
func (c *Client) Mark(ctx context.Context, marks model.Marks) error {
	return c.do(ctx, call{method: http.MethodPost, path: "/v1/marks", body: marks}, &model.Marked{})
}

// Faults returns the faults behind an error, or none if it is not a refusal.
func Faults(err error) model.Faults {
	faults, _ := errors.AsType[model.Faults](err)
	return faults
}
