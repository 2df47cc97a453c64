package model

import (
	"maps"
	"slices"
)

// A Config is a set of objects, indexed so that checking a changeset costs no more on a large one than on a small one.
// It is not safe for concurrent use while it is being changed.
type Config struct {
	objects   map[Key]*Object
	children  links
	referrers links
}

// links maps an object to those that point at it.
type links map[Key]map[Key]struct{}

func (l links) add(to, from Key) {
	if l[to] == nil {
		l[to] = map[Key]struct{}{}
	}
	l[to][from] = struct{}{}
}

func (l links) remove(to, from Key) {
	delete(l[to], from)
	if len(l[to]) == 0 {
		delete(l, to)
	}
}

func (l links) sorted(to Key) []Key { return slices.SortedFunc(maps.Keys(l[to]), Key.Compare) }

// NewConfig indexes objects, leaving out those of kinds that this version does not know.
func NewConfig(objects []*Object) *Config {
	c := &Config{objects: make(map[Key]*Object, len(objects)), children: links{}, referrers: links{}}
	for _, o := range objects {
		if o.Spec != nil {
			c.Put(o)
		}
	}
	return c
}

// Get returns an object, or nil.
func (c *Config) Get(key Key) *Object { return c.objects[key] }

// Objects returns every object, in no particular order.
func (c *Config) Objects() []*Object {
	return slices.AppendSeq(make([]*Object, 0, len(c.objects)), maps.Values(c.objects))
}

// SortObjects orders objects by their keys, which puts each after its parent.
func SortObjects(objects []*Object) []*Object {
	slices.SortFunc(objects, func(a, b *Object) int { return a.Compare(b.Key) })
	return objects
}

// Children returns the keys of the objects directly in another, sorted.
func (c *Config) Children(key Key) []Key { return c.children.sorted(key) }

// Referrers returns the keys of the objects that name another, sorted.
func (c *Config) Referrers(key Key) []Key { return c.referrers.sorted(key) }

// Put adds an object, or replaces the one with its key.
func (c *Config) Put(o *Object) {
	c.Remove(o.Key)
	c.objects[o.Key] = o
	c.link(o, links.add)
}

// Remove takes an object out, if it is there.
func (c *Config) Remove(key Key) {
	if o := c.objects[key]; o != nil {
		delete(c.objects, key)
		c.link(o, links.remove)
	}
}

func (c *Config) link(o *Object, change func(l links, to, from Key)) {
	if parent, ok := o.Parent(); ok {
		change(c.children, parent, o.Key)
	}
	for _, r := range References(o.Spec) {
		change(c.referrers, r.Target, o.Key)
	}
}

// Apply makes the transitions that [Config.Resolve] returned.
func (c *Config) Apply(transitions []*Transition) {
	for _, t := range transitions {
		if t.After == nil {
			c.Remove(t.Key)
		} else {
			c.Put(t.After)
		}
	}
}
