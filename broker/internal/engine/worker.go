package engine

import (
	"context"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A Worker does the job of one object, such as a bridge, as a client of the engine.
type Worker interface {
	// Run works until the context is cancelled, which it is before any message is routed by a revision without the
	// object. The engine still serves it while it winds down.
	Run(ctx context.Context)
	// Update gives it a new version of its object, before any message is routed by that revision. Status returns its
	// state. Both are called with the engine locked, so they must neither wait nor call the engine.
	Update(o *model.Object)
	Status() model.Status
}

// A Parent is a worker whose object contains others, as a bridge does its subscriptions.
type Parent interface {
	// ChildrenChanged tells it to read them again. It is called as Update is.
	ChildrenChanged()
}

func (e *Engine) tellParent(child model.Key) {
	if key, ok := child.Parent(); ok && e.workers.running[key] != nil {
		if parent, ok := e.workers.running[key].Worker.(Parent); ok {
			parent.ChildrenChanged()
		}
	}
}

// tellBridges has the bridges of a VPN start again when that is enabled or disabled.
func (e *Engine) tellBridges(t *model.Transition) {
	if t.Kind != model.KindVPN || t.Before == nil || t.After == nil || t.Before.Spec.(*model.VPN).Enabled == t.After.Spec.(*model.VPN).Enabled {
		return
	}
	for _, child := range e.config.Children(t.Key) {
		if w := e.workers.running[child]; w != nil && child.Kind == model.KindBridge {
			w.Update(e.config.Get(child))
		}
	}
}

// Children returns the objects directly in another.
func (e *Engine) Children(key model.Key) []*model.Object {
	e.mu.RLock()
	defer e.mu.RUnlock()
	var children []*model.Object
	for _, child := range e.config.Children(key) {
		children = append(children, e.config.Get(child))
	}
	return children
}

// workers is guarded by Engine.mu.
type workers struct {
	running map[model.Key]*runningWorker
	closed  bool
	group   sync.WaitGroup
}

type runningWorker struct {
	Worker
	stop context.CancelFunc
}

func (e *Engine) startWorker(o *model.Object) {
	newWorker := e.options.Workers[o.Kind]
	if newWorker == nil || e.workers.closed {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &runningWorker{newWorker(e, o), stop}
	e.workers.running[o.Key] = w
	e.workers.group.Go(func() { w.Run(ctx) })
}

func (e *Engine) updateWorker(t *model.Transition) {
	if w := e.workers.running[t.Key]; w != nil {
		if t.Op() == model.Update {
			w.Update(t.After)
			return
		}
		w.stop()
		delete(e.workers.running, t.Key)
	}
	if t.After != nil {
		e.startWorker(t.After)
	}
}

func (e *Engine) stopWorkers() {
	e.mu.Lock()
	e.workers.closed = true
	for _, w := range e.workers.running {
		w.stop()
	}
	e.mu.Unlock()
	e.workers.group.Wait()
}
