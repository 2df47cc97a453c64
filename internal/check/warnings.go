package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

// The codes of warnings.
const (
	codeCycle        = "bridge_cycle"
	codeParallel     = "parallel_paths"
	codeRemote       = "bridge_remote"
	codeNoDeadQueue  = "no_dead_message_queue"
	codeDisconnected = "clients_disconnected"
)

// A hazard is a weakness of a configuration.
type hazard struct {
	code   string
	key    model.Key
	detail string
}

// newHazards returns the hazards that the plan brings in, or leaves on an object that it changes.
func (a *analysis) newHazards() []Finding {
	known := hazards(a.Config, a.routes, a.Listing.Scope)
	var findings []Finding
	for _, h := range hazards(a.after, a.later, a.Listing.Scope) {
		if a.ops[h.key] != "" || !slices.Contains(known, h) {
			findings = append(findings, Finding{Code: h.code, Object: a.object(h.key), Detail: h.detail})
		}
	}
	return findings
}

// A link is a bridge as an edge between two VPNs.
type link struct {
	bridge model.Key
	to     string
}

// hazards says nothing of a remote VPN outside the scope, which only seems to be missing.
func hazards(config *model.Config, routes *route.Map, scope model.Scope) []hazard {
	var found []hazard
	var vpns []string
	links := map[string][]link{}
	for _, o := range model.SortObjects(config.Objects()) {
		switch spec := o.Spec.(type) {
		case *model.VPN:
			vpns = append(vpns, spec.Name)
		case *model.Bridge:
			if !spec.Enabled {
				continue
			}
			for _, remote := range spec.Remotes {
				if obstacle := routes.RemoteObstacle(remote); obstacle != "" && scope.Covers(remote.VPN) {
					found = append(found, hazard{codeRemote, o.Key, fmt.Sprintf("The bridge could not pull from VPN %q: %s.", remote.VPN, obstacle)})
				}
			}
			if from := routes.Remote(spec); from.Local() {
				links[from.VPN] = append(links[from.VPN], link{o.Key, spec.VPN})
			}
		case *model.DeliveryPoint:
			found = append(found, rejectionHazards(config, o.Key, spec)...)
		}
	}
	for _, vpn := range vpns {
		for _, h := range pathHazards(links, vpn) {
			if !slices.ContainsFunc(found, func(other hazard) bool { return other.code == h.code && other.key == h.key }) {
				found = append(found, h)
			}
		}
	}
	return found
}

func rejectionHazards(config *model.Config, key model.Key, spec *model.DeliveryPoint) []hazard {
	if !slices.ContainsFunc(spec.Consumers, func(c model.RESTConsumer) bool { return len(c.RejectedStatusCodes) > 0 }) {
		return nil
	}
	var found []hazard
	for _, r := range model.References(spec) {
		if queue := config.Get(r.Target); queue != nil && queue.Spec.(*model.Queue).DeadMessageQueue == "" {
			found = append(found, hazard{codeNoDeadQueue, key, fmt.Sprintf(
				"It has rejected_status_codes, but %s has no dead message queue, so a rejected message is retried for ever.", r.Target.Label())})
		}
	}
	return found
}

// pathHazards walks the bridges from one VPN. A link back to that VPN closes a cycle, and one to a VPN that has been
// reached another way is a parallel path.
func pathHazards(links map[string][]link, start string) []hazard {
	var found []hazard
	paths := map[string][]string{start: {start}}
	for pending := []string{start}; len(pending) > 0; pending = pending[1:] {
		for _, l := range links[pending[0]] {
			path := append(slices.Clip(paths[pending[0]]), l.to)
			switch first, reached := paths[l.to]; {
			case !reached:
				paths[l.to], pending = path, append(pending, l.to)
			case l.to == start && slices.Min(path) == start: // each cycle once, from its first VPN
				found = append(found, hazard{codeCycle, l.bridge, fmt.Sprintf(
					"The bridges form a cycle, %s. A message stops before it comes round, so make sure that is meant.", arrows(path))})
			case !slices.Contains(paths[pending[0]], l.to):
				found = append(found, hazard{codeParallel, l.bridge, fmt.Sprintf(
					"There are parallel paths, %s and %s. A message that takes both arrives twice.", arrows(first), arrows(path))})
			}
		}
	}
	return found
}

func arrows(vpns []string) string {
	quoted := make([]string, len(vpns))
	for i, vpn := range vpns {
		quoted[i] = fmt.Sprintf("%q", vpn)
	}
	return strings.Join(quoted, " → ")
}

