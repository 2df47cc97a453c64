package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxNameBytes = 200

// checkName holds the rules common to all names.
func checkName(name, forbidden string) error {
	switch {
	case len(name) > maxNameBytes:
		return fmt.Errorf("is %d bytes long; the limit is %d", len(name), maxNameBytes)
	case strings.ContainsAny(name, forbidden):
		return fmt.Errorf("must not contain any of %s", forbidden)
	}
	return checkVisible(name)
}

// checkVisible refuses what is easy to paste by accident and hard to see afterwards.
func checkVisible(text string) error {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == '\uFEFF' || r == utf8.RuneError }):
		return errors.New("must not contain control characters, line breaks, byte order marks or invalid UTF-8")
	case strings.TrimSpace(text) != text:
		return errors.New("must not begin or end with a space")
	}
	return nil
}

// CheckBrokerName reports why a broker cannot be called that.
func CheckBrokerName(name string) error { return checkName(name, "") }

func checkObjectName(name string) error { return checkName(name, "*?") }

// checkVPNName keeps a name usable in a URL path and as the end of the Basic username "user@vpn".
func checkVPNName(name string) error {
	if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) && !unicode.IsDigit(first) {
		return errors.New("must begin with a letter or a digit")
	}
	return checkName(name, "*?@:")
}

// checkUsername keeps a name usable in Basic authentication, where ":" starts the password.
func checkUsername(name string) error { return checkName(name, "*?:") }

func checkQueueName(name string) error {
	switch {
	case strings.HasPrefix(name, "#") && name != "#DEAD_MSG_QUEUE":
		return errors.New(`must not begin with "#", which is reserved`)
	case slices.Contains(strings.Split(name, "/"), ""):
		return errors.New(`must not begin or end with "/", or contain "//"`)
	}
	return checkName(name, `*?'<>&;`)
}

func vpnAttribute() Attribute {
	return Attribute{Name: "vpn", Key: true, Names: KindVPN, check: checkVPNName, Doc: "Name of the Message VPN that it is in."}
}
