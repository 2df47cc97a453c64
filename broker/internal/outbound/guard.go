// Package outbound has what is common to the connections that a broker makes: where they may go, and their TLS.
package outbound

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// ErrDenied is the error of dialling an address that the broker may not connect to.
var ErrDenied = errors.New("the broker may not connect to this address")

// A Guard lists the ranges that are denied beside the link-local ones, where most cloud metadata services are.
type Guard []netip.Prefix

// Dialer returns a dialer that obeys the guard. Unless local is empty, its connections come from that IP address.
func (g Guard) Dialer(local string, timeout time.Duration) *net.Dialer {
	d := &net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error { return g.check(address) }}
	if ip, err := netip.ParseAddr(local); err == nil {
		d.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, 0))
	}
	return d
}

// check judges the address that is about to be dialled, so no DNS name can hide one.
func (g Guard) check(address string) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	ip := target.Addr().WithZone("").Unmap()
	reached := []netip.Addr{ip}
	if ip.IsUnspecified() { // which connects to this host
		reached = append(reached, netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback())
	}
	if ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() {
		return fmt.Errorf("%w: it is link-local", ErrDenied)
	}
	for _, denied := range g {
		if denied.Addr().Is4In6() {
			denied = netip.PrefixFrom(denied.Addr().Unmap(), max(0, denied.Bits()-96))
		}
		if slices.ContainsFunc(reached, denied.Contains) {
			return fmt.Errorf("%w: it is in %s", ErrDenied, denied)
		}
	}
	return nil
}
