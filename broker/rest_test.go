package broker_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func user(id string, attributes ...string) model.Change {
	return spec(model.KindClientUsername, id, append(attributes, `"password": "p"`)...)
}

func TestRESTAnswers(t *testing.T) {
	b := start(t,
		queue("v/q"), subscribe("v/q", "a/>"), queue("v/full", `"max_spool": "1B"`), queue("v/off", `"ingress_enabled": false`),
		queue("v/small", `"max_message_size": "1B"`),
		user("v/u"), user("v/me@example.com"), user("v/off", `"enabled": false`), spec(model.KindClientUsername, "v/nopassword"),
		spec(model.KindClientProfile, "v/narrow", `"publish_topics": ["a/b", "z", "#P2P/QUE/q"]`, `"reject_unrouted": true`),
		spec(model.KindClientProfile, "v/direct", `"allow_guaranteed_send": false`),
		user("v/narrow", `"client_profile": "narrow"`), user("v/direct", `"client_profile": "direct"`),
		create(model.KindVPN, `{"name": "closed"}`), create(model.KindVPN, `{"name": "off", "enabled": false}`), user("off/u"))
	for _, c := range []struct {
		login, path, header string
		status              int
		reason              string
		queued              int
	}{
		{"u@v:p", "/TOPIC/a/b", "", 200, "", 1},
		{"u@v:p", "/topic/a%2Fb?ignored", "", 200, "", 1},
		{"u@v:p", "/a//b/../c", "", 200, "", 1},
		{"u@v:p", "/Queue/q", "", 200, "", 1},
		{"u@v:p", "/TOPIC/nowhere", "", 200, "", 0},
		{"me@example.com@v:p", "/a/b", "", 200, "", 1},
		{"me@example.com:p", "/a/b", "Pontoon-VPN: v", 200, "", 1},
		{"u@v:wrong", "/a/b", "", 401, "Unauthorized", 0},
		{"nobody@v:p", "/a/b", "", 401, "Unauthorized", 0},
		{"u@nowhere:p", "/a/b", "", 401, "Unauthorized", 0},
		{"nopassword@v", "/a/b", "", 401, "Unauthorized", 0},
		{"closed", "/a/b", "", 401, "Unauthorized", 0},
		{"off@v:p", "/a/b", "", 403, "Client Username Is Shutdown", 0},
		{"u@off:p", "/a/b", "", 503, "Message VPN Unavailable", 0},
		{"narrow@v:p", "/a/b", "", 200, "", 1},
		{"narrow@v:p", "/QUEUE/q", "", 200, "", 1},
		{"narrow@v:p", "/a/c", "", 403, "Publish ACL Denied", 0},
		{"narrow@v:p", "/z", "", 503, "No Subscription Match", 0},
		{"direct@v:p", "/a/b", "", 403, "Guaranteed Messaging Not Allowed", 0},
		{"direct@v:p", "/a/b", "Solace-Delivery-Mode: DIRECT", 200, "", 1},
		{"v", "/$SYS/client/reply-to", "", 403, "Publish ACL Denied", 0},
		{"v", "/QUEUE/absent", "", 400, "Queue Not Found", 0},
		{"v", "/QUEUE/full", "", 503, "Spool Over Quota", 0},
		{"v", "/QUEUE/off", "", 503, "Queue Shutdown", 0},
		{"v", "/QUEUE/small", "", 400, "Document Is Too Large", 0},
		{"v", "/TOPIC/", "", 400, "Topic Parse Error", 0},
		{"v", "/a/%ff", "", 400, "Topic Parse Error", 0},
		{"v", "/a/" + strings.Repeat("x", 249), "", 400, "Topic Parse Error", 0},
		{"v", "/a/b", "Pontoon-Deliver-To-One: yes", 400, "Bad Request", 0},
		{"v", "/a/b", "Solace-Reply-Wait-Time-In-ms: soon", 400, "Bad Request", 0},
		{"v", "/a/b", "Solace-Delivery-Mode: sure", 400, "Bad Request", 0},
		{"v", "/a/b", "Solace-Time-To-Live-In-ms: -1", 400, "Bad Request", 0},
		{"v", "/a/b", "Solace-User-Property-N: 300; type=int8", 400, "Bad Request", 0},
	} {
		before := b.Queue("v/q").Messages
		answer := b.Post(c.login, c.path, "body", cmp.Or(c.header, "X: y"))
		queued := b.Queue("v/q").Messages - before
		if answer.Status != c.status || queued != c.queued || c.reason != "" && !strings.Contains(answer.Body, "<reason><![CDATA["+c.reason+"]]></reason>") {
			t.Errorf("%s to %s with %q: %d %s, %d queued", c.login, c.path, c.header, answer.Status, answer.Body, queued)
		}
	}
	brokertest.Contains(t, b.Post("v", "/QUEUE/full", "", "Accept: application/json").Body, `{"code":503,"reason":"Spool Over Quota"`)
	if status := b.Do("GET", b.RESTURL()+"/a/b", "").Status; status != 405 {
		t.Errorf("GET: %d", status)
	}
}

func TestAChangedPasswordOrProfileHoldsFromItsCommit(t *testing.T) {
	b := start(t, spec(model.KindClientProfile, "v/p"), user("v/u", `"client_profile": "p"`))
	b.Publish("u@v:p", "/a", "")
	b.Apply(changed(spec(model.KindClientUsername, "v/u", `"client_profile": "p"`, `"password": "new"`)))
	if status := b.Post("u@v:p", "/a", "").Status; status != 401 {
		t.Errorf("the old password: %d", status)
	}
	b.Publish("u@v:new", "/a", "")
	b.Commit(model.Changeset{Changes: []model.Change{remove(model.KindClientProfile, "v/p")}, AllowDangling: true})
	if status := b.Post("u@v:new", "/a", "").Status; status != 403 {
		t.Errorf("a dangling profile: %d", status)
	}
	brokertest.Contains(t, b.Object(model.KindClientUsername, "v/u").Status.(*model.Health).Reason, "profile does not exist")
}
