// What a VPN's page shows.

import { contents } from "./contents.js";
import { h } from "./dom.js";
import { number, size, tally } from "./format.js";
import { vpnOf } from "./objects.js";
import { facts, section } from "./parts.js";
import { to } from "./view.js";

/** @param {VPN} vpn @param {import("./monitor.js").Broker} broker @returns {Element[]} */
export function vpnSections({ id, status }, broker) {
  const listed = (/** @type {Kind} */ kind, /** @type {string} */ page) =>
    h("a", { href: to({ page, vpn: id }) }, number(broker.overview.objects.filter((o) => o.kind === kind && vpnOf(o) === id).length));
  const nameOf = (/** @type {Stored} */ { spec }) => spec.vpn === id && spec.name;
  return [
    section("Status", facts([
      ["Queues", listed("queue", "queues")],
      ["Bridges", listed("bridge", "bridges")],
      ["Webhooks", listed("rest_delivery_point", "webhooks")],
      ["Messages", number(status.messages)],
      ["Size", size(status.bytes)],
      ["Connections", number(status.connections)],
      ["MQTT sessions", number(status.sessions)],
      ["Retained", number(status.retained)],
    ]), facts([["Discards", tally(status.discards)]], "details")),
    contents(broker, "Client usernames", "client_username", nameOf),
    contents(broker, "Client profiles", "client_profile", nameOf),
  ];
}
