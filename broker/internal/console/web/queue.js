// What a queue's page shows.

import { read } from "./api.js";
import { depthChart } from "./chart.js";
import { subscriptions } from "./contents.js";
import { number, rate, size, tally } from "./format.js";
import { messages } from "./messages.js";
import { keyIn } from "./objects.js";
import { facts, figure, link, loaded, section, table } from "./parts.js";

/** @typedef {import("./monitor.js").Broker} Broker */

/** @param {Consumer} consumer @param {Queue} queue @returns {import("./dom.js").Child} */
function describe({ way, name }, queue) {
  switch (way) {
    case "rest_delivery_point": return ["Webhook ", link(keyIn(way, queue.spec.vpn, name), name)];
    case "bridge": return `Bridge into ${name}`;
    case "mqtt": return `MQTT client ${name}`;
    default: return "REST client";
  }
}

/** @param {Queue} queue @param {Broker} broker @returns {Element[]} */
export function queueSections(queue, broker) {
  const { spec, status } = queue;
  const trend = broker.trends.get(queue.uid);
  /** @type {import("./api.js").Answer<{consumers: Consumer[]}>} */
  const answer = read(`queues/${encodeURIComponent(queue.id)}/consumers`, broker.time);
  return [
    section("Depth",
      facts([
        ["Messages", number(status.messages)],
        ["Size", `${size(status.bytes)} of ${spec.max_spool}`],
        ["Unacked", number(status.unacked)],
        ["In", rate(trend?.rateIn)],
        ["Out", rate(trend?.rateOut)],
      ]),
      trend && depthChart(trend.depths, broker.time),
      facts([
        ["Discards", tally(status.discards)],
        ["Dead messages go to", spec.dead_message_queue && link(keyIn("queue", spec.vpn, spec.dead_message_queue), spec.dead_message_queue)],
      ], "details")),
    section("Consumers", loaded(answer, ({ consumers }) => table("consumers", [
      { name: "Consumer", cell: (c) => describe(c, queue) },
      { name: "Username", cell: (c) => c.username },
      { name: "Turn", cell: (c) => (c.standby ? "standing by" : "active") },
      figure("Unacked", (c) => c.unacked),
    ], consumers, (_, i) => String(i)))),
    subscriptions(queue, broker),
    messages(queue, broker),
  ];
}
