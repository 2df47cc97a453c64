// Watching the broker's status. The broker keeps only counters, so rates and depths over time are worked out here.

import { call, signedIn } from "./api.js";
import { forwarded, keyOf, requests } from "./objects.js";
import { redraw } from "./view.js";

const [interval, patience] = [2000, 5000];
/** How far back depths are kept, in milliseconds. */
export const span = 15 * 60_000;

/** @typedef {{time: number, depth: number}} Sample */
/**
 * @typedef {object} Trend
 * @property {[number, number]} counts of the messages that have come in and gone out
 * @property {number} [rateIn] a second; unknown until there have been two looks
 * @property {number} [rateOut]
 * @property {Sample[]} depths each of which holds until the next
 */
/**
 * @typedef {object} Broker what is known at one moment
 * @property {Overview} overview
 * @property {number} time
 * @property {Map<string, Live>} objects by keyOf
 * @property {Map<string, Trend>} trends by uid, so that an object that is created again starts anew
 */

/** @type {Broker | undefined} */
export let broker;
/** Why that is not current, if it is not. */
export let failure = "";

let polling = false;
let timer = 0;

/** @param {Live} o @returns {[number, number]} */
function countsOf(o) {
  switch (o.kind) {
    case "queue": return [o.status.enqueued, o.status.dequeued];
    case "bridge": return [0, forwarded(o)];
    case "rest_delivery_point": return [0, requests(o, "delivered")];
    default: return [0, 0];
  }
}

/** @param {Live} o @param {number} time @returns {Trend} */
function follow(o, time) {
  const before = broker?.trends.get(o.uid);
  /** @type {Trend} */
  const trend = { counts: countsOf(o), depths: before?.depths ?? [] };
  // A counter that has gone back tells of a restart, across which there is no rate.
  if (broker && before && trend.counts.every((count, i) => count >= before.counts[i])) {
    const seconds = (time - broker.time) / 1000;
    [trend.rateIn, trend.rateOut] = trend.counts.map((count, i) => (count - before.counts[i]) / seconds);
  }
  if (o.kind === "queue" && trend.depths.at(-1)?.depth !== o.status.messages) trend.depths.push({ time, depth: o.status.messages });
  while (trend.depths.length > 1 && trend.depths[1].time < time - span) trend.depths.shift();
  return trend;
}

/** Looks at the broker now, and then again and again while the user is signed in. */
export async function poll() {
  if (polling) return;
  clearTimeout(timer);
  polling = true;
  const started = Date.now();
  const overdue = setTimeout(() => {
    failure = "the broker has not answered for some time";
    redraw();
  }, patience);
  const { value: overview, error } = await /** @type {Promise<import("./api.js").Answer<Overview>>} */ (call("status"));
  const time = Date.now();
  clearTimeout(overdue);
  polling = false;
  failure = error ?? "";
  if (overview) {
    const objects = new Map(overview.objects.map((o) => [keyOf(o), o]));
    broker = { overview, time, objects, trends: new Map(overview.objects.map((o) => [o.uid, follow(o, time)])) };
  }
  // A large or slow broker is asked less often, so that a tab keeps it busy for a fifth of the time at most.
  if (signedIn()) timer = setTimeout(poll, overview ? Math.max(interval, 4 * (time - started)) : interval);
  redraw();
}

/** Stops, and forgets all that was seen. */
export function reset() {
  clearTimeout(timer);
  broker = undefined;
  failure = "";
}
