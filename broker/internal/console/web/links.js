// The lines between the topology's nodes. The browser lays the nodes out, and the lines are drawn to where they landed.

import { h } from "./dom.js";
import { keyIn, keyOf, remoteOf, sourceOf } from "./objects.js";
import { linkKey } from "./trace.js";

/** @typedef {{from: Key, to: Key, style?: string}} Link */

/** @param {Live} o @returns {Link[]} */
function linksOf(o) {
  if (o.kind === "vpn") return [];
  /** @type {Key} */
  const vpn = { kind: "vpn", id: o.spec.vpn };
  const queue = (/** @type {string} */ name) => keyIn("queue", vpn.id, name);
  switch (o.kind) {
    case "queue": {
      const dead = o.spec.dead_message_queue;
      return [{ from: vpn, to: o }, ...(dead ? [{ from: o, to: queue(dead), style: "dead" }] : [])];
    }
    case "bridge": {
      const remote = remoteOf(o);
      const source = sourceOf(remote);
      // A bridge with a queue may have subscriptions as well, whose line is there only while it is lit.
      /** @type {Link} */
      const subscribed = { from: { kind: "vpn", id: remote.vpn }, to: o, style: "latent" };
      return [{ from: o, to: vpn }, ...(source ? [{ from: source, to: o }] : []), ...(source?.kind === "queue" ? [subscribed] : [])];
    }
    case "rest_delivery_point":
      return o.spec.queue_binding.map((binding) => ({ from: queue(binding.queue), to: o }));
  }
}

/** @param {Live[]} shown @param {import("./trace.js").Trace} route @returns {Element} */
export function linkLayer(shown, route) {
  const keys = new Set(shown.map(keyOf));
  const links = shown.flatMap(linksOf)
    .map(({ from, to, style }) => ({ from: keyOf(from), to: keyOf(to), style: route.links.has(linkKey(keyOf(from), keyOf(to))) ? "lit" : style }))
    .filter(({ from, to, style }) => keys.has(from) && keys.has(to) && style !== "latent")
    .sort((a, b) => Number(a.style === "lit") - Number(b.style === "lit")); // on top
  const arrow = (/** @type {string} */ id) => h("marker", { id, viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" },
    h("path", { d: "M0 0L8 4L0 8z" }));
  return h("svg.links", { "aria-hidden": "true" }, h("defs", {}, arrow("arrow"), arrow("lit-arrow")),
    links.map(({ from, to, style }) => h(`path.link.${style ?? ""}`, { "data-from": from, "data-to": to })));
}

/** Gives the lines their shapes, once the nodes are on the page. */
export function drawLinks() {
  const picture = document.querySelector(".topology");
  if (!picture) return;
  const origin = picture.getBoundingClientRect();
  const places = new Map([...picture.querySelectorAll(".node")].map((node) => {
    const [box, lane] = [node.getBoundingClientRect(), /** @type {Element} */ (node.closest(".lane")).getBoundingClientRect()];
    const place = { left: box.left - origin.left, right: box.right - origin.left, y: box.top + box.height / 2 - origin.top };
    return [node.getAttribute("data-key"), { ...place, laneTop: lane.top - origin.top, laneBottom: lane.bottom - origin.top }];
  }));
  let crossings = 0;
  for (const line of picture.querySelectorAll(".link")) {
    const [from, to] = [places.get(line.getAttribute("data-from")), places.get(line.getAttribute("data-to"))];
    if (!from || !to) continue;
    const middle = (from.right + to.left) / 2;
    let shape = `C${middle} ${from.y} ${middle} ${to.y} ${to.left - 8} ${to.y}h8`;
    if (from.laneTop !== to.laneTop) {
      // Between lanes it keeps to the gaps, where there is no node, and a little apart from the others.
      const apart = 3 * (crossings++ % 4);
      const gap = from.laneTop < to.laneTop ? to.laneTop - 7 - apart : to.laneBottom + 7 + apart;
      shape = `h${24 + apart}V${gap}H${to.left - 14 - apart}V${to.y}H${to.left}`;
    } else if (from.left === to.left) {
      shape = `m0 12C${from.right + 22} ${from.y + 12} ${to.right + 22} ${to.y + 12} ${to.right} ${to.y + 12}`;
    }
    line.setAttribute("d", `M${from.right} ${from.y}${shape}`);
  }
}
