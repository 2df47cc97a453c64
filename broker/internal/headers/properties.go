package headers

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// PropertyPrefix begins the header of a user property.
const PropertyPrefix = "Solace-User-Property-"

var typeSuffix = regexp.MustCompile(`(?i)\s*;\s*type\s*=\s*(\S*)$`)

func readProperties(h http.Header, spell func(string) string) ([]model.Property, error) {
	var properties []model.Property
	for header, values := range h {
		name, ok := strings.CutPrefix(header, PropertyPrefix)
		if !ok {
			continue
		}
		for _, value := range values {
			p, err := readProperty(spell(name), value)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", header, err)
			}
			properties = append(properties, p)
		}
	}
	slices.SortStableFunc(properties, func(a, b model.Property) int { return cmp.Compare(a.Name, b.Name) })
	return properties, nil
}

func readProperty(name, value string) (p model.Property, err error) {
	if match := typeSuffix.FindStringSubmatch(value); match != nil {
		value, p.Type = strings.Clone(strings.TrimSuffix(value, match[0])), strings.Clone(strings.ToLower(match[1]))
	}
	if p.Name, err = url.PathUnescape(name); err == nil {
		p.Value, err = url.PathUnescape(value)
	}
	if err != nil {
		return p, fmt.Errorf(`%w: write "%%" as %%25`, err)
	}
	if p.Type == "string" {
		p.Type = ""
	}
	return p, p.Check()
}

func writeProperties(h http.Header, properties []model.Property) {
	for _, p := range properties {
		name := PropertyPrefix + percentEncode(p.Name, func(c byte) bool { return c != '%' && httpguts.IsTokenRune(rune(c)) })
		value := Escape(p.Value)
		if p.Type != "" {
			value += "; type=" + p.Type
		}
		h[name] = append(h[name], value) // not h.Add, which would change the name's letter case
	}
}
