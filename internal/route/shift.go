package route

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// An Effect classifies a shift.
type Effect string

// The effects.
const (
	Lost    Effect = "lost"    // the topics reached something, and would reach nothing
	New     Effect = "new"     // they reached nothing, and would reach something
	Changed Effect = "changed" // they would reach other objects than they do
)

// A Shift is a set of topics, published to one VPN, that two configurations route differently.
type Shift struct {
	VPN string `json:"vpn"`
	// Topic is a filter. The shift holds for what it matches, but for what the filters in Except match.
	Topic  string   `json:"topic"`
	Except []string `json:"except,omitempty"`
	Effect Effect   `json:"effect"`
	// Stops has what the topics would no longer reach, and Starts what they would newly reach.
	Stops  []model.Key `json:"stops,omitempty"`
	Starts []model.Key `json:"starts,omitempty"`
}

func (s Shift) sameOutcome(other Shift) bool {
	return s.Effect == other.Effect && slices.Equal(s.Stops, other.Stops) && slices.Equal(s.Starts, other.Starts)
}

// Compare returns the shifts from one configuration to another.
//
// There is no end to topics, but the subscriptions cut them into a finite number of patterns. Compare routes one
// typical topic of each pattern through both configurations.
func Compare(before, after *Map) []Shift {
	var shifts []Shift
	vpns := slices.AppendSeq(slices.Collect(maps.Keys(before.routers)), maps.Keys(after.routers))
	slices.Sort(vpns)
	for _, vpn := range slices.Compact(vpns) {
		shifts = append(shifts, newComparison(before, after, vpn).shifts()...)
	}
	return shifts
}

// patterns is a set of filters, by their text.
type patterns map[string]topic.Filter

func (p patterns) add(f topic.Filter) bool {
	f.Exception = false
	_, had := p[f.String()]
	p[f.String()] = f
	return !had
}

// collect adds the patterns that matter to the messages that reach a VPN within a filter, and goes on over the bridges.
func (m *Map) collect(found, exceptions patterns, seen map[string]patterns, vpn string, within *topic.Filter) {
	for _, s := range m.subscriptions[vpn] {
		f, ok := s.filter, true
		if within != nil {
			f, ok = topic.Intersect(f, *within)
		}
		if !ok {
			continue
		}
		if s.filter.Exception {
			exceptions.add(s.filter)
			continue
		}
		found.add(f)
		for _, drain := range m.drains[s.source] {
			if drain.Kind != model.KindBridge {
				continue
			}
			next := drain.VPN()
			if seen[next] == nil {
				seen[next] = patterns{}
			}
			if seen[next].add(f) {
				m.collect(found, exceptions, seen, next, &f)
			}
		}
	}
}

// A comparison is of the messages published to one VPN.
type comparison struct {
	before, after *Map
	vpn           string
	patterns      patterns
	index         topic.Index[string]
	depth         int // of the deepest filter in either configuration
}

func newComparison(before, after *Map, vpn string) *comparison {
	c := &comparison{before: before, after: after, vpn: vpn, patterns: patterns{}}
	exceptions := patterns{}
	for _, m := range []*Map{before, after} {
		m.collect(c.patterns, exceptions, map[string]patterns{}, vpn, nil)
		c.depth = max(c.depth, m.depth)
	}
	for _, f := range slices.Collect(maps.Values(c.patterns)) {
		for _, exception := range exceptions {
			if both, ok := topic.Intersect(f, exception); ok {
				c.patterns.add(both)
			}
		}
	}
	for _, f := range slices.Collect(maps.Values(c.patterns)) {
		for _, fixed := range c.depths(f)[1:] {
			if !c.outcome(fixed).sameOutcome(c.outcome(f)) {
				c.patterns.add(fixed)
			}
		}
	}
	for text, f := range c.patterns {
		c.index.Add(f, text)
	}
	return c
}

// outcome compares the routes of a pattern's typical topic. It has no Effect if they are the same.
func (c *comparison) outcome(f topic.Filter) Shift {
	witness := f.Witness(c.depth)
	s := shiftBetween(c.before.Route(c.vpn, witness), c.after.Route(c.vpn, witness))
	s.VPN, s.Topic = c.vpn, f.String()
	return s
}

