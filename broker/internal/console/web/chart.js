// A queue's depth over time.

import { h } from "./dom.js";
import { clock, count } from "./format.js";
import { span } from "./monitor.js";

const shortest = 30_000;

/** @param {import("./monitor.js").Sample[]} samples of which there is at least one @param {number} now @returns {Element} */
export function depthChart(samples, now) {
  const start = Math.min(Math.max(samples[0].time, now - span), now - shortest);
  const peak = Math.max(...samples.map(({ depth }) => depth));
  const x = (/** @type {number} */ time) => Math.max(0, (100 * (time - start)) / (now - start));
  const y = (/** @type {number} */ depth) => 100 - (95 * depth) / Math.max(peak, 1);
  const line = `M${x(samples[0].time)} ${y(samples[0].depth)}${samples.map(({ time, depth }) => `H${x(time)}V${y(depth)}`).join("")}H100`;
  const caption = `Peak: ${count(peak, "message")}`;
  return h("figure.chart", {},
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Depth over time. ${caption}` },
      h("path.area", { d: `${line}V100H${x(samples[0].time)}z` }), h("path.line", { d: line })),
    h("figcaption.note", {}, h("span", {}, clock(start)), h("span", {}, caption), h("span", {}, clock(now))));
}
