package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// CreateToken returns a new token with its secret.
func (c *Client) CreateToken(ctx context.Context, request model.TokenRequest) (*model.NewToken, error) {
	return fetch[model.NewToken](ctx, c, call{method: http.MethodPost, path: "/v1/tokens", body: request, once: true})
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) (*model.Tokens, error) {
	return fetch[model.Tokens](ctx, c, call{method: http.MethodGet, path: "/v1/tokens"})
}

// RevokeToken deletes a token, and returns it as it was.
func (c *Client) RevokeToken(ctx context.Context, name string) (*model.Token, error) {
	return fetch[model.Token](ctx, c, call{method: http.MethodDelete, path: "/v1/tokens/" + url.PathEscape(name), once: true})
}
