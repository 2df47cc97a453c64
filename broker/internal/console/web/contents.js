// The objects that have no status of their own, which are read from the whole configuration when it has changed.

import { read } from "./api.js";
import { keyOf } from "./objects.js";
import { link, loaded, section, table } from "./parts.js";

/** @typedef {import("./monitor.js").Broker} Broker */

/**
 * @template {Stored} T
 * @param {Broker} broker
 * @param {string} title
 * @param {T["kind"]} kind
 * @param {(o: T) => string | false | undefined} nameOf which is empty for an object to leave out
 * @returns {Element}
 */
export function contents(broker, title, kind, nameOf) {
  /** @type {import("./api.js").Answer<Listing>} */
  const answer = read("config", broker.overview.revision);
  return section(title, loaded(answer, ({ objects }) => {
    const rows = /** @type {T[]} */ (objects.filter((o) => o.kind === kind)).filter(nameOf);
    return table(kind, [{ name: "Name", cell: (o) => link(o, nameOf(o) || "") }, { name: "Address", cell: (o) => o.address }], rows, keyOf);
  }));
}

/** @param {Queue | Bridge} owner @param {Broker} broker @returns {Element} */
export function subscriptions(owner, broker) {
  return contents(broker, "Subscriptions", "subscription",
    (/** @type {Subscription} */ { spec }) => spec.vpn === owner.spec.vpn && spec[owner.kind] === owner.spec.name && spec.topic);
}
