// The picture of the broker: a lane for each VPN, in which messages go from left to right.

import { focusedKey, h } from "./dom.js";
import { capital, count, number, rate } from "./format.js";
import { linkLayer } from "./links.js";
import { describeRemote, keyOf, nouns, remoteOf, severity, sourceOf, vpnOf } from "./objects.js";
import { badge, link, note } from "./parts.js";
import { trace, traceForm } from "./trace.js";
import { to, toObject } from "./view.js";

/** @typedef {import("./monitor.js").Broker} Broker */
/** @typedef {import("./trace.js").Trace} Trace */

// The picture has room for so many, and for up to mostLit where they are on the route. The lists have the rest.
const [mostLanes, mostInColumn, mostLit, mostTroubles] = [12, 8, 40, 5];

/** @type {{kind: Kind, title: string, page: string}[]} */
const columns = [
  { kind: "bridge", title: "Bridges in", page: "bridges" },
  { kind: "vpn", title: "VPNs", page: "vpns" },
  { kind: "queue", title: "Queues", page: "queues" },
  { kind: "rest_delivery_point", title: "Webhooks", page: "webhooks" },
];

/**
 * Returns those of some objects that are most worth showing, in the order that they had.
 * @param {Live[]} objects
 * @param {number} room
 * @param {(o: Live) => number[]} claims of which the first is whether it is on the route or has the focus, and earlier ones count for more
 * @returns {Live[]}
 */
function choose(objects, room, claims) {
  if (objects.length <= room) return objects;
  const ranked = objects.map((o) => ({ o, claims: claims(o) }));
  ranked.sort((a, b) => b.claims.map((claim, i) => claim - a.claims[i]).find(Boolean) ?? 0);
  const lit = Math.min(ranked.filter((r) => r.claims[0]).length, mostLit);
  const chosen = new Set(ranked.slice(0, Math.max(room, lit)).map((r) => r.o));
  return objects.filter((o) => chosen.has(o));
}

/** @param {Live} o @param {Broker} broker @returns {string} */
function summary(o, broker) {
  const trend = broker.trends.get(o.uid);
  switch (o.kind) {
    case "vpn": return `${count(o.status.messages, "message")} · ${count(o.status.connections, "client")}`;
    case "queue": return `${number(o.status.messages)} queued · in ${rate(trend?.rateIn)} · out ${rate(trend?.rateOut)}`;
    case "bridge": return `${rate(trend?.rateOut)} from ${describeRemote(remoteOf(o))}`;
    case "rest_delivery_point": return `${rate(trend?.rateOut)} to ${o.spec.consumer.map((consumer) => consumer.name).join(", ")}`;
  }
}

/** @param {Live} o @param {Broker} broker @param {Trace} route @returns {Element} */
function node(o, broker, route) {
  const key = keyOf(o);
  const blocked = route.blocked.get(key);
  const look = route.reached.has(key) ? "lit" : blocked ? "blocked" : route.reached.size > 0 ? "aside" : "";
  return h(`a.node.${o.kind}.${look}`, { href: toObject(o), "data-key": key },
    h("span.title", {}, h("span.kind", {}, nouns[o.kind] + " "), h("strong", {}, o.spec.name), badge(o.status)),
    h("span.note", {}, summary(o, broker)),
    look === "lit" && h("span.unseen", {}, "on the route"),
    blocked ? h("span.reason", {}, `Not reached: ${blocked}`) : o.status.reason && h("span.reason", {}, o.status.reason));
}

/** @param {Live[]} troubled @returns {import("./dom.js").Child} */
function troubles(troubled) {
  const worst = troubled.toSorted((a, b) => severity(b) - severity(a)).slice(0, mostTroubles);
  return troubled.length > 0 && h("section.card.troubles", { "aria-label": "Down or degraded" },
    h("ul", {}, worst.map((o) => h("li", { "data-key": keyOf(o) }, badge(o.status), ` ${capital(nouns[o.kind])} `, link(o), `: ${o.status.reason}`))),
    troubled.length > worst.length && h("a", { href: to({ page: "trouble" }) }, `All ${number(troubled.length)} that are down or degraded`));
}

/** @param {Broker} broker @returns {import("./dom.js").Child[]} */
export function topologyPage(broker) {
  const { objects } = broker.overview;
  const vpns = objects.filter((o) => o.kind === "vpn");
  if (vpns.length === 0) return [h("h1", {}, "Topology"), note("There is no VPN to show yet. Declare a pontoon_vpn, and run pontoon apply.")];
  const route = trace(broker, vpns);

  /** @type {Map<string, Live[]>} */
  const members = new Map(vpns.map((vpn) => [vpn.id, []]));
  for (const o of objects) members.get(vpnOf(o))?.push(o);
  const pulled = new Set(objects.flatMap((o) => (o.kind === "bridge" && sourceOf(remoteOf(o))) || []).map(keyOf));
  const onRoute = (/** @type {Live} */ o) => Number(route.reached.has(keyOf(o)) || route.blocked.has(keyOf(o)));
  const [focusedNode, focusedLane] = [focusedKey(".node"), focusedKey(".lane")];
  const claims = (/** @type {Live} */ o) => [Number(keyOf(o) === focusedNode) + onRoute(o), severity(o), Number(pulled.has(keyOf(o))),
    ...(o.kind === "queue" ? [o.status.messages, o.status.enqueued] : [])];
  const lanes = choose(vpns, mostLanes, (vpn) => [Number(vpn.id === focusedLane) + onRoute(vpn), (members.get(vpn.id) ?? []).filter(severity).length]);
  const used = columns.filter(({ kind }) => objects.some((o) => o.kind === kind));

  /** @type {Live[]} */
  const shown = [];
  const lane = (/** @type {Live} */ vpn) => h("section.lane", { "data-key": vpn.id, "aria-label": `VPN ${vpn.id}` }, used.map(({ kind, page }) => {
    const all = (members.get(vpn.id) ?? []).filter((o) => o.kind === kind);
    const chosen = choose(all, mostInColumn, claims);
    shown.push(...chosen);
    return h("div.column", { "data-key": kind }, chosen.map((o) => node(o, broker, route)),
      all.length > chosen.length && h("a.more", { href: to({ page, vpn: vpn.id }) }, `and ${number(all.length - chosen.length)} more`));
  }));
  return [
    h("h1.unseen", {}, "Topology"),
    traceForm(vpns, route),
    troubles(objects.filter(severity)),
    h("div.scrolling", {}, h("div.topology", {},
      h("div.headings", { "aria-hidden": "true" }, used.map(({ title }) => h("span", {}, title))),
      lanes.map(lane),
      linkLayer(shown, route))),
    vpns.length > lanes.length && h("a.more", { href: to({ page: "vpns" }) }, `and ${count(vpns.length - lanes.length, "more VPN")}`),
  ];
}
