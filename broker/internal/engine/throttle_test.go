package engine

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

func TestGuessesAreThrottledButNeverAVerifiedPassword(t *testing.T) {
	known, fresh := &password{hash: slowHash("right", []byte("salt one"))}, &password{hash: slowHash("right", []byte("salt two"))}
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle()
		expect := func(want error, p *password, source, text string) {
			t.Helper()
			if err := throttle.verify(t.Context(), p, Credentials{Password: text, Source: netip.MustParseAddr(source)}); !errors.Is(err, want) {
				t.Fatalf("%q from %s: got %v, want %v", text, source, err, want)
			}
		}
		const guesser, sameHost, other = "2001:db8::1", "2001:db8::2", "192.0.2.1"
		expect(nil, known, guesser, "right")
		for range 2 * sourceBurst {
			expect(ErrLogin, known, guesser, "outdated") // counts once
		}
		for i := 1; i < sourceBurst; i++ {
			expect(ErrLogin, known, guesser, fmt.Sprint(i))
		}
		expect(nil, known, guesser, "right")
		expect(nil, fresh, other, "right")
		began := time.Now()
		expect(ErrThrottled, known, sameHost, "one more")
		expect(ErrLogin, known, guesser, "one more") // the delay has earned it another
		if waited := time.Since(began); waited != throttleDelay {
			t.Errorf("the refusal took %v", waited)
		}

		for i := range totalBurst {
			throttle.charge(netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}), 32), [32]byte{byte(i)})
		}
		expect(ErrThrottled, known, "198.51.100.1", "from a new address")
		expect(nil, known, other, "right")
	})
}
