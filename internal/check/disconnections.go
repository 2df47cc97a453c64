package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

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
