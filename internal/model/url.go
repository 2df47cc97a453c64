package model

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// CheckURL reports why text is not an absolute HTTP URL. The error never repeats text, which may hold a password.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New(`must be an http or https URL, such as "https://example.com:8443"`)
	}
	port, _ := strconv.Atoi(u.Port())
	switch {
	case u.Port() != "" && (port < 1 || port > 65535):
		return errors.New("must have a port from 1 to 65535")
	case u.User != nil:
		return errors.New("must not hold a username or password: they have attributes of their own")
	}
	return checkURLText(text)
}

func checkRequestTarget(text string) error {
	const limit = 2000
	if len(text) > limit {
		return fmt.Errorf("is %d bytes long; the limit is %d", len(text), limit)
	}
	if _, err := url.ParseRequestURI(text); err != nil || !strings.HasPrefix(text, "/") {
		return errors.New(`must be a path that begins with "/", with an optional query and valid percent-encoding`)
	}
	return checkURLText(text)
}

func checkURLText(text string) error {
	if strings.ContainsAny(text, " #") {
		return errors.New(`must not contain a space or "#": write them as %20 and %23`)
	}
	return checkVisible(text)
}

func isHTTPS(text string) bool { return strings.HasPrefix(strings.ToLower(text), "https:") }
