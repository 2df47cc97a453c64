package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// Each function here returns why a message cannot pass, or "" if it can.

func (m *Map) vpnObstacle(name string) string {
	switch spec, ok := specOf[*model.VPN](m, model.NewKey(model.KindVPN, name)); {
	case !ok:
		return fmt.Sprintf("VPN %q does not exist", name)
	case !spec.Enabled:
		return fmt.Sprintf("VPN %q is disabled", name)
	}
	return ""
}

// obstacle is about going from a queue or a subscription to a bridge or delivery point, having come through the VPNs of path.
func (m *Map) obstacle(queue model.Key, drain *model.Object, path []string) string {
	if spec, ok := specOf[*model.Queue](m, queue); ok && !spec.EgressEnabled {
		return "the queue's egress is disabled"
	}
	switch spec := drain.Spec.(type) {
	case *model.Bridge:
		switch {
		case !spec.Enabled:
			return "it is disabled"
		case slices.Contains(path, spec.VPN):
			return fmt.Sprintf("the message has been in VPN %q", spec.VPN)
		case len(path) > spec.MaxHops:
			return "the message is past max_hops"
		}
		return cmp.Or(m.RemoteObstacle(m.Remote(spec)), m.vpnObstacle(spec.VPN))
	case *model.DeliveryPoint:
		if !spec.Enabled || !slices.ContainsFunc(spec.Consumers, func(c model.RESTConsumer) bool { return c.Enabled }) {
			return "it is disabled, or all of its consumers are"
		}
	}
	return ""
}

// Remote returns the remote that a bridge would use: the first that would let it in, or else the first.
func (m *Map) Remote(bridge *model.Bridge) model.Remote {
	return bridge.Remotes[max(0, slices.IndexFunc(bridge.Remotes, func(r model.Remote) bool { return m.RemoteObstacle(r) == "" }))]
}

// RemoteObstacle returns why a bridge could not consume from a remote, even with the right password, or "" if it could.
// Nothing is known of another broker.
func (m *Map) RemoteObstacle(r model.Remote) string {
	if !r.Local() {
		return ""
	}
	if obstacle := m.vpnObstacle(r.VPN); obstacle != "" {
		return obstacle
	}
	userKey, queueKey := model.NewKey(model.KindClientUsername, r.VPN, r.Username), model.NewKey(model.KindQueue, r.VPN, r.Queue)
	user, hasUser := specOf[*model.ClientUsername](m, userKey)
	if !hasUser {
		return userKey.Label() + " does not exist"
	}
	profile, hasProfile := specOf[*model.ClientProfile](m, model.NewKey(model.KindClientProfile, r.VPN, user.ClientProfile))
	switch queue, hasQueue := specOf[*model.Queue](m, queueKey); {
	case !user.Enabled:
		return userKey.Label() + " is disabled"
	case !hasProfile || !profile.AllowBridgeConnections:
		return userKey.Label() + " has no profile with allow_bridge_connections"
	case r.Queue == "":
	case !profile.AllowGuaranteedReceive:
		return userKey.Label() + " has no profile with allow_guaranteed_receive"
	case !hasQueue:
		return queueKey.Label() + " does not exist"
	case queue.Consumers != nil && !slices.Contains(queue.Consumers, r.Username):
		return fmt.Sprintf("%q is not among the consumers of %s", r.Username, queueKey.Label())
	case queue.AccessType != model.Exclusive:
		return queueKey.Label() + " is not exclusive"
	}
	return ""
}

// permits reports whether the profile with which a bridge logs in allows one of its subscriptions.
func (m *Map) permits(r model.Remote, f topic.Filter) bool {
	user, ok := specOf[*model.ClientUsername](m, model.NewKey(model.KindClientUsername, r.VPN, r.Username))
	if !ok {
		return true // the remote's obstacle tells of that
	}
	profile, ok := specOf[*model.ClientProfile](m, model.NewKey(model.KindClientProfile, r.VPN, user.ClientProfile))
	return !ok || profile.SubscribeTopics == nil || slices.ContainsFunc(profile.SubscribeTopics, func(text string) bool {
		permission, _ := topic.Parse(text)
		return f.Within(permission)
	})
}
