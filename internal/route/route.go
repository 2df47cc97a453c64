// Package route works out, from a configuration alone, where the messages on a topic would go.
package route

import (
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// A Map is a configuration indexed for routing. It is not changed after NewMap, and so is safe for concurrent use.
type Map struct {
	config        *model.Config
	routers       map[string]*topic.Router           // by VPN
	subscriptions map[string][]subscription          // by the VPN whose messages they match
	taps          map[string]*topic.Index[model.Key] // the subscriptions of bridges, by their remote VPN
	drains        map[model.Key][]*model.Object      // the bridges and delivery points that consume each queue
	depth         int                                // of the deepest subscription
}

type subscription struct {
	source model.Key // what is drained: its queue or, for a bridge's, the subscription itself
	filter topic.Filter
}

// NewMap indexes a configuration, which must not change afterwards.
func NewMap(config *model.Config) *Map {
	m := &Map{
		config: config, routers: map[string]*topic.Router{}, subscriptions: map[string][]subscription{}, drains: map[model.Key][]*model.Object{},
		taps: map[string]*topic.Index[model.Key]{},
	}
	for _, o := range model.SortObjects(config.Objects()) {
		switch spec := o.Spec.(type) {
		case *model.VPN:
			m.routers[spec.Name], m.taps[spec.Name] = &topic.Router{}, &topic.Index[model.Key]{}
		case *model.Subscription:
			if spec.Bridge != "" {
				m.addTap(o, spec.Filter())
			} else if router := m.routers[spec.VPN]; router != nil {
				queue, _ := o.Parent()
				router.Add(spec.Filter(), spec.Queue)
				m.depth = max(m.depth, spec.Filter().Depth())
				m.subscriptions[spec.VPN] = append(m.subscriptions[spec.VPN], subscription{queue, spec.Filter()})
			}
		case *model.Bridge:
			if remote := m.Remote(spec); remote.Local() && remote.Queue != "" {
				queue := model.NewKey(model.KindQueue, remote.VPN, remote.Queue)
				m.drains[queue] = append(m.drains[queue], o)
			}
		case *model.DeliveryPoint:
			for _, r := range model.References(spec) {
				m.drains[r.Target] = append(m.drains[r.Target], o)
			}
		}
	}
	return m
}

func (m *Map) addTap(o *model.Object, f topic.Filter) {
	key, _ := o.Parent()
	bridge, ok := specOf[*model.Bridge](m, key)
	if !ok {
		return
	}
	if remote := m.Remote(bridge); remote.Local() && m.taps[remote.VPN] != nil && m.permits(remote, f) {
		m.taps[remote.VPN].Add(f, o.Key)
		m.drains[o.Key] = []*model.Object{m.config.Get(key)}
		m.depth = max(m.depth, f.Depth())
		m.subscriptions[remote.VPN] = append(m.subscriptions[remote.VPN], subscription{o.Key, f})
	}
}

// A Stop is an object that a message comes to.
type Stop struct {
	model.Key
	// From is the stop before it, which is zero where the message comes straight from its publisher.
	From model.Key `json:"from,omitzero"`
	// Blocked is why the message does not get into this one. Such a stop is not reached.
	Blocked string `json:"blocked,omitzero"`
}

// A Route lists the stops of a message, each after the one that it comes from.
type Route []Stop

// Reached returns the objects of the given kinds that the message reaches, sorted and each once.
func (r Route) Reached(kinds ...model.Kind) []model.Key {
	var keys []model.Key
	for _, stop := range r {
		if stop.Blocked == "" && slices.Contains(kinds, stop.Kind) {
			keys = append(keys, stop.Key)
		}
	}
	slices.SortFunc(keys, model.Key.Compare)
	return slices.Compact(keys)
}

// Destinations are the kinds of object that a message can reach.
var Destinations = []model.Kind{model.KindQueue, model.KindBridge, model.KindDeliveryPoint}

// An Answer is a route as the command and the admin API give it.
type Answer struct {
	Stops Route `json:"stops"`
}

// Find returns the route of a message, which is never nil, by a broker's configuration.
func Find(listing *model.Listing, vpn, name string) (Route, error) {
	if err := topic.Check(name); err != nil {
		return nil, fmt.Errorf("the topic %w", err)
	}
	m := NewMap(model.NewConfig(listing.Objects))
	if m.routers[vpn] == nil {
		return nil, fmt.Errorf("VPN %q does not exist", vpn)
	}
	return append(Route{}, m.Route(vpn, name)...), nil
}

// Route follows a guaranteed message from a VPN, entering each further VPN by its shortest way. It assumes that queues
// have room and that bridges have the right passwords.
func (m *Map) Route(vpn, name string) Route {
	type arrival struct {
		path   []string // the VPNs so far, this one last
		bridge model.Key
	}
	var route Route
	entered := map[string]bool{vpn: true}
	for arrivals := []arrival{{path: []string{vpn}}}; len(arrivals) > 0; arrivals = arrivals[1:] {
		path := arrivals[0].path
		here := path[len(path)-1]
		if m.routers[here] == nil {
			continue
		}
		queues := m.queues(here, name, arrivals[0].bridge)
		route = append(route, queues...)
		var onward []Stop
		for _, queue := range queues {
			if queue.Blocked != "" {
				continue
			}
			for _, drain := range m.drains[queue.Key] {
				onward = append(onward, Stop{Key: drain.Key, From: queue.Key, Blocked: m.obstacle(queue.Key, drain, path)})
			}
		}
		for _, tap := range m.taps[here].Match(nil, name) {
			bridge := m.drains[tap][0]
			if topic.Bridgeable(name) && !slices.ContainsFunc(onward, func(s Stop) bool { return s.Key == bridge.Key }) {
				onward = append(onward, Stop{Key: bridge.Key, From: arrivals[0].bridge, Blocked: m.obstacle(tap, bridge, path)})
			}
		}
		route = append(route, onward...)
		for _, stop := range onward {
			if next := stop.VPN(); stop.Kind == model.KindBridge && stop.Blocked == "" && !entered[next] {
				entered[next] = true
				arrivals = append(arrivals, arrival{append(slices.Clip(path), next), stop.Key})
			}
		}
	}
	return route
}

// queues returns the queues of one VPN that match a topic. One that rejects the message keeps it from all.
func (m *Map) queues(vpn, name string, from model.Key) []Stop {
	var stops []Stop
	blockAll := m.vpnObstacle(vpn)
	names := m.routers[vpn].Route(nil, name)
	if queue, addressed := topic.Queue(name); addressed && from.ID != "" && m.config.Get(model.NewKey(model.KindQueue, vpn, queue)) == nil {
		names = m.routers[vpn].Subscribers(names, name)
	}
	for _, queue := range names {
		stop := Stop{Key: model.NewKey(model.KindQueue, vpn, queue), From: from}
		spec, ok := specOf[*model.Queue](m, stop.Key)
		if !ok {
			continue
		}
		if !spec.IngressEnabled {
			stop.Blocked = "its ingress is disabled"
			if spec.RejectOnDiscard == model.RejectAlways && blockAll == "" {
				blockAll = fmt.Sprintf("%s rejects the message", stop.Label())
			}
		}
		stops = append(stops, stop)
	}
	for i := range stops {
		if stops[i].Blocked == "" {
			stops[i].Blocked = blockAll
		}
	}
	return stops
}

func specOf[T model.Spec](m *Map, key model.Key) (spec T, ok bool) {
	if o := m.config.Get(key); o != nil {
		spec, ok = o.Spec.(T)
	}
	return spec, ok
}
