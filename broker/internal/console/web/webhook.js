// What a delivery point's page shows.

import { moment, number, rate } from "./format.js";
import { keyIn, requests } from "./objects.js";
import { badge, facts, figure, link, section, table } from "./parts.js";

/** @type {import("./parts.js").Column<DeliveryStatus>[]} */
const columns = [
  { name: "State", cell: (s) => [badge(s), s.reason && ` ${s.reason}`] },
  figure("Delivered", (s) => s.delivered),
  figure("Failed", (s) => s.failed),
  figure("Latency", (s) => s.latency_ms, (ms) => `${ms.toFixed(1)} ms`),
  { name: "Last error", cell: (s) => s.last_error_time && `${s.last_error} (${moment(s.last_error_time)})` },
];

/** @param {DeliveryPoint} point @param {import("./monitor.js").Broker} broker @returns {Element[]} */
export function webhookSections(point, broker) {
  const { spec, status } = point;
  return [
    section("Status", facts([
      ["Rate", rate(broker.trends.get(point.uid)?.rateOut)],
      ["Delivered", number(requests(point, "delivered"))],
      ["Failed", number(requests(point, "failed"))],
    ])),
    section("Queue bindings", table("bindings", [
      { name: "Queue", cell: (s) => link(keyIn("queue", spec.vpn, s.name), s.name) },
      { name: "Target", cell: (s) => spec.queue_binding.find(({ queue }) => queue === s.name)?.request_target },
      ...columns,
    ], status.queue_bindings ?? [], (s) => s.name)),
    section("Consumers", table("consumers", [
      { name: "Name", cell: (s) => s.name },
      { name: "URL", cell: (s) => spec.consumer.find(({ name }) => name === s.name)?.url },
      ...columns,
    ], status.consumers ?? [], (s) => s.name)),
  ];
}
