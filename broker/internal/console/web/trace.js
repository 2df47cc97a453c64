// The route of a topic that the user types. The broker works it out, by the code that `pontoon route` runs.

import { read } from "./api.js";
import { h, typed } from "./dom.js";
import { capital, count } from "./format.js";
import { keyOf, nouns } from "./objects.js";
import { adjust, parameter, redraw } from "./view.js";

/**
 * @typedef {object} Trace with objects by keyOf
 * @property {string} vpn in which the message is published
 * @property {Set<string>} reached
 * @property {Map<string, string>} blocked with the reasons
 * @property {Set<string>} links that the message takes, by linkKey
 * @property {string} verdict
 */

/** @param {string} from @param {string} to @returns {string} */
export const linkKey = (from, to) => `${from}\n${to}`;

// The broker is asked only when the user has paused.
const pause = 150;
let typing = 0;

/** @type {Trace | undefined} the latest that the broker has answered, which stays until the next */
let settled;

/** @param {import("./monitor.js").Broker} broker @param {VPN[]} vpns @returns {Trace} */
export function trace(broker, vpns) {
  const [vpn, topic] = [parameter("vpn") || vpns[0].id, parameter("topic").trim()];
  /** @type {Trace} */
  const route = { vpn, reached: new Set(), blocked: new Map(), links: new Set(), verdict: "" };
  /** @type {import("./api.js").Answer<{stops: Stop[]}>} */
  const { value, error } = topic && !typing ? read("route?" + new URLSearchParams({ vpn, topic }), broker.overview.revision) : {};
  if (topic && !value && !error) return { ...(settled ?? route), vpn };
  if (value) follow(route, value.stops, broker);
  if (error) route.verdict = capital(error) + ".";
  return (settled = route);
}

/** @param {Trace} route @param {Stop[]} stops @param {import("./monitor.js").Broker} broker */
function follow(route, stops, broker) {
  /** Returns the VPN that a message is in after a bridge, or at its start. */
  const entered = (/** @type {Key | undefined} */ bridge) => {
    const o = bridge && broker.objects.get(keyOf(bridge));
    return keyOf({ kind: "vpn", id: o?.kind === "bridge" ? o.spec.vpn : route.vpn });
  };
  route.reached.add(entered(undefined));
  for (const stop of stops.filter(({ blocked }) => !blocked)) {
    route.reached.add(keyOf(stop));
    route.links.add(linkKey(stop.from?.kind === "queue" ? keyOf(stop.from) : entered(stop.from), keyOf(stop)));
    if (stop.kind === "bridge") {
      route.reached.add(entered(stop));
      route.links.add(linkKey(keyOf(stop), entered(stop)));
    }
  }
  for (const stop of stops) if (stop.blocked && !route.reached.has(keyOf(stop))) route.blocked.set(keyOf(stop), stop.blocked);

  const totals = /** @type {Kind[]} */ (["queue", "bridge", "rest_delivery_point"]).flatMap((kind) => {
    const n = [...route.reached].filter((key) => key.startsWith(kind + "/")).length;
    return n > 0 ? [count(n, nouns[kind])] : [];
  });
  route.verdict = stops.length === 0 ? "It matches no subscription." : `It reaches ${new Intl.ListFormat("en-GB").format(totals) || "nothing"}.`;
  const down = [...route.reached].filter((key) => broker.objects.get(key)?.status.state === "down").length;
  if (down > 0) route.verdict += ` On its way, ${count(down, "object")} ${down === 1 ? "is" : "are"} down.`;
  if (route.blocked.size > 0) route.verdict += ` It is kept from ${count(route.blocked.size, "object")}.`;
}

/** @param {VPN[]} vpns @param {Trace} route @returns {Element} */
export function traceForm(vpns, route) {
  /** @param {Event} event */
  const type = (event) => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      typing = 0;
      redraw();
    }, pause);
    adjust({ topic: typed(event) });
  };
  return h("form.trace", { role: "search", onsubmit: (event) => event.preventDefault() },
    h("label.topic", {}, "Trace a topic", h("input", {
      type: "search", value: parameter("topic"), placeholder: "a/topic/to/follow", spellcheck: "false", autocomplete: "off", oninput: type,
    })),
    h("label", {}, "published in", h("select", { oninput: (event) => adjust({ vpn: typed(event) }) },
      [...new Set([...vpns.map(({ id }) => id), route.vpn])].map((id) => h("option", { "data-key": id, value: id, selected: id === route.vpn }, id)))),
    h("output", {}, route.verdict));
}
