package engine

import (
	"context"
	"fmt"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A Publication is a run of messages that must arrive in order. Their topics have passed [topic.Check].
type Publication struct {
	Messages []*model.Message
	// RejectUnrouted refuses a message that matches nothing, whatever the client's profile says.
	RejectUnrouted bool
}

// A Result says what became of a publication.
type Result struct {
	// Accepted counts the messages before the first that was refused. They are on disk, in all of their queues.
	Accepted int
	// Unrouted counts those of them that matched nothing and were discarded.
	Unrouted int
	// Err is why the next one was refused, or nil if all were accepted.
	Err error
}

// Publish routes one message and returns when it is on disk. An error means that it reached no queue, except that
// after ErrStopped that is not known.
func (c *Client) Publish(ctx context.Context, m *model.Message) error {
	return c.PublishAll(ctx, Publication{Messages: []*model.Message{m}}).Err
}

// PublishAll routes messages in order, up to the first that is refused, and returns when they are on disk. A cancelled
// context keeps them from being routed, but once they are, it waits for the outcome.
func (c *Client) PublishAll(ctx context.Context, p Publication) Result {
	op := &publishOperation{Publication: p, ctx: ctx, client: c, done: make(chan struct{})}
	if err := c.engine.loop.submit(ctx, op); err != nil {
		return Result{Err: err}
	}
	<-op.done
	return op.result
}

type publishOperation struct {
	Publication
	ctx    context.Context
	client *Client
	result Result
	done   chan struct{}
}

func (op *publishOperation) abandon() { op.answer(ErrStopped) }

func (op *publishOperation) answer(commitErr error) {
	if commitErr != nil {
		op.result = Result{Err: commitErr}
	}
	close(op.done)
}

func (op *publishOperation) perform(e *Engine) error {
	op.result.Err = op.stage(e)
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
	for _, m := range op.Messages {
		guaranteed := m.Mode != model.Direct
		if !p.mayPublish(m.Topic) {
			return ErrPublishDenied
		}
		if guaranteed && !p.AllowGuaranteedSend {
			return ErrGuaranteedDenied
		}
		var scratch [16]string
		names := v.router.Route(scratch[:], m.Topic)
		name, addressed := topic.Queue(m.Topic)
		if addressed && v.queues[name] == nil {
			if !op.client.trusted {
				return ErrNoQueue
			}
			// It has crossed a bridge from the queue that it was sent to.
			names = v.router.Subscribers(names, m.Topic)
		}
		if len(names) == 0 {
			if guaranteed && (op.RejectUnrouted || p.RejectUnrouted) {
				if addressed {
					return fmt.Errorf("%w, and there is no queue %q", ErrUnrouted, name)
				}
				return ErrUnrouted
			}
			v.discards.Add("unrouted")
			op.result.Unrouted++
		} else if err := e.fanOut(v, m, names); err != nil {
			return err
		}
		op.result.Accepted++
	}
	return nil
}

// fanOut stages a message on the named queues. If one of them rejects it, it stages it on none.
func (e *Engine) fanOut(v *vpn, m *model.Message, names []string) error {
	type miss struct {
		queue  *queue
		reason string
	}
	var misses []miss
	takers := make([]*queue, 0, 16)
	size := store.MessageSize(m)
	for _, name := range names {
		q := v.queues[name]
		reason, err := q.refusal(len(m.Payload), size)
		if err != nil {
			err = fmt.Errorf("queue %q: %w", name, err)
		} else if v.maxSpool > 0 && v.used.Load()+int64(size*(len(takers)+1)) > v.maxSpool {
			reason, err = "vpn_full", fmt.Errorf("VPN %q: %w", v.spec.Name, ErrSpoolFull)
		}
		switch mode := q.policy.RejectOnDiscard; {
		case err == nil:
			takers = append(takers, q)
		case m.Mode == model.Direct, mode == model.RejectNever, mode == model.RejectWhenEnabled && !q.policy.IngressEnabled:
			misses = append(misses, miss{q, reason})
		default:
			q.discards.Add(reason)
			return err
		}
	}
	for _, miss := range misses {
		miss.queue.discards.Add(miss.reason)
	}
	if len(takers) > 0 {
		e.spool.stage(m, size, takers)
	}
	return nil
}
