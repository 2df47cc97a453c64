// Package rest lets clients publish over HTTP, in the Solace REST messaging protocol.
package rest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Handler returns the handler of the REST listener. It uses no mux, which would redirect topics with empty levels.
func Handler(e *engine.Engine) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := publish(e, w, r); err != nil {
			writeError(w, r, err)
		}
	})
}

func publish(e *engine.Engine, w http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return &refusal{http.StatusMethodNotAllowed, "Method Not Allowed", errors.New("publish with POST /TOPIC/a/b or POST /QUEUE/name")}
	}
	credentials, err := readCredentials(r)
	if err != nil {
		return err
	}
	client, err := e.Login(r.Context(), credentials)
	if err != nil {
		return err
	}
	m := &model.Message{}
	if m.Topic, err = headers.Destination(r.URL.EscapedPath()); err != nil {
		return &refusal{http.StatusBadRequest, "Topic Parse Error", err}
	}
	if err := headers.Read(r.Header, m); err != nil {
		return badRequest(err)
	}
	if r.Header.Get("Solace-Reply-Wait-Time-In-ms") != "" {
		return badRequest(errors.New("Solace-Reply-Wait-Time-In-ms is not supported"))
	}
	if m.Payload, err = readPayload(w, r); err != nil {
		return err
	}
	return client.Publish(r.Context(), m)
}

// readCredentials takes the VPN from the header Pontoon-VPN or else from a username of the form user@vpn.
func readCredentials(r *http.Request) (engine.Credentials, error) {
	c := engine.Credentials{VPN: r.Header.Get("Pontoon-Vpn")}
	if authorization := r.Header.Get("Authorization"); authorization != "" {
		// Request.BasicAuth would refuse a username without a colon, which Solace clients send when they have no password.
		scheme, encoded, _ := strings.Cut(authorization, " ")
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
		if err != nil || !strings.EqualFold(scheme, "Basic") {
			return c, fmt.Errorf("%w: the Authorization header must use the Basic scheme", engine.ErrLogin)
		}
		c.Username, c.Password, _ = strings.Cut(string(decoded), ":")
	}
	if c.VPN == "" {
		at := strings.LastIndexByte(c.Username, '@')
		if at < 0 {
			return c, fmt.Errorf("%w: name the VPN in the username, as user@vpn, or in the header Pontoon-VPN", engine.ErrLogin)
		}
		c.Username, c.VPN = c.Username[:at], c.Username[at+1:]
	}
	return c, nil
}

var errTooLarge = &refusal{http.StatusBadRequest, "Message Too Long", fmt.Errorf("the limit is %d bytes", model.MaxPayloadBytes)}

func readPayload(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > model.MaxPayloadBytes {
		return nil, errTooLarge
	}
	// The length is the client's claim, so it sizes the buffer only up to a point.
	payload := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	if _, err := payload.ReadFrom(http.MaxBytesReader(w, r.Body, model.MaxPayloadBytes)); err != nil {
		if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
			return nil, errTooLarge
		}
		return nil, badRequest(fmt.Errorf("read the body: %w", err))
	}
	return payload.Bytes(), nil
}
