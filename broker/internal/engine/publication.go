package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Publication is a run of messages that must arrive in order. Their topics have passed [topic.Check].
type Publication struct {
	Messages []*model.Message
	// RejectUnrouted refuses a message that matches nothing, whatever the client's profile says.
	RejectUnrouted bool
	// From is the publisher's session, if it has one.
	From *Attachment
	// Once, unless it is 0, is an ID that the session remembers, in the same commit, until it is released. A publication
	// with an ID that is remembered is accepted and not routed again.
	Once uint16
	// Source, if set, names the remote queue that the messages come from, and IDs has the ID of each. The VPN remembers
	// those, in the same commit, until [Client.Forget]. A message whose ID it remembers is accepted and not routed again.
	Source string
	IDs    []DeliveryID
	// Refused, if set, is called at once when a message is refused, before any later publication is routed.
	Refused func()
}

// A Result says what became of a publication.
type Result struct {
	// Accepted counts the messages before the first that was refused. They are on disk, in all of their queues.
	Accepted int
	// Unrouted counts those of them that matched nothing and were discarded.
	Unrouted int
	// Duplicates counts those of them that had been stored before.
	Duplicates int
	// Err is why the next one was refused, or nil if all were accepted.
	Err error
}

// Publish routes one message and returns when it is on disk. An error means that it reached no queue, except that
// after ErrStopped that is not known.
func (c *Client) Publish(ctx context.Context, m *model.Message) error {
	return c.PublishAll(ctx, Publication{Messages: []*model.Message{m}}).Err
}

// PublishAll is Submit that waits for the result.
func (c *Client) PublishAll(ctx context.Context, p Publication) Result {
	done := make(chan Result, 1)
	c.Submit(ctx, p, func(r Result) { done <- r })
	return <-done
}

// Submit routes messages in order, up to the first that is refused, and calls done when they are on disk. A cancelled
// context keeps them from being routed. The publications of one goroutine are routed, and answered, in order. Done may
// run on the commit loop, so it must neither wait nor call the engine.
func (c *Client) Submit(ctx context.Context, p Publication, done func(Result)) {
	if result, sent := c.sendDirect(ctx, p); sent {
		done(result)
		return
	}
	op := &publishOperation{Publication: p, ctx: ctx, client: c, done: done}
	c.queued.Add(1)
	if err := c.engine.loop.submit(ctx, op); err != nil {
		op.answer(outcome{messages: err})
	}
}

// sendDirect handles a publication without the commit loop, if it is one direct message of which nothing is stored.
func (c *Client) sendDirect(ctx context.Context, p Publication) (result Result, sent bool) {
	if len(p.Messages) != 1 || p.Messages[0].Mode != model.Direct || p.Messages[0].Retain || c.queued.Load() > 0 || ctx.Err() != nil {
		return Result{}, false
	}
	m := p.Messages[0]
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	v, profile, err := c.authorise()
	var scratch [4]string
	if err != nil || !profile.mayPublish(m.Topic) || len(v.router.Route(scratch[:], m.Topic)) > 0 {
		return Result{}, false
	}
	a := v.audience(m, p.From)
	if a.empty() {
		v.discards.Add("unrouted")
		return Result{Accepted: 1, Unrouted: 1}, true
	}
	a.tell(m)
	return Result{Accepted: 1}, true
}

type publishOperation struct {
	Publication
	ctx    context.Context
	client *Client
	done   func(Result)

	result   Result
	tell     []announcement
	admitted []DeliveryID
}

// An announcement is a message that its audience hears of once it is committed.
type announcement struct {
	audience
	message *model.Message
}

func (op *publishOperation) abandon() { op.answer(outcome{messages: ErrStopped}) }

func (op *publishOperation) answer(o outcome) {
	if o.messages != nil {
		op.fail(o.messages)
	}
	for _, a := range op.tell {
		a.tell(a.message)
	}
	op.done(op.result)
	op.client.queued.Add(-1)
}

// fail refuses the messages. Where the store has no room, direct ones only miss their queues, as when those are full.
func (op *publishOperation) fail(err error) {
	guaranteed := func(m *model.Message) bool { return m.Mode != model.Direct }
	if errors.Is(err, store.ErrNotWritten) && len(op.Messages) > 0 && !slices.ContainsFunc(op.Messages, guaranteed) {
		return
	}
	if errors.Is(err, store.ErrNotWritten) && op.repeated() {
		return // a refusal would let the client use the ID again
	}
	if op.result, op.tell = (Result{Err: err}), nil; op.Refused != nil {
		op.Refused()
	}
}

func (op *publishOperation) repeated() bool {
	if op.Once == 0 {
		return false
	}
	_, known := op.From.session.received[op.Once]
	return known
}

func (op *publishOperation) perform(e *Engine) error {
	if op.result.Err = op.stage(e); op.result.Err != nil && op.Refused != nil {
		op.Refused()
	}
	e.spool.waiting = append(e.spool.waiting, op.answer)
	return nil
}

func (op *publishOperation) stage(e *Engine) error {
	if err := op.ctx.Err(); err != nil {
		return err
	}
	v, p, err := op.client.authorise()
	if err != nil {
		return err
	}
	if op.repeated() {
		op.result.Accepted = len(op.Messages)
		return nil
	}
	var in *intake
	if op.Source != "" {
		in = v.intake(op.Source)
		e.spool.undo = append(e.spool.undo, func() { in.forget(slices.SortedFunc(slices.Values(op.admitted), DeliveryID.Compare)) })
	}
	for i, m := range op.Messages {
		if in == nil {
			err = op.route(e, v, p, m)
		} else {
			err = op.admit(e, in, op.IDs[i], func() error { return op.route(e, v, p, m) })
		}
		if err != nil {
			return err
		}
		op.result.Accepted++
	}
	if op.Once != 0 {
		op.From.session.received[op.Once] = struct{}{}
		op.From.session.save()
		e.spool.undo = append(e.spool.undo, func() { delete(op.From.session.received, op.Once) })
	}
	return nil
}

func (op *publishOperation) admit(e *Engine, in *intake, id DeliveryID, route func() error) error {
	duplicate, err := in.admit(id, route)
	if duplicate {
		op.result.Duplicates++
	} else if err == nil {
		op.admitted, e.intakes.due[in] = append(op.admitted, id), struct{}{}
	}
	return err
}
