package headers

import (
	"fmt"
	"net/url"
	"strings"
)

// Escape percent-encodes text for a header, reversibly. It leaves visible ASCII alone, but for "%" and ";".
func Escape(text string) string {
	return percentEncode(text, func(c byte) bool { return c > ' ' && c < 0x7f && c != '%' && c != ';' })
}

// escapePath percent-encodes a destination, so that a responder can use it as the path of a URL.
func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }

// Value percent-encodes only the control characters that no header may hold.
func Value(text string) string {
	return percentEncode(text, func(c byte) bool { return c >= ' ' && c != 0x7f || c == '\t' })
}

func percentEncode(text string, plain func(byte) bool) string {
	clean := 0
	for clean < len(text) && plain(text[clean]) {
		clean++
	}
	if clean == len(text) {
		return text
	}
	var out strings.Builder
	for _, c := range []byte(text) {
		if plain(c) {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}
