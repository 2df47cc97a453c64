package metrics

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// A family is a metric that each object of a kind has. It is a counter if its name says so.
type family struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func describe(name, help string, labels ...string) family {
	f := family{prometheus.NewDesc("pontoon_"+name, help, append([]string{"vpn"}, labels...), nil), prometheus.GaugeValue}
	if strings.HasSuffix(name, "_total") {
		f.kind = prometheus.CounterValue
	}
	return f
}

var (
	state = describe("state", "1 for the state that an object is in: up, degraded or down.", "kind", "name", "state")

	vpnConnections     = describe("vpn_connections", "Clients connected.")
	vpnSessions        = describe("vpn_sessions", "MQTT sessions, connected or not.")
	vpnSessionMessages = describe("vpn_session_messages", "Messages that MQTT sessions hold.")
	vpnDiscards        = describe("vpn_discards_total", "Messages that matched nothing, or that a subscriber missed.", "reason")

	queueMessages  = describe("queue_messages", "Messages in the queue.", "queue")
	queueBytes     = describe("queue_bytes", "Size of those messages.", "queue")
	queueQuota     = describe("queue_max_spool_bytes", "The queue's max_spool.", "queue")
	queueUnacked   = describe("queue_unacked_messages", "Messages delivered and not yet acknowledged.", "queue")
	queueConsumers = describe("queue_consumers", "Consumers attached.", "queue")
	queueEnqueued  = describe("queue_enqueued_total", "Messages that came into the queue.", "queue")
	queueDequeued  = describe("queue_dequeued_total", "Messages that left the queue.", "queue")
	queueDiscards  = describe("queue_discards_total", "Messages refused, discarded or dead.", "queue", "reason")

	bridgeConnects   = describe("bridge_connects_total", "Logins at the remote.", "bridge")
	bridgeForwarded  = describe("bridge_forwarded_total", "Messages taken over, guaranteed or direct.", "bridge", "mode")
	bridgeDuplicates = describe("bridge_duplicates_total", "Messages that came again and were not stored twice.", "bridge")
	bridgeDiscards   = describe("bridge_discards_total", "Messages not taken over.", "bridge", "reason")

	pointRequests = describe("delivery_point_requests_total", "Requests that were delivered or failed.", "delivery_point", "consumer", "outcome")
	pointLatency  = describe("delivery_point_latency_seconds", "Moving average of the time that answered requests took.", "delivery_point", "consumer")
)

// objects collects the metrics of one overview.
type objects struct{ *model.Overview }

// Describe sends nothing, since which metrics there are depends on the configuration.
func (objects) Describe(chan<- *prometheus.Desc) {}

func (o objects) Collect(out chan<- prometheus.Metric) {
	for _, report := range o.Objects {
		collect(out, report)
	}
}

func collect(out chan<- prometheus.Metric, o *model.Report) {
	own := []string{o.VPN(), o.Name()}
	if o.Kind == model.KindVPN {
		own = own[:1]
	}
	add := func(f family, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(f.Desc, f.kind, value, slices.Concat(own, labels)...)
	}
	tally := func(f family, counts map[string]int64) {
		for reason, n := range counts {
			add(f, float64(n), reason)
		}
	}
	out <- prometheus.MustNewConstMetric(state.Desc, state.kind, 1, o.VPN(), string(o.Kind), o.Name(), string(o.Status.Summary().State))
	switch s := o.Status.(type) {
	case *model.VPNStatus:
		add(vpnConnections, float64(s.Connections))
		add(vpnSessions, float64(s.Sessions))
		add(vpnSessionMessages, float64(s.SessionMessages))
		tally(vpnDiscards, s.Discards)
	case *model.QueueStatus:
		add(queueMessages, float64(s.Messages))
		add(queueBytes, float64(s.Bytes))
		add(queueQuota, float64(o.Spec.(*model.Queue).MaxSpool.Bytes()))
		add(queueUnacked, float64(s.Unacked))
		add(queueConsumers, float64(s.Consumers))
		add(queueEnqueued, float64(s.Enqueued))
		add(queueDequeued, float64(s.Dequeued))
		tally(queueDiscards, s.Discards)
	case *model.BridgeStatus:
		add(bridgeConnects, float64(s.Connects))
		add(bridgeForwarded, float64(s.Forwarded), "guaranteed")
		add(bridgeForwarded, float64(s.ForwardedDirect), "direct")
		add(bridgeDuplicates, float64(s.Duplicates))
		tally(bridgeDiscards, s.Discards)
	case *model.DeliveryPointStatus:
		for _, c := range s.Consumers {
			add(pointRequests, float64(c.Delivered), c.Name, "delivered")
			add(pointRequests, float64(c.Failed), c.Name, "failed")
			add(pointLatency, c.LatencyMillis/1000, c.Name)
		}
	}
}
