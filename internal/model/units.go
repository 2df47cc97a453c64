package model

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes with a unit, such as "5GB" or "64KiB", kept as it was written.
type Size string

// Bytes returns the size of a valid spec, or 0 if it is unset.
func (s Size) Bytes() int64 {
	n, _ := humanize.ParseBytes(string(s))
	return int64(n)
}

// sizeForm demands a unit, since Solace counts bare numbers in megabytes, and refuses commas, since "1,5GB" has two
// readings.
var sizeForm = regexp.MustCompile(`^[0-9]+(\.[0-9]+)? ?[A-Za-z]+$`)

// SizeUpTo returns the check of a size from one byte to limit.
func SizeUpTo(limit Size) func(string) error {
	most := uint64(limit.Bytes())
	return func(text string) error {
		n, err := humanize.ParseBytes(text)
		if err != nil || !sizeForm.MatchString(text) {
			return fmt.Errorf(`must be a size with a unit, such as "5GB" or "64KiB", not %q`, text)
		}
		if n < 1 || n > most {
			return fmt.Errorf("must be from 1B to %s, not %s", limit, text)
		}
		return nil
	}
}

// A Duration is a length of time with a unit, such as "3s" or "1h30m", kept as it was written.
type Duration string

// Value returns the duration of a valid spec, or 0 if it is unset.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}

// DurationUpTo returns the check of a duration from a millisecond to limit.
func DurationUpTo(limit Duration) func(string) error {
	most := limit.Value()
	return func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf(`must be a duration in ms, s, m or h, such as "500ms" or "1h30m", not %q`, text)
		}
		if d < time.Millisecond || d > most {
			return fmt.Errorf("must be from 1ms to %s, not %s", limit, text)
		}
		return nil
	}
}
