package topic

import (
	"slices"
	"strings"
)

// The functions here treat filters in Solace syntax as sets of topics.

// String writes the filter's levels in Solace syntax.
func (f Filter) String() string {
	parts := make([]string, 0, len(f.levels)+1)
	for _, l := range f.levels {
		if l.wild {
			l.text += "*"
		}
		parts = append(parts, l.text)
	}
	if f.tail != noMore {
		parts = append(parts, ">")
	}
	return strings.Join(parts, "/")
}

// Depth returns the fewest levels that a matching topic has.
func (f Filter) Depth() int {
	if f.tail == oneOrMore {
		return len(f.levels) + 1
	}
	return len(f.levels)
}

// AtDepth narrows a filter that ends in ">" to the topics with a number of levels. It fails for any other filter.
func (f Filter) AtDepth(depth int) (Filter, bool) {
	if f.tail == noMore || depth < f.Depth() {
		return Filter{}, false
	}
	return Filter{levels: append(slices.Clip(f.levels), slices.Repeat([]level{{wild: true}}, depth-len(f.levels))...)}, true
}

// Witness returns a stand-in for the filter's typical topic, which only the filters that are at least as wide match,
// provided that none of them is deeper than maxDepth. It is not a valid topic.
func (f Filter) Witness(maxDepth int) string {
	if deep, ok := f.AtDepth(maxDepth + 1); ok {
		f = deep
	}
	parts := make([]string, len(f.levels))
	for i, l := range f.levels {
		if parts[i] = l.text; l.wild {
			parts[i] += "\x00"
		}
	}
	return strings.Join(parts, "/")
}

// covers reports whether a level matches all that another does.
func (l level) covers(other level) bool {
	return l == other || l.wild && strings.HasPrefix(other.text, l.text)
}

// Intersect returns the filter of the topics that both match, if there are any.
func Intersect(a, b Filter) (Filter, bool) {
	if len(a.levels) > len(b.levels) {
		a, b = b, a
	}
	if len(a.levels) < len(b.levels) && a.tail == noMore || len(a.levels) == len(b.levels) && a.tail != b.tail {
		return Filter{}, false
	}
	both := Filter{levels: slices.Clone(b.levels), tail: b.tail}
	for i, l := range a.levels {
		if both.levels[i].covers(l) {
			both.levels[i] = l
		} else if !l.covers(both.levels[i]) {
			return Filter{}, false
		}
	}
	// A wildcard in the first level does not reach every topic that its text would.
	witness := both.Witness(both.Depth())
	return both, a.Matches(witness) && b.Matches(witness)
}

// Narrowness orders filters so that each comes after those that match all of its topics and more.
func (f Filter) Narrowness() int {
	n := 2 * f.Depth()
	if f.tail == noMore {
		n++
	}
	for _, l := range f.levels {
		if n += len(l.text); !l.wild {
			n++
		}
	}
	return n
}
