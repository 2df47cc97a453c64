package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/route"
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
