package main

import "testing"

func TestTheHeapGetsRoomOnlyWhereMarkingItCostsTime(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		live, marked uint64
		want         int
	}{
		"before the first cycle":         {0, 0, 400},
		"an idle broker":                 {2 * mib, mib, 400},
		"a large configuration":          {100 * mib, 96 * mib, 300},
		"a backlog, which has no marks":  {1000 * mib, 0, 100},
		"at most 256 MiB beyond default": {1024 * mib, 1024 * mib, 125},
	} {
		if got := growthPercent(c.live, c.marked); got != c.want {
			t.Errorf("%s: the heap may grow by %d%%, want %d%%", name, got, c.want)
		}
	}
}
