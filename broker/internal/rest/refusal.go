package rest

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// A refusal is an error with the status and reason that Solace clients know it by. A client corrects a request that
// got 4xx, and may repeat one that got 429 or 5xx.
type refusal struct {
	status int
	reason string
	error
}

func refuse(status int, format string, args ...any) error {
	return &refusal{status, http.StatusText(status), fmt.Errorf(format, args...)}
}

func badRequest(err error) error { return &refusal{http.StatusBadRequest, "Bad Request", err} }

var engineRefusals = []refusal{
	{http.StatusUnauthorized, "Unauthorized", engine.ErrLogin},
	{http.StatusForbidden, "Client Username Is Shutdown", engine.ErrUserDisabled},
	{http.StatusForbidden, "Forbidden", engine.ErrNoProfile},
	{http.StatusForbidden, "Publish ACL Denied", engine.ErrPublishDenied},
	{http.StatusForbidden, "Guaranteed Messaging Not Allowed", engine.ErrGuaranteedDenied},
	{http.StatusForbidden, "Permission Not Allowed", engine.ErrConsumeDenied},
	{http.StatusServiceUnavailable, "Too Many Connections For VPN", engine.ErrTooManyClients},
	{http.StatusBadRequest, "Queue Not Found", engine.ErrNoQueue},
	{http.StatusBadRequest, "Document Is Too Large", engine.ErrTooLarge},
	{http.StatusServiceUnavailable, "Message VPN Unavailable", engine.ErrVPNDisabled},
	{http.StatusServiceUnavailable, "No Subscription Match", engine.ErrUnrouted},
	{http.StatusServiceUnavailable, "Queue Shutdown", engine.ErrIngressDisabled},
	{http.StatusServiceUnavailable, "Spool Over Quota", engine.ErrSpoolFull},
	{http.StatusServiceUnavailable, "Spool Over Quota", engine.ErrNotStored},
	{http.StatusTooManyRequests, "Too Many Requests", engine.ErrThrottled},
}

func classify(err error) refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return *known
	}
	for _, known := range engineRefusals {
		if errors.Is(err, known.error) {
			return refusal{known.status, known.reason, err}
		}
	}
	return refusal{http.StatusServiceUnavailable, "Service Unavailable", err}
}

type cdata struct {
	Text string `xml:",cdata"`
}

func writeError(w http.ResponseWriter, err error, asJSON bool) {
	refused := classify(err)
	if refused.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="pontoon", charset="UTF-8"`)
	}
	if errors.Is(err, engine.ErrTooManyClients) {
		w.Header().Set("Connection", "close")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if asJSON {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(refused.status)
		_ = json.NewEncoder(w).Encode(struct {
			Code   int    `json:"code"`
			Reason string `json:"reason"`
			Detail string `json:"detail"`
		}{refused.status, refused.reason, refused.Error()})
		return
	}
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	w.WriteHeader(refused.status)
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName xml.Name `xml:"solace-error-response"`
		Code    int      `xml:"code"`
		Reason  cdata    `xml:"reason"`
		Detail  cdata    `xml:"detail"`
	}{Code: refused.status, Reason: cdata{refused.reason}, Detail: cdata{refused.Error()}})
}
