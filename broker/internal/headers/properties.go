package headers

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const propertyPrefix = "Solace-User-Property-"

var typeSuffix = regexp.MustCompile(`(?i)\s*;\s*type\s*=\s*(\S*)$`)

func readProperties(h http.Header) ([]model.Property, error) {
	var properties []model.Property
	for header, values := range h {
		name, ok := strings.CutPrefix(header, propertyPrefix)
		if !ok {
			continue
		}
		for _, value := range values {
			p, err := readProperty(name, value)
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
		value, p.Type = strings.TrimSuffix(value, match[0]), strings.ToLower(match[1])
	}
	if p.Name, err = url.PathUnescape(name); err == nil {
		p.Value, err = url.PathUnescape(value)
	}
	if err != nil {
		return p, fmt.Errorf(`%w: write "%%" as %%25`, err)
	}
	if p.Name == "" {
		return p, errors.New("the property needs a name")
	}
	if p.Type == "string" {
		p.Type = ""
	}
	return p, checkProperty(p)
}

func checkProperty(p model.Property) error {
	bits, _ := strconv.Atoi(strings.TrimLeft(p.Type, "uint"))
	var err error
	switch p.Type {
	case "", "null":
	case "wchar":
		if utf8.RuneCountInString(p.Value) != 1 {
			err = strconv.ErrSyntax
		}
	case "bool":
		_, err = strconv.ParseBool(p.Value)
	case "int8", "int16", "int32", "int64":
		_, err = strconv.ParseInt(p.Value, 0, bits)
	case "uint8", "uint16", "uint32", "uint64":
		_, err = strconv.ParseUint(p.Value, 0, bits)
	case "float":
		_, err = strconv.ParseFloat(p.Value, 32)
	case "double":
		_, err = strconv.ParseFloat(p.Value, 64)
	default:
		return fmt.Errorf("%q is not a property type", p.Type)
	}
	if err != nil {
		return fmt.Errorf("%q is not a valid %s", p.Value, p.Type)
	}
	return nil
}

func writeProperties(h http.Header, properties []model.Property) {
	for _, p := range properties {
		name := propertyPrefix + percentEncode(p.Name, func(c byte) bool { return c != '%' && httpguts.IsTokenRune(rune(c)) })
		value := Escape(p.Value)
		if p.Type != "" {
			value += "; type=" + p.Type
		}
		h[name] = append(h[name], value) // not h.Add, which would change the name's letter case
	}
}
