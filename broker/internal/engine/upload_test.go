package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestOnePartysUploadsHoldUpNoOthers(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var admitted atomic.Int32
		expect := func(party string, size int64) {
			if _, err := r.Expect(ctx, party, size); err == nil {
				admitted.Add(1)
			}
		}
		for range 3 {
			go expect("stalls", largeBudget/2)
		}
		if synctest.Wait(); admitted.Swap(0) != 1 {
			t.Error("one party has more than its share")
		}
		for i := range 10 { // one or two may have the same share by chance
			go expect(fmt.Sprint(i), largeBudget/8)
		}
		if synctest.Wait(); admitted.Load() != 4 {
			t.Errorf("%d others were admitted", admitted.Load())
		}
	})
}
