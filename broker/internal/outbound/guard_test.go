package outbound

import (
	"errors"
	"net/netip"
	"testing"
)

// The dialer's check is called directly: nothing here opens a connection.
func TestTheGuardJudgesTheAddress(t *testing.T) {
	strict := Guard{netip.MustParsePrefix("::ffff:192.0.2.0/120"), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("2001:db8::/32")}
	for address, want := range map[string][2]bool{ // denied by default, and by the strict guard
		"169.254.1.1:80": {true, true}, "[::ffff:169.254.1.1]:80": {true, true}, "[fe80::1%eth0]:80": {true, true},
		"192.0.2.1:443": {false, true}, "[::ffff:192.0.2.1]:443": {false, true}, "[2001:db8::1%eth0]:443": {false, true},
		"127.0.0.1:80": {false, true}, "0.0.0.0:80": {false, true}, "[::]:80": {false, true},
		"[::1]:80": {false, false}, "198.51.100.1:80": {false, false},
	} {
		for i, guard := range []Guard{nil, strict} {
			if err := guard.Dialer("", 0).Control("tcp", address, nil); errors.Is(err, ErrDenied) != want[i] {
				t.Errorf("%s under %v: %v", address, guard, err)
			}
		}
	}
}
