// What the pages are put together from.

import { focusedKey, h } from "./dom.js";
import { capital, number } from "./format.js";
import { adjust, parameter, toObject } from "./view.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {Key} key @param {string} text @returns {Element} */
export const link = (key, text = key.id) => h("a", { href: toObject(key) }, text);

/** @param {Health} health @returns {Element} */
export const badge = ({ state }) => h(`span.state.${state}`, {}, state);

/** @param {string} text @returns {Element} */
export const note = (text) => h("p.note", {}, text);

/** @param {string} text @returns {Element} */
export const problem = (text) => h("p.problem", { role: "alert" }, capital(text));

/**
 * A button that keeps the focus when it has nothing more to do, as a disabled one would not.
 * @param {string} label
 * @param {(() => void) | false} action
 * @returns {Element}
 */
export const button = (label, action) => h("button", { type: "button", "aria-disabled": !action, onclick: action }, label);

/** @param {string} title @param {...Child} children @returns {Element} */
export const section = (title, ...children) => h("section.card", { "data-key": title, "aria-label": title }, h("h2", {}, title), ...children);

/** @param {[string, Child][]} pairs of which those without a value are left out @param {string} style @returns {Element} */
export function facts(pairs, style = "figures") {
  return h(`dl.${style}`, {}, pairs.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/**
 * Shows an answer once it is there.
 * @template T
 * @param {import("./api.js").Answer<T>} answer
 * @param {(value: T) => Child} show
 * @returns {Child}
 */
export function loaded({ value, error }, show) {
  if (error) return problem(error);
  return value ? show(value) : note("Loading…");
}

/**
 * @template T
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: T) => Child} cell
 * @property {(row: T) => number} [rank] by which it can be sorted, highest first
 * @property {boolean} [numeric]
 */

const pageSize = 50;

/**
 * A table of one page of rows. Its page and order are parameters of the view, which begin with its name.
 * @template T
 * @param {string} name
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 * @param {(row: T, index: number) => string} keyOf
 * @returns {Element}
 */
export function table(name, columns, rows, keyOf) {
  if (rows.length === 0) return note("None.");
  const [orderName, startName] = [name + "-order", name + "-start"];
  const order = columns.find((column) => column.name === parameter(orderName));
  const rank = order?.rank;
  const sorted = rank ? rows.toSorted((a, b) => rank(b) - rank(a)) : rows;
  const start = Math.max(0, Math.min(parseInt(parameter(startName)) || 0, rows.length - 1 - ((rows.length - 1) % pageSize)));
  const end = Math.min(start + pageSize, rows.length);

  const heading = columns.map((column) => h(column.numeric ? "th.numeric" : "th", { scope: "col", "aria-sort": column === order && "descending" },
    column.rank ? button(column.name, () => adjust({ [orderName]: column === order ? "" : column.name, [startName]: 0 })) : column.name));
  // A row that has the focus stays on the page, though its figures have moved it to another.
  const [shown, focused] = [sorted.slice(start, end), focusedKey("tr")];
  const at = focused ? sorted.findIndex((row, i) => keyOf(row, i) === focused) : -1;
  if (at >= 0 && (at < start || at >= end)) shown.splice(at < start ? 0 : shown.length, 0, sorted[at]);
  const body = shown.map((row, i) => h("tr", { "data-key": keyOf(row, start + i) },
    columns.map((column) => h(column.numeric ? "td.numeric" : "td", {}, column.cell(row)))));
  return h("div", {},
    rows.length > pageSize && h("p.controls", {},
      button("Previous", start > 0 && (() => adjust({ [startName]: Math.max(0, start - pageSize) }))),
      button("Next", end < rows.length && (() => adjust({ [startName]: end }))),
      h("span.note", { role: "status" }, `${number(start + 1)} to ${number(end)} of ${number(rows.length)}`)),
    h("div.scrolling", {}, h("table", {}, h("thead", {}, h("tr", {}, heading)), h("tbody", {}, body))));
}

/**
 * @template T
 * @param {string} name
 * @param {(row: T) => number} value
 * @param {(value: number) => string} format
 * @returns {Column<T>}
 */
export const figure = (name, value, format = number) => ({ name, cell: (row) => format(value(row)), rank: value, numeric: true });
