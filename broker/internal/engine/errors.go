package engine

import (
	"errors"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// Errors of logging in, and of any later use of a client whose login no longer holds.
var (
	// ErrLogin stands for an unknown VPN, an unknown username and a wrong password alike.
	ErrLogin          = errors.New("wrong VPN, username or password")
	ErrUserDisabled   = errors.New("the client username is disabled")
	ErrNoProfile      = errors.New("the client username's profile does not exist")
	ErrVPNDisabled    = errors.New("the VPN is disabled")
	ErrBridgeDenied   = errors.New("the client profile does not allow bridge connections")
	ErrTooManyClients = errors.New("the VPN is at its max_connections")
	ErrThrottled      = errors.New("too many logins have failed lately; try again later")
)

// Errors of publishing. A refused message has reached no queue.
var (
	ErrPublishDenied    = errors.New("the client profile does not allow publishing to this topic")
	ErrGuaranteedDenied = errors.New("the client profile does not allow sending guaranteed messages")
	ErrUnrouted         = errors.New("no subscription matches the topic")
	ErrIngressDisabled  = errors.New("ingress is disabled")
	ErrSpoolFull        = errors.New("the spool is full")
	ErrTooLarge         = errors.New("the message is larger than max_message_size")
)

// Errors of consuming. The first is also one of publishing to a queue by name.
var (
	ErrNoQueue       = errors.New("the queue does not exist")
	ErrConsumeDenied = errors.New("the client may not consume from the queue")
	ErrNotExclusive  = errors.New("the queue is not exclusive")
	ErrFlowClosed    = errors.New("the flow is closed")
)

// Errors of sessions.
var (
	ErrSessionOwned    = errors.New("the client ID belongs to another username")
	ErrSessionEnded    = errors.New("the session was deleted")
	ErrSubscribeDenied = errors.New("the client may not subscribe to this topic")
	// ErrLimit is wrapped by the errors of there being too many sessions, subscriptions or retained messages.
	ErrLimit = errors.New("limit reached")
)

// ErrNotStored is wrapped by the error of anything that the store has refused, as it does when its disk is full.
var ErrNotStored = store.ErrNotWritten

// OutOfScope is the error of naming a VPN that a token is not for, whether or not that exists.
type OutOfScope string

func (vpn OutOfScope) Error() string { return fmt.Sprintf("the token is not for VPN %q", string(vpn)) }

// ErrStopped is returned once the engine has been closed or its store has failed.
var ErrStopped = errors.New("the broker is stopping")

// ErrSecretPending is why an object waits whose secret has been announced and has not arrived.
var ErrSecretPending = errors.New("a secret is pending: the apply that brings it has not finished")