// disconnections warns of each change that ends a login or a flow which is allowed today.
func (a *analysis) disconnections(statuses map[model.Key]model.Status) []Finding {
	var findings []Finding
	for _, s := range a.Steps {
		if s.Op == "" || s.Before == nil || a.ops[s.Key()] == "" {
			continue
		}
		if who, why := a.disconnected(s, statuses[s.Key()]); why != "" {
			o := a.object(s.Key())
			o.Address = s.Address
			findings = append(findings, Finding{Code: codeDisconnected, Object: o, Detail: fmt.Sprintf("%s would be disconnected: %s.", who, why)})
		}
	}
	return findings
}

// disconnected returns whom a delete or an update cuts off and why, or no reason if it is nobody.
func (a *analysis) disconnected(s tfplan.Step, status model.Status) (who, why string) {
	gone := s.After == nil
	switch before := s.Before.Spec.(type) {
	case *model.VPN:
		who = fmt.Sprintf("Every client of VPN %q", before.Name)
		if vpn, ok := status.(*model.VPNStatus); ok {
			who += fmt.Sprintf(" (%d now)", vpn.Connections)
		}
		switch {
		case !before.Enabled:
		case gone:
			why = "it is deleted"
		case !s.After.Spec.(*model.VPN).Enabled:
			why = "it is disabled"
		default:
			who, why = fmt.Sprintf("Some clients of VPN %q", before.Name), lostWayIn(before, s.After.Spec.(*model.VPN))
		}
	case *model.ClientUsername:
		who = fmt.Sprintf("The clients logged in as %q", before.Name+"@"+before.VPN)
		switch {
		case !before.Enabled:
		case gone:
			why = "the username is deleted"
		case !s.After.Spec.(*model.ClientUsername).Enabled:
			why = "the username is disabled"
		case len(tfplan.ChangedSecrets(s.Before, s.After)) > 0 && a.Config.Get(s.Key()) != nil && len(a.Config.Get(s.Key()).Secrets) > 0:
			why = "the password is set anew"
		default:
			why = lostRight(profileOf(a.Config, before), profileOf(a.after, s.After.Spec.(*model.ClientUsername)))
		}
	case *model.ClientProfile:
		if !gone && len(a.after.Referrers(s.Key())) > 0 {
			who, why = fmt.Sprintf("Clients with the profile %q", before.Name), lostRight(before, s.After.Spec.(*model.ClientProfile))
		}
	case *model.Queue:
		if queue, ok := status.(*model.QueueStatus); ok && queue.Consumers > 0 {
			who, why = fmt.Sprintf("Up to %s of %s", model.Count(queue.Consumers, "consumer"), s.Key().Label()), lostQueue(before, s.After)
		}
	}
	return who, why
}

func lostWayIn(before, after *model.VPN) string {
	switch {
	case before.AllowAnonymous && !after.AllowAnonymous:
		return "anonymous ones are no longer allowed"
	case before.ClientCA != "" && !strings.Contains(after.ClientCA, strings.TrimSpace(before.ClientCA)):
		return "client_ca may no longer accept their certificates"
	case before.RESTPort != 0 && before.RESTPort != after.RESTPort:
		return "its rest_port closes"
	case before.MQTTPort != 0 && before.MQTTPort != after.MQTTPort:
		return "its mqtt_port closes"
	}
	return ""
}

// narrows reports whether a list of what is allowed, which allows all if it is nil, loses anything.
func narrows(before, after []string) bool {
	return after != nil && (before == nil || slices.ContainsFunc(before, func(entry string) bool { return !slices.Contains(after, entry) }))
}

func profileOf(config *model.Config, user *model.ClientUsername) *model.ClientProfile {
	if o := config.Get(model.NewKey(model.KindClientProfile, user.VPN, user.ClientProfile)); o != nil {
		return o.Spec.(*model.ClientProfile)
	}
	return model.DefaultClientProfile()
}

func lostRight(before, after *model.ClientProfile) string {
	switch {
	case before.AllowBridgeConnections && !after.AllowBridgeConnections:
		return "bridges lose allow_bridge_connections"
	case before.AllowGuaranteedReceive && !after.AllowGuaranteedReceive:
		return "consumers lose allow_guaranteed_receive"
	case narrows(before.SubscribeTopics, after.SubscribeTopics):
		return "subscribers may lose one of subscribe_topics"
	}
	return ""
}

func lostQueue(before *model.Queue, after *tfplan.Instance) string {
	if after == nil {
		return "the queue is deleted"
	}
	if narrows(before.Consumers, after.Spec.(*model.Queue).Consumers) {
		return "its list of consumers narrows"
	}
	return ""
}
