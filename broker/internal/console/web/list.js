// The pages that list objects of one kind, or all that are not up.

import { h, typed } from "./dom.js";
import { capital, rate, size } from "./format.js";
import { describeRemote, forwarded, keyOf, nouns, remoteOf, requests, severity, titleOf, vpnOf } from "./objects.js";
import { badge, figure, link, table } from "./parts.js";
import { adjust, parameter } from "./view.js";

/** @typedef {import("./monitor.js").Broker} Broker */
/** @template T @typedef {import("./parts.js").Column<T>} Column */

/** @param {Broker} broker @param {string} name @param {"rateIn" | "rateOut"} which @returns {Column<Live>} */
function rateColumn(broker, name, which) {
  const value = (/** @type {Live} */ o) => broker.trends.get(o.uid)?.[which];
  return { name, cell: (o) => rate(value(o)), rank: (o) => value(o) ?? 0, numeric: true };
}

/**
 * @template {Live} T
 * @param {T[]} objects
 * @param {Column<T>[]} columns between those that all kinds have
 * @returns {Element}
 */
function objectTable(objects, columns) {
  return table("list", [
    { name: "Name", cell: (o) => link(o, titleOf(o)) },
    { name: "State", cell: (o) => badge(o.status), rank: severity },
    ...columns,
    { name: "Reason", cell: (o) => o.status.reason },
  ], objects, keyOf);
}

/** @type {Map<string, {title: string, show: (objects: Live[], broker: Broker) => Element}>} */
export const lists = new Map([
  ["queues", {
    title: "Queues",
    show: (objects, broker) => objectTable(objects.filter((o) => o.kind === "queue"), [
      figure("Messages", (q) => q.status.messages),
      figure("Size", (q) => q.status.bytes, size),
      figure("Unacked", (q) => q.status.unacked),
      figure("Consumers", (q) => q.status.consumers),
      rateColumn(broker, "In", "rateIn"),
      rateColumn(broker, "Out", "rateOut"),
    ]),
  }],
  ["bridges", {
    title: "Bridges",
    show: (objects, broker) => objectTable(objects.filter((o) => o.kind === "bridge"), [
      { name: "Pulls from", cell: (b) => describeRemote(remoteOf(b)) },
      figure("Forwarded", forwarded),
      rateColumn(broker, "Rate", "rateOut"),
    ]),
  }],
  ["webhooks", {
    title: "Webhooks",
    show: (objects, broker) => objectTable(objects.filter((o) => o.kind === "rest_delivery_point"), [
      figure("Delivered", (p) => requests(p, "delivered")),
      figure("Failed", (p) => requests(p, "failed")),
      rateColumn(broker, "Rate", "rateOut"),
    ]),
  }],
  ["vpns", {
    title: "VPNs",
    show: (objects) => objectTable(objects.filter((o) => o.kind === "vpn"), [
      figure("Queues", (v) => v.status.queues),
      figure("Messages", (v) => v.status.messages),
      figure("Connections", (v) => v.status.connections),
    ]),
  }],
  ["trouble", {
    title: "Down or degraded",
    show: (objects) => objectTable(objects.filter(severity), [{ name: "Kind", cell: (o) => capital(nouns[o.kind]) }]),
  }],
]);

/** @param {Broker} broker @returns {import("./dom.js").Child[]} */
export function listPage(broker) {
  const list = lists.get(parameter("page"));
  const [vpn, filter] = [parameter("vpn"), parameter("filter").trim().toLowerCase()];
  const objects = broker.overview.objects.filter((o) => (!vpn || vpnOf(o) === vpn) && titleOf(o).toLowerCase().includes(filter));
  return [
    h("h1", {}, list?.title, vpn && ` in ${vpn}`),
    h("label.filter", {}, "Filter by name",
      h("input", { type: "search", value: parameter("filter"), oninput: (event) => adjust({ filter: typed(event), "list-start": 0 }) })),
    h("div.card", {}, list?.show(objects, broker)),
  ];
}
