// The broker's changesets, as differences.

import { read } from "./api.js";
import { h } from "./dom.js";
import { count, moment, number } from "./format.js";
import { nouns } from "./objects.js";
import { button, link, loaded, note } from "./parts.js";
import { adjust, parameter, to } from "./view.js";

const [pageSize, firstChanges, moreChanges] = [10, 20, 200];
const signs = { create: "+", update: "~", delete: "−", replace: "±" };

/** @param {"added" | "removed"} side @param {string} attribute @param {unknown} value @returns {Element | false} */
function line(side, attribute, value) {
  const [tag, sign] = side === "added" ? ["ins", "+"] : ["del", "−"];
  return value !== undefined && h(tag, {}, `${sign} ${attribute} = ${JSON.stringify(value)}`);
}

/** @param {Outcome} o @returns {Element} */
function change(o) {
  return h("li", {},
    h("div", {}, h(`span.op.${o.op}`, {}, `${signs[o.op]} ${o.op}`), ` ${nouns[o.kind]} `, o.op === "delete" ? o.id : link(o), o.address && h("code.note", {}, ` ${o.address}`)),
    h("div.diff", {},
      (o.differences ?? []).flatMap(({ attribute, before, after }) => [line("removed", attribute, before), line("added", attribute, after)]),
      (o.secrets_changed ?? []).map((path) => h("span", {}, `~ ${path} = (secret changed)`)),
      o.messages_destroyed ? h("del", {}, `− destroyed with ${count(o.messages_destroyed, "message")}`) : ""));
}

/** @param {Receipt} receipt @returns {Element} */
function changeset({ revision, actor, time, source, changes }) {
  const name = `changes-${revision}`;
  const shown = parseInt(parameter(name)) || firstChanges;
  return h("article.card", { "data-key": revision },
    h("h2", {}, `Revision ${revision}`),
    note(`${count(changes.length, "change")} by ${actor}, ${moment(time)}${source ? `, from ${source}` : ""}`),
    h("ul.changes", {}, changes.slice(0, shown).map(change)),
    changes.length > firstChanges &&
      button(`Show more (${number(Math.max(0, changes.length - shown))} left)`, changes.length > shown && (() => adjust({ [name]: shown + moreChanges }))));
}

/** @param {import("./monitor.js").Broker} broker @returns {import("./dom.js").Child[]} */
export function historyPage(broker) {
  const before = parameter("before");
  /** @type {import("./api.js").Answer<Receipts>} */
  const answer = read(`changesets?${new URLSearchParams({ limit: String(pageSize), before: before || "0" })}`, before ? 0 : broker.overview.revision);
  return [
    h("h1", {}, "History"),
    loaded(answer, ({ changesets, next }) => [
      ...changesets.map(changeset),
      changesets.length === 0 && note("No changesets."),
      h("p.controls", {}, before && h("a", { href: to({ page: "history" }) }, "Newest"), next ? h("a", { href: to({ page: "history", before: next }) }, "Older") : ""),
    ]),
  ];
}
