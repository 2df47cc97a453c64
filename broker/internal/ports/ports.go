// Package ports listens for clients: on the broker's own REST and MQTT ports, and on those of single VPNs, which open
// and close with changesets.
//
// Each port has one goroutine that accepts, and one more retries the ports that were taken at start. [Set.Close] stops
// them all. What is accepted belongs to the server of its protocol.
package ports

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// retryDelay is how often a port that was taken at start is tried again.
const retryDelay = time.Second

// A Protocol is what a port speaks. Its value is the attribute that gives a VPN such a port.
type Protocol string

// The protocols.
const (
	REST Protocol = "rest_port"
	MQTT Protocol = "mqtt_port"
)

// A use is what a port is for. The broker's own ports are for no VPN in particular.
type use struct {
	protocol Protocol
	vpn      string
}

// A Set is a broker's client ports.
type Set struct {
	tls     *tls.Config
	limit   *Limit
	logger  *slog.Logger
	shared  map[Protocol]*port
	servers map[Protocol]func(*Conn)
	stop    chan struct{}
	group   sync.WaitGroup

	// troubles has the error of each address that is claimed and taken. Status reads it while a changeset holds mu.
	troubles sync.Map

	mu     sync.Mutex
	closed bool
	owned  map[string]*claim // by address
}

// A claim is a VPN's port. It has no socket while its address is taken.
type claim struct {
	use
	port *port
}

// Listen binds the broker's own ports. A VPN's port is on the same host as the one of its protocol.
func Listen(restAddress, mqttAddress string, config *tls.Config, limit *Limit, logger *slog.Logger) (*Set, error) {
	s := &Set{tls: config, limit: limit, logger: logger, shared: map[Protocol]*port{}, owned: map[string]*claim{}, stop: make(chan struct{})}
	var err error
	if s.shared[REST], err = listen(restAddress); err != nil {
		return nil, fmt.Errorf("REST listener: %w", err)
	}
	if s.shared[MQTT], err = listen(mqttAddress); err != nil {
		s.shared[REST].close()
		return nil, fmt.Errorf("MQTT listener: %w", err)
	}
	return s, nil
}

// Address returns the address of the broker's own port for a protocol.
func (s *Set) Address(p Protocol) string { return s.shared[p].socket.Addr().String() }

// Serve starts to accept, also on the ports of the VPNs that exist. A server must not wait for its connection to end.
func (s *Set) Serve(servers map[Protocol]func(*Conn), objects []*model.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = servers
	for protocol, p := range s.shared {
		s.accept(p, use{protocol: protocol})
	}
	for _, o := range objects {
		for _, w := range s.wanted(o) {
			s.owned[w.address] = &claim{use: w.use}
		}
	}
	if s.openClaims() {
		return
	}
	s.group.Go(func() {
		for done := false; !done; {
			select {
			case <-s.stop:
				return
			case <-time.After(retryDelay):
			}
			s.mu.Lock()
			done = s.closed || s.openClaims()
			s.mu.Unlock()
		}
	})
}

// openClaims tries each port that is not open, and reports whether all are.
func (s *Set) openClaims() bool {
	all := true
	for address, c := range s.owned {
		if c.port != nil {
			continue
		}
		var err error
		if c.port, err = listen(address); err == nil {
			s.troubles.Delete(address)
			s.accept(c.port, c.use)
			continue
		}
		all = false
		if _, known := s.troubles.Swap(address, err); !known {
			s.logger.Warn("a VPN's port cannot be opened; it will be tried again", "vpn", c.vpn, "error", err)
		}
	}
	return all
}

type want struct {
	use
	address string
}

// wanted returns the ports of an object, which may be nil or not a VPN.
func (s *Set) wanted(o *model.Object) []want {
	if o == nil || o.Kind != model.KindVPN {
		return nil
	}
	spec := o.Spec.(*model.VPN)
	var wants []want
	add := func(protocol Protocol, number int) {
		if number != 0 {
			wants = append(wants, want{use{protocol, spec.Name}, net.JoinHostPort(s.shared[protocol].host, strconv.Itoa(number))})
		}
	}
	add(REST, spec.RESTPort)
	add(MQTT, spec.MQTTPort)
	return wants
}

// Prepare binds the ports that transitions need. A port that one VPN gives up and another takes keeps its socket.
func (s *Set) Prepare(transitions []*model.Transition, scope model.Scope) (finish func(committed bool), faults model.Faults) {
	s.mu.Lock() // until finish, so that no retry comes between
	released := map[string]bool{}
	for _, t := range transitions {
		for _, w := range s.wanted(t.Before) {
			released[w.address] = !slices.Contains(s.wanted(t.After), w)
		}
	}
	taken := map[string]*claim{}
	var bound []*port
	for _, t := range transitions {
		for _, w := range s.wanted(t.After) {
			holder, c := s.owned[w.address], &claim{use: w.use}
			var err error
			switch {
			case taken[w.address] != nil:
				err = fmt.Errorf("it is the %s of VPN %q", taken[w.address].protocol, taken[w.address].vpn)
			case holder != nil && holder.use == w.use:
				continue
			case holder != nil && !released[w.address]:
				err = fmt.Errorf("it is the %s of VPN %q", holder.protocol, holder.vpn)
			case holder != nil && holder.port != nil:
				c.port = holder.port
			default:
				if c.port, err = listen(w.address); err == nil {
					bound = append(bound, c.port)
				}
			}
			if err != nil && !scope.All() {
				err = errors.New("it is not available") // whoever has it
			}
			if taken[w.address] = c; err != nil {
				faults = append(faults, t.Fault(model.CodePortTaken, string(w.protocol), "cannot be opened: "+err.Error()))
			}
		}
	}
	finish = func(committed bool) {
		defer s.mu.Unlock()
		if committed && !s.closed {
			s.exchange(released, taken)
			return
		}
		for _, p := range bound {
			p.close()
		}
	}
	if len(faults) > 0 {
		finish(false)
	}
	return finish, faults
}

func (s *Set) exchange(released map[string]bool, taken map[string]*claim) {
	for address, release := range released {
		if c := s.owned[address]; release && c != nil {
			s.troubles.Delete(address)
			if delete(s.owned, address); c.port != nil && taken[address] == nil {
				c.port.close()
				c.port.assign(use{})
			}
		}
	}
	for address, c := range taken {
		s.owned[address] = c
		s.accept(c.port, c.use)
	}
}

// Trouble returns why one of a VPN's ports is not open, or "".
func (s *Set) Trouble(vpn *model.Object) string {
	for _, w := range s.wanted(vpn) {
		if err, _ := s.troubles.Load(w.address); err != nil {
			return fmt.Sprintf("its %s cannot be opened: %v", w.protocol, err)
		}
	}
	return ""
}

// Close stops accepting. The connections stay with their servers. It may be called more than once.
func (s *Set) Close() {
	s.mu.Lock()
	if !s.closed {
		close(s.stop)
	}
	s.closed = true
	for _, p := range s.shared {
		p.close()
	}
	for _, c := range s.owned {
		if c.port != nil {
			c.port.close()
		}
	}
	s.mu.Unlock()
	s.group.Wait()
}
