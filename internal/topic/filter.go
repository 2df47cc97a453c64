package topic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Filter is a parsed subscription.
type Filter struct {
	// Exception marks a filter that keeps matching messages out of a queue.
	Exception bool
	// Share names the group of a shared subscription.
	Share string

	levels []level
	tail   tail
}

// A level matches its text or, if it is wild, any level that starts with its text.
type level struct {
	text string
	wild bool
}

// A tail says how many further levels a filter accepts after its own.
type tail uint8

const (
	noMore     tail = iota
	oneOrMore       // ">"
	zeroOrMore      // MQTT's "#"
)

// Parse reads a direct subscription or a topic permission in Solace syntax, where a leading "!" is ordinary text.
func Parse(text string) (Filter, error) {
	if err := Check(text); err != nil {
		return Filter{}, err
	}
	var f Filter
	text = strings.TrimPrefix(text, "#noexport/")
	if shared, ok := strings.CutPrefix(text, "#share/"); ok {
		var err error
		if f.Share, text, err = cutShare(shared, "*>"); err != nil {
			return Filter{}, err
		}
	}
	parts := strings.Split(text, "/")
	if slices.Contains(parts, "") {
		return Filter{}, errors.New(`has an empty level: remove the leading, trailing or doubled "/"`)
	}
	if last := len(parts) - 1; parts[last] == ">" {
		parts, f.tail = parts[:last], oneOrMore
	}
	f.levels = make([]level, len(parts))
	for i, part := range parts {
		f.levels[i].text, f.levels[i].wild = strings.CutSuffix(part, "*")
	}
	return f, nil
}

// ParseQueue reads a queue's subscription in Solace syntax, where a leading "!" makes an exception.
func ParseQueue(text string) (Filter, error) {
	if err := Check(text); err != nil {
		return Filter{}, err
	}
	text, exception := strings.CutPrefix(text, "!")
	if text == "" {
		return Filter{}, errors.New(`needs a topic after "!"`)
	}
	f, err := Parse(text)
	if err != nil {
		return Filter{}, err
	}
	if f.Share != "" {
		return Filter{}, errors.New(`cannot be shared on a queue: use access_type = "non-exclusive" to share the work`)
	}
	f.Exception = exception
	return f, nil
}

// ParseBridge reads a bridge's subscription in Solace syntax.
func ParseBridge(text string) (Filter, error) {
	f, err := Parse(text)
	switch {
	case err != nil:
		return Filter{}, err
	case strings.HasPrefix(text, "!"):
		return Filter{}, errors.New(`cannot begin with "!" on a bridge: only queues have exceptions`)
	case f.Share != "":
		return Filter{}, errors.New("cannot be shared on a bridge")
	case strings.HasPrefix(text, queuePrefix):
		return Filter{}, errors.New("cannot address a queue on a bridge: name the queue in its remote")
	}
	return f, nil
}

// ParseMQTT reads an MQTT topic filter, where "*" and ">" are ordinary text and levels may be empty.
func ParseMQTT(text string) (Filter, error) {
	if err := Check(text); err != nil {
		return Filter{}, err
	}
	var f Filter
	if shared, ok := strings.CutPrefix(text, "$share/"); ok {
		var err error
		if f.Share, text, err = cutShare(shared, "+#"); err != nil {
			return Filter{}, err
		}
	}
	parts := strings.Split(text, "/")
	if last := len(parts) - 1; parts[last] == "#" {
		parts, f.tail = parts[:last], zeroOrMore
	}
	f.levels = make([]level, len(parts))
	for i, part := range parts {
		switch {
		case part == "+":
			f.levels[i].wild = true
		case strings.ContainsAny(part, "+#"):
			return Filter{}, errors.New(`"+" must be a whole level, and "#" the whole last level`)
		case i == 0 && part == privateInMQTT:
			f.levels[i].text = private
		default:
			f.levels[i].text = part
		}
	}
	return f, nil
}

func cutShare(text, wildcards string) (group, filter string, err error) {
	group, filter, _ = strings.Cut(text, "/")
	if group == "" || strings.ContainsAny(group, wildcards) {
		return "", "", fmt.Errorf("needs a share name without any of %q", wildcards)
	}
	if filter == "" {
		return "", "", errors.New("needs a topic after the share name")
	}
	return group, filter, nil
}

// Matches reports whether the filter's levels match a topic, whether or not the filter is an exception.
func (f Filter) Matches(name string) bool {
	more := true
	for i, l := range f.levels {
		if !more {
			return false
		}
		var part string
		part, name, more = strings.Cut(name, "/")
		if l.wild {
			if !strings.HasPrefix(part, l.text) || i == 0 && hidden(part, l.text) {
				return false
			}
		} else if part != l.text {
			return false
		}
	}
	if !more {
		return f.tail != oneOrMore
	}
	first, _, _ := strings.Cut(name, "/")
	return f.tail != noMore && (len(f.levels) > 0 || !hidden(first, ""))
}

// Literal returns the one topic that a filter without wildcards matches.
func (f Filter) Literal() (string, bool) {
	if f.tail != noMore || slices.ContainsFunc(f.levels, func(l level) bool { return l.wild }) {
		return "", false
	}
	return f.String(), true
}

// Private reports whether a filter is about topics that address one queue or client.
func (f Filter) Private() bool { return len(f.levels) > 0 && f.levels[0] == level{text: private} }

// Within reports whether a permission matches all that the filter does. MQTT's "a/#" counts as within "a/>", since it
// is the only way to write that there.
func (f Filter) Within(permission Filter) bool {
	if f.tail == zeroOrMore {
		f.tail = oneOrMore
	}
	both, ok := Intersect(f, permission)
	return ok && both.tail == f.tail && slices.Equal(both.levels, f.levels)
}

// FalseWildcard returns the first level that looks like a wildcard but only matches itself, such as "*b" or "+".
func (f Filter) FalseWildcard() (string, bool) {
	for _, l := range f.levels {
		if strings.ContainsAny(l.text, "*>") || l.text == "+" || l.text == "#" {
			if l.wild {
				return l.text + "*", true
			}
			return l.text, true
		}
	}
	return "", false
}
