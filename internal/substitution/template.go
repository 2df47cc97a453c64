// Package substitution expands the expressions, such as ${topic(2)}, in a webhook's request target and headers.
//
// An expression is a string literal or a call, whose arguments are literals or calls. What an expression yields is
// always text: it is escaped for its place, so a publisher cannot add a query parameter or climb the path.
package substitution

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Values are what expressions can read.
type Values struct {
	Topic, MessageID, CorrelationID string
	Property                        func(name string) string
	Now                             time.Time
}

// A Template is parsed text with expressions in it.
type Template []part

// A part is literal text and then, unless it is the last, an expression.
type part struct {
	text       string
	expression *expression
}

type expression struct {
	yields kind
	// levels tells that "/" in the value separates levels of a path, as it does in a whole topic.
	levels   bool
	literal  string
	evaluate func(*Values) string // nil for a literal
}

func (e *expression) value(v *Values) string {
	if e.evaluate == nil {
		return e.literal
	}
	return e.evaluate(v)
}

// Literal returns the template that is text, whatever that holds.
func Literal(text string) Template { return Template{{text: text}} }

// Parse reads a template.
func Parse(text string) (Template, error) {
	var t Template
	for {
		literal, rest, found := strings.Cut(text, "${")
		if t = append(t, part{text: literal}); !found {
			return t, nil
		}
		p := &parser{rest: rest}
		e, err := p.expression(0)
		switch {
		case err != nil:
			return nil, err
		case !p.accept("}"):
			return nil, errors.New(`an expression is not closed with "}"`)
		case e.yields == bytesKind:
			return nil, errors.New("bytes must be encoded, with base64, base32 or hex")
		}
		t[len(t)-1].expression, text = e, p.rest
	}
}

type parser struct{ rest string }

var token = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|-?[0-9]+|[A-Za-z][A-Za-z0-9]*)`)

func (p *parser) accept(symbol string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " "), symbol)
	return ok
}

func (p *parser) expression(depth int) (*expression, error) {
	const maxDepth = 8
	p.accept("")
	word := token.FindString(p.rest)
	p.rest = p.rest[len(word):]
	switch {
	case word == "":
		return nil, errors.New("an expression must be a call, such as topic(), or a string in double quotes")
	case depth > maxDepth:
		return nil, fmt.Errorf("calls are nested more than %d deep", maxDepth)
	case word[0] == '"':
		text, err := strconv.Unquote(word)
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid string", word)
		}
		return &expression{yields: textKind, levels: true, literal: text}, nil
	case word[0] <= '9':
		return &expression{yields: numberKind, literal: word}, nil
	}
	build, known := functions[word]
	if !known {
		return nil, fmt.Errorf("there is no function %s; there are %s", word, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	if !p.accept("(") {
		return nil, fmt.Errorf(`%s must be followed by "("`, word)
	}
	var argument *expression
	if !p.accept(")") {
		var err error
		if argument, err = p.expression(depth + 1); err != nil {
			return nil, err
		}
		if !p.accept(")") {
			return nil, fmt.Errorf(`%s takes at most one argument, and then ")"`, word)
		}
	}
	e, err := build(argument)
	if err != nil {
		return nil, fmt.Errorf("%s %w", word, err)
	}
	return e, nil
}

// Text expands the template with each value as it is. The caller makes the result fit for a header.
func (t Template) Text(v *Values) string {
	var out strings.Builder
	for _, p := range t {
		if out.WriteString(p.text); p.expression != nil {
			out.WriteString(p.expression.value(v))
		}
	}
	return out.String()
}

// Target expands the template as the path and query of a URL.
func (t Template) Target(v *Values) string {
	var out strings.Builder
	var inQuery bool
	for _, p := range t {
		out.WriteString(p.text)
		switch inQuery = inQuery || strings.Contains(p.text, "?"); {
		case p.expression == nil:
		case inQuery:
			out.WriteString(url.QueryEscape(p.expression.value(v)))
		case p.expression.levels:
			out.WriteString(strings.ReplaceAll(url.PathEscape(p.expression.value(v)), "%2F", "/"))
		default:
			out.WriteString(url.PathEscape(p.expression.value(v)))
		}
	}
	if len(t) == 1 {
		return out.String() // no publisher has a part in it
	}
	path, _, _ := strings.Cut(out.String(), "?")
	return disarm(path) + out.String()[len(path):]
}

var dotSegment = regexp.MustCompile(`(?:/|%2F|%5C)\.\.?(?:/|%2F|%5C|;|%3B|$)`)

// disarm encodes the segments "." and ".." twice, whether values hold them or only bring them about. Some servers
// decode a path, "%2F" and "%2E" included, before they resolve it.
func disarm(path string) string {
	for range 2 { // neighbours share a separator, so one pass finds only every other
		path = dotSegment.ReplaceAllStringFunc(path, func(segment string) string { return strings.ReplaceAll(segment, ".", "%252E") })
	}
	return path
}
