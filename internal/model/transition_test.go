package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// parse reads changes written as "op kind SPEC-OR-ID", with further fields of the change after " | ".
func parse(lines ...string) Changeset {
	var cs Changeset
	for _, line := range lines {
		line, more, _ := strings.Cut(line, " | ")
		words := strings.SplitN(line, " ", 3)
		c := Change{Op: Op(words[0]), Kind: Kind(words[1]), Spec: json.RawMessage(words[2])}
		if c.Op == Delete {
			c.ID, c.Spec = words[2], nil
		}
		if err := json.Unmarshal([]byte("{"+more+"}"), &c); err != nil {
			panic(err)
		}
		cs.Changes = append(cs.Changes, c)
	}
	return cs
}

// try applies a changeset if it can, and returns its faults as "index code attribute".
func try(c *Config, cs Changeset) []string {
	transitions, faults := c.Resolve(Propose(cs), Facts{
		NewUID: func() string { return "uid" },
		Messages: func(key Key) int {
			return map[string]int{"v/busy": 2, "v/forced": 2}[key.ID]
		},
	})
	var summary []string
	for _, f := range faults {
		summary = append(summary, strings.TrimSpace(fmt.Sprint(*f.Change, " ", f.Code, " ", f.Attribute)))
	}
	if summary == nil {
		c.Apply(transitions)
	}
	return summary
}

var base = []string{
	`create vpn {"name": "v"}`,
	`create queue {"vpn": "v", "name": "q", "dead_message_queue": "dead"}`,
	`create queue {"vpn": "v", "name": "dead"}`,
	`create queue {"vpn": "v", "name": "busy"}`,
	`create queue {"vpn": "v", "name": "forced", "force_destroy": true}`,
	`create subscription {"vpn": "v", "queue": "q", "topic": "a/>"}`,
	`create client_username {"vpn": "v", "name": "u", "password": "p"}`,
}

func baseConfig(t testing.TB, more ...string) *Config {
	c := NewConfig(nil)
	if faults := try(c, parse(append(more, base...)...)); faults != nil {
		t.Fatal(faults)
	}
	return c
}

func TestResolve(t *testing.T) {
	const q = `{"vpn": "v", "name": "q"}`
	for _, c := range []struct {
		want    string
		changes []string
	}{
		{"0 exists", []string{`create queue ` + q}},
		{"0 not_found, 1 not_found", []string{`delete queue v/x`, `update vpn {"name": "w"}`}},
		{"0 missing vpn", []string{`create queue {"vpn": "w", "name": "q"}`}},
		{"0 missing queue", []string{`create subscription {"vpn": "v", "queue": "x", "topic": "t"}`}},
		{"0 missing client_profile", []string{`update client_username {"vpn": "v", "name": "u", "client_profile": "x"}`}},
		{"0 not_empty", []string{`delete queue v/q`}},
		{"0 not_empty", []string{`delete vpn v`}},
		{"", []string{`delete queue v/q`, `delete subscription v/queue/q/a/>`}},
		{"", []string{`create queue ` + q, `delete queue v/q`}},
		{"0 referenced", []string{`delete queue v/dead`}},
		{"", []string{`delete queue v/dead`, `update queue ` + q}},
		{"1 missing queue", []string{`delete queue v/forced`, `create subscription {"vpn": "v", "queue": "forced", "topic": "t"}`}},
		{"0 holds_messages", []string{`delete queue v/busy`, `create queue {"vpn": "v", "name": "busy", "force_destroy": true}`}},
		{"", []string{`delete queue v/forced`}},
		{"1 duplicate", []string{`update queue ` + q, `update queue ` + q}},
		{"1 duplicate", []string{`update queue ` + q, `delete queue v/q`}},
		{"0 replaced", []string{`update queue ` + q + ` | "if": {"uid": "other"}`}},
		{"0 modified", []string{`update queue ` + q + ` | "if": {"uid": "uid", "spec": ` + q + `}`}},
		{"", []string{`delete queue v/forced | "if": {"uid": "uid", "spec": {"vpn": "v", "name": "forced", "force_destroy": true}}`}},
		{"0 modified", []string{`delete client_username v/u | "if": {"secret_changes": 0}`}},
		{"0 invalid password_wo_version", []string{`update client_username {"vpn": "v", "name": "u", "password_wo_version": 2}`}},
		{"0 invalid pending_secrets", []string{`update queue ` + q + ` | "pending_secrets": ["password"]`}},
		{"0 invalid op, 1 invalid kind, 2 invalid id, 3 invalid spec, 4 invalid name, 5 invalid max_ttl, 5 missing dead_message_queue", []string{
			`put queue {}`, `create topic {}`, `delete queue q`, `create queue []`, `create queue {"vpn": "v", "name": "e\u0301"}`,
			`create queue {"vpn": "v", "name": "n", "max_ttl": "1", "dead_message_queue": "x"}`,
		}},
	} {
		if got := strings.Join(try(baseConfig(t), parse(c.changes...)), ", "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.changes, got, c.want)
		}
	}
}

func TestADanglingReferenceDoesNotBlockOtherEdits(t *testing.T) {
	c, cs := baseConfig(t), parse(`delete queue v/dead`)
	cs.AllowDangling = true
	if faults := append(try(c, cs), try(c, parse(`update queue {"vpn": "v", "name": "q", "dead_message_queue": "dead", "max_ttl": "1s"}`))...); faults != nil {
		t.Error(faults)
	}
}

