package engine

import (
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

type profile struct {
	*model.ClientProfile
	publish, subscribe permission
}

var defaultProfile = newProfile(model.DefaultClientProfile())

func newProfile(spec *model.ClientProfile) *profile {
	return &profile{spec, newPermission(spec.PublishTopics), newPermission(spec.SubscribeTopics)}
}

// mayPublish keeps the topics under $SYS for the broker, whatever the profile says.
func (p *profile) mayPublish(name string) bool {
	return !strings.HasPrefix(name, "$SYS/") && p.publish.allows(name)
}

// A permission lists the topics that are allowed. If it is nil, all are.
type permission []topic.Filter

func newPermission(texts []string) permission {
	if texts == nil {
		return nil
	}
	p := make(permission, len(texts))
	for i, text := range texts {
		p[i], _ = topic.Parse(text)
	}
	return p
}

func (p permission) allows(name string) bool {
	return p == nil || slices.ContainsFunc(p, func(f topic.Filter) bool { return f.Matches(name) })
}

func (p permission) covers(f topic.Filter) bool { return p == nil || slices.ContainsFunc(p, f.Within) }

// profileOf returns the profile of a username, or of anonymous clients. It is nil if either does not exist.
func (v *vpn) profileOf(username string) *profile {
	switch u := v.users[username]; {
	case username == "" || u != nil && u.ClientProfile == "":
		return defaultProfile
	case u != nil:
		return v.profiles[u.ClientProfile]
	}
	return nil
}