func shiftBetween(before, after Route) Shift {
	was, is := before.Reached(Destinations...), after.Reached(Destinations...)
	s := Shift{Stops: without(was, is), Starts: without(is, was)}
	switch {
	case len(s.Stops)+len(s.Starts) == 0:
	case len(is) == 0:
		s.Effect = Lost
	case len(was) == 0:
		s.Effect = New
	default:
		s.Effect = Changed
	}
	return s
}

func without(keys, sorted []model.Key) []model.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key model.Key) bool {
		_, found := slices.BinarySearchFunc(sorted, key, model.Key.Compare)
		return found
	})
}

// maxRefinements bounds the patterns that are added where wildcards overlap, which can be exponentially many. Past it,
// an overlap is still named as an exception, but gets no shift of its own.
const maxRefinements = 10000

// refine adds the parts of patterns that fare otherwise than the whole, and returns each pattern's exceptions. It
// starts from the patterns that shift, and so costs little where little changes.
func (c *comparison) refine() map[string][]topic.Filter {
	var pending []topic.Filter
	for _, text := range slices.Sorted(maps.Keys(c.patterns)) {
		if f := c.patterns[text]; c.outcome(f).Effect != "" {
			pending = append(pending, f)
		}
	}
	exceptions := map[string][]topic.Filter{}
	for limit := len(c.patterns) + maxRefinements; len(pending) > 0; pending = pending[1:] {
		f := pending[0]
		if _, done := exceptions[f.String()]; done {
			continue
		}
		exceptions[f.String()] = c.exceptions(f)
		for _, part := range exceptions[f.String()] {
			if len(c.patterns) < limit {
				c.patterns.add(part)
				pending = append(pending, part)
			}
		}
	}
	return exceptions
}

func (c *comparison) shifts() []Shift {
	exceptions := c.refine()
	// The widest come first, so that a pattern is left out if one that is reported already says the same of it.
	order := slices.SortedFunc(maps.Keys(exceptions), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.patterns[a].Narrowness(), c.patterns[b].Narrowness()), cmp.Compare(a, b))
	})
	var shifts []Shift
	var reported topic.Index[int]
	for _, text := range order {
		f := c.patterns[text]
		s := c.outcome(f)
		said := func(i int) bool {
			return s.sameOutcome(shifts[i]) && f.Within(c.patterns[shifts[i].Topic]) &&
				!slices.ContainsFunc(exceptions[shifts[i].Topic], f.Within)
		}
		if s.Effect == "" || slices.ContainsFunc(reported.Overlapping(nil, f), said) {
			continue
		}
		for _, e := range exceptions[text] {
			s.Except = append(s.Except, e.String())
		}
		reported.Add(f, len(shifts))
		shifts = append(shifts, s)
	}
	slices.SortFunc(shifts, func(a, b Shift) int { return cmp.Compare(a.Topic, b.Topic) })
	return shifts
}

// depths returns a pattern, and what it matches at each depth that some filter tells apart.
func (c *comparison) depths(f topic.Filter) []topic.Filter {
	parts := []topic.Filter{f}
	for depth := f.Depth(); depth <= c.depth; depth++ {
		if fixed, ok := f.AtDepth(depth); ok {
			parts = append(parts, fixed)
		}
	}
	return parts
}

// exceptions returns the widest parts of a pattern that fare otherwise than its typical topic.
func (c *comparison) exceptions(f topic.Filter) []topic.Filter {
	whole, found := c.outcome(f), patterns{}
	var index topic.Index[string]
	for _, text := range c.index.Overlapping(nil, f) {
		both, ok := topic.Intersect(f, c.patterns[text])
		if !ok {
			continue
		}
		for _, part := range c.depths(both) {
			if !c.outcome(part).sameOutcome(whole) && found.add(part) {
				index.Add(part, part.String())
			}
		}
	}
	var widest []topic.Filter
	for _, text := range slices.Sorted(maps.Keys(found)) {
		wider := func(other string) bool { return other != text && found[text].Within(found[other]) }
		if !slices.ContainsFunc(index.Overlapping(nil, found[text]), wider) {
			widest = append(widest, found[text])
		}
	}
	return widest
}
