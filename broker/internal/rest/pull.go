package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/jsonbody"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// Limits on pulling.
const (
	maxBatch     = 1000
	maxWait      = "1m"
	maxLease     = "12h"
	maxPullBytes = 1 << 20
)

var (
	pullRoute  = regexp.MustCompile(`^/_pontoon/v1/queues/(.+)/(receive|ack|nack)$`)
	checkWait  = model.DurationUpTo(maxWait)
	checkLease = model.DurationUpTo(maxLease)
)

type receiveRequest struct {
	Max   int            `json:"max"`
	Wait  model.Duration `json:"wait"`
	Lease model.Duration `json:"lease"`
	// Consumer tells apart the consumers that share a username.
	Consumer string `json:"consumer"`
}

type leasedMessage struct {
	Receipt string `json:"receipt"`
	model.QueuedMessage
}

type ackRequest struct {
	Receipts []string `json:"receipts"`
}

type nackRequest struct {
	ackRequest
	Reason string `json:"reason"`
	// Reject sends the messages straight to the dead message queue, if there is one.
	Reject bool `json:"reject"`
}

type settleResponse struct {
	Settled int `json:"settled"`
	// Expired has the receipts whose leases had already ended.
	Expired []string `json:"expired"`
}

func (s *Server) pull(w http.ResponseWriter, r *http.Request, c *engine.Connection) error {
	route := pullRoute.FindStringSubmatch(r.URL.Path)
	if route == nil {
		return refuse(http.StatusNotFound, "the routes here are /_pontoon/v1/queues/NAME/receive, /ack and /nack")
	}
	if r.URL.RawQuery != "" {
		return badRequest(errors.New("options go in the JSON body, not in the query"))
	}
	body, release, err := readBody(r, c, maxPullBytes)
	if err != nil {
		return err
	}
	release() // a receive may wait long, and the body is small
	holder := holder{c.Client().VPN(), c.Client().Username(), route[1]}
	var response any
	switch route[2] {
	case "receive":
		response, err = s.receive(r, c, holder, body)
	case "ack":
		var request ackRequest
		if err = decode(body, &request); err == nil {
			response, err = s.settle(holder, request, func(f *engine.Flow, ids []engine.DeliveryID) { f.Ack(ids...) })
		}
	default:
		response, err = s.nack(holder, body)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(response) // if the client has gone, its leases run out
	return nil
}

func decode(body []byte, into any) error {
	if len(body) == 0 {
		return nil
	}
	if err := jsonbody.Decode(body, into); err != nil {
		return badRequest(err)
	}
	return nil
}

func (r *receiveRequest) check() error {
	if r.Max < 1 || r.Max > maxBatch {
		return fmt.Errorf("max must be from 1 to %d, not %d", maxBatch, r.Max)
	}
	if wait, err := time.ParseDuration(string(r.Wait)); err != nil || wait != 0 {
		if err := checkWait(string(r.Wait)); err != nil {
			return fmt.Errorf("wait %w", err)
		}
	}
	if err := checkLease(string(r.Lease)); err != nil {
		return fmt.Errorf("lease %w", err)
	}
	return nil
}

func (s *Server) receive(r *http.Request, c *engine.Connection, h holder, body []byte) (any, error) {
	request := receiveRequest{Max: 1, Wait: "0s", Lease: "30s"}
	if err := decode(body, &request); err != nil {
		return nil, err
	}
	if err := request.check(); err != nil {
		return nil, badRequest(err)
	}
	ctx, done := s.waiting(r, c)
	defer done()
	messages, err := s.pullers.receive(ctx, c.Client(), pullerKey{h, request.Consumer}, request)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil && len(messages) == 0 {
		return nil, err
	}
	return struct {
		Messages []leasedMessage `json:"messages"`
	}{append([]leasedMessage{}, messages...)}, nil
}

func (s *Server) nack(h holder, body []byte) (any, error) {
	request := nackRequest{Reason: "the consumer sent a nack"}
	if err := decode(body, &request); err != nil {
		return nil, err
	}
	if len(request.Reason) > model.MaxReasonBytes {
		return nil, badRequest(fmt.Errorf("reason is longer than the limit of %d bytes", model.MaxReasonBytes))
	}
	return s.settle(h, request.ackRequest, func(f *engine.Flow, ids []engine.DeliveryID) {
		for _, id := range ids {
			if request.Reject {
				f.Reject(request.Reason, id)
			}
		}
		f.Nack(request.Reason, ids...) // those that are left
	})
}

func (s *Server) settle(h holder, request ackRequest, outcome func(*engine.Flow, []engine.DeliveryID)) (any, error) {
	if request.Receipts == nil {
		return nil, badRequest(errors.New("receipts is required: the receipt of each message, from receive"))
	}
	expired := s.pullers.settle(h, request.Receipts, outcome)
	return settleResponse{len(request.Receipts) - len(expired), append([]string{}, expired...)}, nil
}
