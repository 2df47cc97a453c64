// Browsing a queue, and moving its dead messages back.

import { call, read } from "./api.js";
import { h } from "./dom.js";
import { count, moment, size, tally } from "./format.js";
import { poll } from "./monitor.js";
import { button, facts, loaded, note, problem, section } from "./parts.js";
import { adjust, parameter, redraw } from "./view.js";

const [pageSize, shownBytes] = [10, 2048];

// Messages can be large, so they are read again only when the user asks, or the queue has filled or emptied.
let refreshes = 0;
/** @type {{reading: string, traffic: number} | undefined} how many had come and gone when they were last read */
let seen;

/** @type {{uid: string, answer: import("./api.js").Answer<Redriven>} | undefined} the latest, and its queue */
let redriving;

/** @param {string} base64 @returns {Element} the start of a payload: as text if it is UTF-8, and otherwise in hexadecimal */
function payload(base64) {
  const total = Math.floor((base64.length * 3) / 4) - base64.slice(-2).replace(/[^=]/g, "").length;
  const bytes = Uint8Array.from(atob(base64.slice(0, 4 * Math.ceil(shownBytes / 3))), (c) => c.charCodeAt(0)).subarray(0, shownBytes);
  const cut = total > bytes.length;
  let [text, caption] = ["", size(total) + (cut ? `, of which the first ${size(bytes.length)}` : "")];
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    [text, caption] = [Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" "), caption + ", in hexadecimal"];
  }
  return h("div", {}, text && h("pre", {}, text), note(caption));
}

/** @param {Message} m @returns {Element} */
function message(m) {
  return h("article.message", { "data-key": m.id }, h("h3", {}, m.topic),
    facts([
      ["Dead", m.dead_reason && `${m.dead_reason}, in ${m.dead_origin}`],
      ["Delivery", String(m.delivery_count)],
      ["Content type", m.content_type],
      ["Message ID", m.message_id],
      ["Correlation ID", m.correlation_id],
      ["Expires", m.expires ? moment(m.expires) : ""],
      ...(m.properties ?? []).map(({ name, value }) => /** @type {[string, string]} */ ([`Property ${name}`, value || "(empty)"])),
    ], "details"),
    payload(m.payload));
}

/** @param {Queue} queue @param {string} path */
async function redrive(queue, path) {
  if (!confirm(`Move the dead messages in ${queue.id} back to the queues that they died in? They will be delivered again.`)) return;
  redriving = { uid: queue.uid, answer: {} };
  redraw();
  redriving = { uid: queue.uid, answer: await call(`${path}/redrive`, "POST") };
  refreshes++;
  poll();
  adjust({ after: "" });
}

/** @param {Queue} queue @param {import("./monitor.js").Broker} broker @returns {Element} */
export function messages(queue, broker) {
  const [path, after] = [`queues/${encodeURIComponent(queue.id)}`, parameter("after")];
  const [version, traffic] = [`${queue.uid} ${refreshes} ${queue.status.messages > 0}`, queue.status.enqueued + queue.status.dequeued];
  if (seen?.reading !== version + after) seen = { reading: version + after, traffic };
  /** @type {import("./api.js").Answer<MessagePage>} */
  const answer = read(`${path}/messages?${new URLSearchParams({ limit: String(pageSize), after })}`, version);
  const next = answer.value?.next;
  const redriven = redriving?.uid === queue.uid ? redriving.answer : undefined;
  const busy = redriven && !redriven.value && !redriven.error;
  const takesDead = answer.value?.messages.some((m) => m.dead_origin) ||
    broker.overview.objects.some((o) => o.kind === "queue" && o.spec.vpn === queue.spec.vpn && o.spec.dead_message_queue === queue.spec.name);
  return section("Messages",
    h("p.controls", {},
      button("Refresh", () => {
        refreshes++;
        redraw();
      }),
      button("Oldest", after !== "" && (() => adjust({ after: "" }, true))),
      button("Newer", next !== undefined && (() => adjust({ after: next }, true))),
      takesDead && button("Redrive", !busy && (() => redrive(queue, path))),
      seen.traffic !== traffic && h("span.note", {}, "The queue has changed since these were read."),
      h("span", { role: "status" }, busy && "Moving…",
        redriven?.value && `Moved ${count(redriven.value.redriven, "message")} back. Left: ${tally(redriven.value.left)}.`)),
    redriven?.error && problem(redriven.error),
    loaded(answer, (page) => [
      ...page.messages.map(message),
      page.messages.length === 0 && note("None."),
      page.damaged ? problem(`Left out as damaged: ${count(page.damaged, "message")}.`) : "",
    ]));
}
