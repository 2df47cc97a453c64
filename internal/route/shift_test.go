package route

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/topic"
)

// Property tests repeat themselves unless -rapid.seed says otherwise; 0 draws a new seed.
func init() { _ = flag.Set("rapid.seed", "1") }

// sites returns the VPNs x and y, each with the queues q and out and a bridge from the other's out, and subscriptions
// written as "vpn queue topic", or with "in" for the bridge.
func sites(subscriptions ...string) *Map {
	config := model.NewConfig(nil)
	put := func(kind model.Kind, format string, args ...any) {
		spec, _, faults := model.DecodeSpec(kind, fmt.Appendf(nil, format, args...))
		if faults != nil {
			panic(faults)
		}
		config.Put(&model.Object{Key: spec.Key(), Spec: spec})
	}
	for vpn, other := range map[string]string{"x": "y", "y": "x"} {
		put(model.KindVPN, `{"name": %q}`, vpn)
		put(model.KindQueue, `{"vpn": %q, "name": "q"}`, vpn)
		put(model.KindQueue, `{"vpn": %q, "name": "out"}`, vpn)
		put(model.KindClientProfile, `{"vpn": %q, "name": "p", "allow_bridge_connections": true}`, vpn)
		put(model.KindClientUsername, `{"vpn": %q, "name": "u", "client_profile": "p"}`, vpn)
		put(model.KindBridge, `{"vpn": %q, "name": "in", "remote": [{"vpn": %q, "queue": "out", "username": "u"}]}`, vpn, other)
	}
	for _, s := range subscriptions {
		words := strings.Fields(s)
		owner := map[bool]string{false: "queue", true: "bridge"}[words[1] == "in"]
		put(model.KindSubscription, `{"vpn": %q, %q: %q, "topic": %q}`, words[0], owner, words[1], words[2])
	}
	return NewMap(config)
}

func TestCompare(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"x q a/>", "x q a/>,x q a/b", ""},
		{"x q a/b", "x q a/*", "new a/* [a/b]"},
		{"x q a/>", "x q a/*", "lost a/> [a/*]"},
		{"x q a/>", "x q a/*/>", "lost a/* []"},
		{"x q a/>", "x q a/>,x q !*/test", "lost a/test []"},
		{"x q a/*/c", "x q a/b/*", "lost a/*/c [a/b/c]; new a/b/* [a/b/c]"},
		{"x q a", "x out a", "changed a []"},
		{"x q a/b,y q a/b", "x q a/b,y q a/b,y in a/*", "new a/* [a/b]; changed a/b []"},
		{"x out a/>,y q */b", "x out a/>", "changed a/b []; lost */b []"},
	} {
		var got []string
		for _, s := range Compare(sites(strings.Split(c.before, ",")...), sites(strings.Split(c.after, ",")...)) {
			got = append(got, fmt.Sprint(s.Effect, " ", s.Topic, " ", s.Except))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("from %q to %q: %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

// Every topic whose route changes is in a shift that says how, and every shift says so of no other topic.
func TestCompareAgreesWithRoutingEachTopic(t *testing.T) {
	subscription := rapid.Custom(func(t *rapid.T) string {
		levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "a*"}), 1, 2).Draw(t, "levels")
		return rapid.SampledFrom([]string{"x q ", "x q ", "x q !", "x out ", "y q ", "y q !", "y out ", "y in ", "x in "}).Draw(t, "where") +
			strings.Join(levels, "/") + rapid.SampledFrom([]string{"", "/>"}).Draw(t, "tail")
	})
	topics := []string{"a", "ab", "b", "z"}
	for i := 0; strings.Count(topics[i], "/") < 3; i++ {
		for _, level := range topics[:4] {
			topics = append(topics, topics[i]+"/"+level)
		}
	}
	matches := func(name string) func(string) bool {
		return func(filter string) bool {
			f, _ := topic.Parse(filter)
			return f.Matches(name)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		kept := rapid.SliceOfN(subscription, 0, 4).Draw(t, "kept")
		before := sites(slices.Concat(kept, rapid.SliceOfN(subscription, 0, 3).Draw(t, "removed"))...)
		after := sites(slices.Concat(kept, rapid.SliceOfN(subscription, 0, 3).Draw(t, "added"))...)
		shifts := Compare(before, after)
		for _, name := range topics {
			want := shiftBetween(before.Route("x", name), after.Route("x", name))
			reported := false
			for _, s := range shifts {
				if s.VPN == "x" && matches(name)(s.Topic) && !slices.ContainsFunc(s.Except, matches(name)) {
					if reported = true; !s.sameOutcome(want) {
						t.Fatalf("%+v is wrong for %q, which has %+v", s, name, want)
					}
				}
			}
			if want.Effect != "" && !reported {
				t.Fatalf("%q has %+v, which is not in %+v", name, want, shifts)
			}
		}
	})
}

func BenchmarkCompare(b *testing.B) {
	var subscriptions []string
	for i := range 10000 {
		subscriptions = append(subscriptions, fmt.Sprintf("x q orders/%d/*/>", i))
	}
	before, after := sites(subscriptions[:9000]...), sites(subscriptions[1000:]...)
	for b.Loop() {
		if n := len(Compare(before, after)); n != 2000 {
			b.Fatalf("%d shifts", n)
		}
	}
}
