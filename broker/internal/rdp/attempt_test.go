package rdp

import (
	"testing"
	"time"
)

func TestRetryAfterIsCapped(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "7": 7 * time.Second, "86400": maxRetryAfter, "99999999999999999999999": maxRetryAfter,
		"Thu, 01 Jan 2026 00:00:30 GMT": 30 * time.Second, "Fri, 02 Jan 2026 00:00:00 GMT": maxRetryAfter, "Wed, 31 Dec 2025 00:00:00 GMT": 0,
	} {
		if got := retryAfter(text, now); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}
