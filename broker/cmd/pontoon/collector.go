package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector sets when Go's collector runs next, and does so again after each of its cycles.
//
// By default it runs when the heap has doubled. For a broker that holds little, that is a hundred times a second. For one
// with a large configuration, marking that takes a quarter of the processor time. A backlog has no pointers, costs
// nothing to mark, and gets no more room than by default.
func paceCollector() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(growthPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// growthPercent returns by how much a heap may grow, of whose live bytes some have to be marked.
func growthPercent(live, marked uint64) int {
	const leastExtra, mostExtra, mostPercent = 8 << 20, 256 << 20, 400
	extra := min(leastExtra+2*marked, mostExtra)
	return int(min(100+100*extra/max(live, 1), mostPercent))
}
