package mqtt

import (
	"errors"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
)

// The reason codes of MQTT 5 that the broker uses.
const (
	codeWithWill       = 0x04
	codeNoSubscription = 0x11
	codeUnspecified    = 0x80
	codeMalformed      = 0x81
	codeProtocolError  = 0x82
	codeRefused        = 0x83
	codeVersion        = 0x84
	codeClientID       = 0x85
	codeLogin          = 0x86
	codeNotAuthorized  = 0x87
	codeUnavailable    = 0x88
	codeShuttingDown   = 0x8B
	codeAuthMethod     = 0x8C
	codeKeepAlive      = 0x8D
	codeTakenOver      = 0x8E
	codeBadFilter      = 0x8F
	codeBadTopic       = 0x90
	codeBadAlias       = 0x94
	codeTooLarge       = 0x95
	codeQuota          = 0x97
	codeAdministrative = 0x98
	codeNoIdentifiers  = 0xA1
)

// A reason is an error with its code.
type reason struct {
	code byte
	error
}

func fault(code byte, format string, args ...any) error {
	return &reason{code, fmt.Errorf(format, args...)}
}

var (
	errTakenOver  = fault(codeTakenOver, "another connection has taken over the client ID")
	errKeepAlive  = fault(codeKeepAlive, "nothing came within one and a half keep-alive times")
	errSlowUpload = fault(codeKeepAlive, "a large message took more than %s to arrive", uploadTimeout)
	// errGoodbye ends a connection whose client sent DISCONNECT, and errGone one that broke. Neither is answered.
	errGoodbye = errors.New("the client disconnected")
	errGone    = errors.New("the connection broke")
)

var engineReasons = []reason{
	{codeNotAuthorized, engine.ErrLogin},
	{codeNotAuthorized, engine.ErrUserDisabled},
	{codeNotAuthorized, engine.ErrNoProfile},
	{codeNotAuthorized, engine.ErrPublishDenied},
	{codeNotAuthorized, engine.ErrGuaranteedDenied},
	{codeNotAuthorized, engine.ErrSubscribeDenied},
	{codeNotAuthorized, engine.ErrConsumeDenied},
	{codeQuota, engine.ErrSpoolFull},
	{codeQuota, engine.ErrTooManyClients},
	{codeQuota, engine.ErrLimit},
	{codeQuota, engine.ErrNotStored},
	{codeQuota, engine.ErrThrottled},
	{codeRefused, engine.ErrIngressDisabled},
	{codeRefused, engine.ErrTooLarge},
	{codeRefused, engine.ErrUnrouted},
	{codeBadTopic, engine.ErrNoQueue},
	{codeClientID, engine.ErrSessionOwned},
	{codeAdministrative, engine.ErrVPNDisabled},
	{codeAdministrative, engine.ErrSessionEnded},
	{codeShuttingDown, engine.ErrStopped},
}

func codeOf(err error) byte {
	if known, ok := errors.AsType[*reason](err); ok {
		return known.code
	}
	if errors.As(err, &engine.FilterError{}) {
		return codeBadFilter
	}
	for _, known := range engineReasons {
		if errors.Is(err, known.error) {
			return known.code
		}
	}
	return codeUnspecified
}

// Each kind of packet allows only some of the codes.

func connackCode(err error, version byte) byte {
	code := codeOf(err)
	switch {
	case errors.Is(err, engine.ErrLogin):
		code = codeLogin
	case code == codeAdministrative || code == codeShuttingDown:
		code = codeUnavailable
	}
	if version == v5 {
		return code
	}
	return map[byte]byte{codeVersion: 1, codeClientID: 2, codeUnavailable: 3, codeQuota: 3, codeUnspecified: 3, codeLogin: 4, codeNotAuthorized: 5}[code]
}

func pubackCode(err error) byte {
	switch code := codeOf(err); code {
	case codeNotAuthorized, codeBadTopic, codeQuota, codeRefused:
		return code
	case codeTooLarge:
		return codeRefused
	default:
		return codeUnspecified
	}
}

func subackCode(err error, version byte) byte {
	switch code := codeOf(err); {
	case version != v5:
		return codeUnspecified
	case code == codeBadTopic:
		return codeBadFilter
	case code == codeNotAuthorized || code == codeBadFilter || code == codeQuota || code == codeRefused || code == codeNoIdentifiers:
		return code
	default:
		return codeUnspecified
	}
}
