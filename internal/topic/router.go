package topic

import "slices"

// A Router holds the subscriptions of named queues. The zero value is empty, and the rules for concurrent use are
// those of [Index].
type Router struct {
	subscriptions, exceptions Index[string]
}

// Add subscribes a queue to a filter.
func (r *Router) Add(f Filter, queue string) { r.index(f).Add(f, queue) }

// Remove undoes one Add.
func (r *Router) Remove(f Filter, queue string) { r.index(f).Remove(f, queue) }

func (r *Router) index(f Filter) *Index[string] {
	if f.Exception {
		return &r.exceptions
	}
	return &r.subscriptions
}

// Route returns the queues that a topic reaches, sorted and each once. It reuses the memory of scratch.
func (r *Router) Route(scratch []string, name string) []string {
	if queue, ok := Queue(name); ok {
		return append(scratch[:0], queue)
	}
	return r.Subscribers(scratch, name)
}

// Subscribers is Route by subscriptions alone, even for a topic that addresses a queue.
func (r *Router) Subscribers(scratch []string, name string) []string {
	queues := r.subscriptions.Match(scratch[:0], name)
	slices.Sort(queues)
	queues = slices.Compact(queues)
	if excepted := r.exceptions.Match(nil, name); len(excepted) > 0 {
		slices.Sort(excepted)
		queues = slices.DeleteFunc(queues, func(queue string) bool {
			_, found := slices.BinarySearch(excepted, queue)
			return found
		})
	}
	return queues
}