func TestASecretStaysWithItsOwner(t *testing.T) {
	bridge := func(op string, remotes ...string) string {
		return op + ` bridge {"vpn": "v", "name": "b", "remote": [{"queue": "q", "username": "u", ` + strings.Join(remotes, `}, {"queue": "q", "username": "u", `) + `}]}`
	}
	c := baseConfig(t, bridge("create", `"vpn": "a", "password": "A"`, `"vpn": "b", "password_wo": "B", "password_wo_version": 4`))
	for _, step := range []struct{ change, want string }{
		{bridge("update", `"vpn": "b"`, `"vpn": "a"`), "B@4 A@0, 2 changes, pending []"},
		{bridge("update", `"vpn": "b"`, `"vpn": "a", "password": "A"`), "B@4 A@0, 2 changes, pending []"},
		{bridge("update", `"vpn": "b"`, `"vpn": "elsewhere"`), "B@4 @0, 2 changes, pending []"},
		{bridge("update", `"vpn": "b"`) + ` | "pending_secrets": ["remote[0].password"]`, "B@4, 2 changes, pending [remote[0].password]"},
		{bridge("update", `"vpn": "a"`, `"vpn": "b"`), "@0 B@4, 2 changes, pending [remote[1].password]"},
		{bridge("update", `"vpn": "b", "password": "C", "password_wo_version": 5`), "C@5, 3 changes, pending []"},
		{bridge("update", `"vpn": "b", "password": null`), "@0, 4 changes, pending []"},
	} {
		if faults := try(c, parse(step.change)); faults != nil {
			t.Fatal(faults)
		}
		o := c.Get(NewKey(KindBridge, "v", "b"))
		var secrets []string
		for _, slot := range SecretSlots(o.Spec) {
			if strings.HasSuffix(slot.Path, "password") {
				secrets = append(secrets, fmt.Sprint(o.SecretValues[slot.Path], "@", *slot.Version))
			}
		}
		if got := fmt.Sprintf("%s, %d changes, pending %v", strings.Join(secrets, " "), o.SecretChanges, o.PendingSecrets); got != step.want {
			t.Errorf("after %s: %s, want %s", step.change, got, step.want)
		}
	}
}

func TestBlocksThatShareAnOwnerKeepTheirOwnSecrets(t *testing.T) {
	point := func(op string, consumers ...string) string {
		const same = `{"url": "http://x", "username": "u", `
		return op + ` rest_delivery_point {"vpn": "v", "name": "p", "queue_binding": [{"queue": "q"}], "consumer": [` +
			same + strings.Join(consumers, "}, "+same) + `}]}`
	}
	c := baseConfig(t, point("create", `"name": "a", "password": "A"`, `"name": "b", "password": "B"`))
	for _, step := range []struct{ change, want string }{
		{point("update", `"name": "b"`), "map[consumer[0].password:B]"},
		{point("update", `"name": "new"`, `"name": "b"`), "map[consumer[1].password:B]"},
	} {
		faults := try(c, parse(step.change))
		if got := fmt.Sprint(c.Get(NewKey(KindDeliveryPoint, "v", "p")).SecretValues); got != step.want || faults != nil {
			t.Errorf("after %s: %s, faults %v", step.change, got, faults)
		}
	}
}

// Whatever a changeset holds, its order does not matter, and it never leaves an orphan or a dangling reference.
func TestResolveJudgesOnlyTheEndState(t *testing.T) {
	var pool []string
	for _, v := range []string{"v", "w"} {
		pool = append(pool, `create vpn {"name": "`+v+`"}`, `delete vpn `+v)
		for _, q := range []string{"a", "b"} {
			key := fmt.Sprintf(`"vpn": %q, "name": %q`, v, q)
			pool = append(pool, `create queue {`+key+`}`, `update queue {`+key+`}`, `delete queue `+v+"/"+q,
				`update queue {`+key+`, "dead_message_queue": "a"}`,
				fmt.Sprintf(`create subscription {"vpn": %q, "queue": %q, "topic": "t"}`, v, q), `delete subscription `+v+"/queue/"+q+"/t")
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		one, other := NewConfig(nil), NewConfig(nil)
		for range 60 {
			changes := rapid.SliceOfN(rapid.SampledFrom(pool), 1, 3).Draw(t, "changes")
			first, second := try(one, parse(changes...)), try(other, parse(rapid.Permutation(changes).Draw(t, "order")...))
			if (first == nil) != (second == nil) || !reflect.DeepEqual(one, other) || !reflect.DeepEqual(one, NewConfig(one.Objects())) {
				t.Fatalf("order or history matters: %v and %v", first, second)
			}
			for _, key := range slices.Concat(slices.Collect(maps.Keys(one.children)), slices.Collect(maps.Keys(one.referrers))) {
				if one.Get(key) == nil {
					t.Fatalf("%s is gone but still needed", key.Label())
				}
			}
		}
	})
}

func TestAnIDNamesOneKey(t *testing.T) {
	part := rapid.StringOfN(rapid.RuneFrom([]rune("a/%2F5é")), 1, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		s := &Subscription{VPN: part.Draw(t, "vpn"), Queue: part.Draw(t, "queue"), Topic: part.Draw(t, "topic")}
		key, err := ParseKey(KindSubscription, s.Key().ID)
		parent, _ := key.Parent()
		if err != nil || key != s.Key() || key.VPN() != s.VPN || key.Name() != s.Topic || parent.Name() != s.Queue || parent.VPN() != s.VPN {
			t.Fatalf("%+v has the ID %q, read as %+v in %+v; error %v", s, s.Key().ID, key, parent, err)
		}
	})
}
