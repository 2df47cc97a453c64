package rdp

import (
	"errors"
	"testing"
)

// The check is called directly: nothing here opens a connection.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.1.1:80": true, "[::ffff:169.254.1.1]:80": true, "[fe80::1%eth0]:80": true,
		"127.0.0.1:80": false, "[::1]:80": false, "192.0.2.1:443": false,
	} {
		if err := checkAddress("tcp", address, nil); errors.Is(err, errLinkLocal) != refused || !refused && err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
}
