package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Overview returns the status of one VPN and what is in it or, if the name is empty, of all.
func (c *Client) Overview(ctx context.Context, vpn string) (*model.Overview, error) {
	return fetch[model.Overview](ctx, c, call{method: http.MethodGet, path: "/v1/status?vpn=" + url.QueryEscape(vpn)})
}

func queuePath(vpn, name string) string {
	return "/v1/queues/" + url.PathEscape(model.NewKey(model.KindQueue, vpn, name).ID)
}

// Browse returns a page of a queue's messages, from after a cursor that is empty at first.
func (c *Client) Browse(ctx context.Context, vpn, queue, after string, limit int) (*model.Page, error) {
	path := fmt.Sprintf("%s/messages?after=%s&limit=%d", queuePath(vpn, queue), url.QueryEscape(after), limit)
	return fetch[model.Page](ctx, c, call{method: http.MethodGet, path: path})
}

// Purge removes every message from a queue.
func (c *Client) Purge(ctx context.Context, vpn, queue string) (*model.Purged, error) {
	return fetch[model.Purged](ctx, c, call{method: http.MethodPost, path: queuePath(vpn, queue) + "/purge", once: true})
}

// Redrive moves the dead messages of a queue back: all of them or, if origin is set, those that came from there.
func (c *Client) Redrive(ctx context.Context, vpn, queue, origin string) (*model.Redriven, error) {
	path := queuePath(vpn, queue) + "/redrive?origin=" + url.QueryEscape(origin)
	return fetch[model.Redriven](ctx, c, call{method: http.MethodPost, path: path, once: true})
}

// Publish sends a message into a VPN, as the operator.
func (c *Client) Publish(ctx context.Context, vpn string, m model.Envelope) (*model.Published, error) {
	return fetch[model.Published](ctx, c, call{method: http.MethodPost, path: "/v1/vpns/" + url.PathEscape(vpn) + "/messages", body: m, once: true})
}

// Sessions returns the MQTT sessions of one VPN or, if the name is empty, of all.
func (c *Client) Sessions(ctx context.Context, vpn string) (*model.Sessions, error) {
	return fetch[model.Sessions](ctx, c, call{method: http.MethodGet, path: "/v1/sessions?vpn=" + url.QueryEscape(vpn)})
}

// DeleteSession deletes an MQTT session with its messages, and returns it as it was.
func (c *Client) DeleteSession(ctx context.Context, vpn, clientID string) (*model.Session, error) {
	path := "/v1/sessions?" + url.Values{"vpn": {vpn}, "client_id": {clientID}}.Encode()
	return fetch[model.Session](ctx, c, call{method: http.MethodDelete, path: path, once: true})
}
