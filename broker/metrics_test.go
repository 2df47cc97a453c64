package broker_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

func TestMetricsCountWhatHappenedAndAreDocumented(t *testing.T) {
	t.Parallel()
	b, hook := brokertest.Start(t, brokertest.NewAuthority(t).Secure), brokertest.NewWebhook(t)
	b.Apply(append(site("far"), vpn("v"), pull("v", remote("far")), queue("v/q", `"max_message_size": "2B"`), subscribe("v/q", "t"),
		queue("v/hooked"), subscribe("v/hooked", "t"), deliver("v/hooked", consumer(hook)))...)
	b.Publish("far", "/t", "1", "2")
	b.Publish("far", "/unwanted", "3")
	b.Post("v", "/QUEUE/q", "too large")
	var text string
	for _, line := range []string{
		`pontoon_queue_messages{queue="q",vpn="v"} 2`,
		`pontoon_queue_max_spool_bytes{queue="q",vpn="v"} 5e+09`,
		`pontoon_queue_dequeued_total{queue="hooked",vpn="v"} 2`,
		`pontoon_queue_discards_total{queue="q",reason="too_large",vpn="v"} 1`,
		`pontoon_vpn_discards_total{reason="unrouted",vpn="v"} 1`,
		`pontoon_bridge_forwarded_total{bridge="in",mode="guaranteed",vpn="v"} 2`,
		`pontoon_bridge_discards_total{bridge="in",reason="unrouted",vpn="v"} 1`,
		`pontoon_state{kind="bridge",name="in",state="up",vpn="v"} 1`,
		`pontoon_delivery_point_requests_total{consumer="app",delivery_point="hooked",outcome="delivered",vpn="v"} 2`,
	} {
		brokertest.Eventually(t, line, func() bool {
			text = b.Admin("GET", "/metrics", "").Body
			return strings.Contains(text, line+"\n")
		})
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 || strings.Contains(text, "pontoon_commit_duration_seconds_count 0\n") {
		t.Errorf("%v, %v in:\n%s", problems, err, text)
	}
	brokertest.Contains(t, text, regexp.MustCompile(`pontoon_\w+`).FindAllString(readFile(t, "../examples/prometheus/alerts.yml"), -1)...)
	page := readFile(t, "../docs/operations.md")
	for _, m := range regexp.MustCompile(`# TYPE pontoon_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(page, "`"+m[1]+"`") {
			t.Errorf("the docs leave out %s", m[1])
		}
	}
}
