// The page of one object: what all kinds have, around what its own kind adds.

import { objectPath, read } from "./api.js";
import { bridgeSections } from "./bridge.js";
import { h } from "./dom.js";
import { capital, moment } from "./format.js";
import { keyOf, nouns } from "./objects.js";
import { badge, facts, link, loaded, section } from "./parts.js";
import { queueSections } from "./queue.js";
import { parameter } from "./view.js";
import { vpnSections } from "./vpn.js";
import { webhookSections } from "./webhook.js";

/** @typedef {import("./monitor.js").Broker} Broker */
/** @typedef {import("./dom.js").Child} Child */

/** @param {Live} o @param {Broker} broker @returns {Element[]} */
function ownSections(o, broker) {
  switch (o.kind) {
    case "vpn": return vpnSections(o, broker);
    case "queue": return queueSections(o, broker);
    case "bridge": return bridgeSections(o, broker);
    case "rest_delivery_point": return webhookSections(o, broker);
  }
}

/** @param {Stamp} stamp @returns {string} */
const describe = ({ time, actor, revision }) => `${moment(time)} by ${actor}, in revision ${revision}`;

/** @param {Broker} broker @returns {Child[]} */
export function objectPage(broker) {
  const key = { kind: /** @type {Kind} */ (parameter("kind")), id: parameter("id") };
  const { revision } = broker.overview;
  const live = broker.objects.get(keyOf(key));
  /** @type {import("./api.js").Answer<Stored & {status: Health}>} */
  const answer = live ? { value: live } : read("objects/" + objectPath(key), revision);
  /** @type {import("./api.js").Answer<{hcl: string}>} */
  const code = read("hcl/" + objectPath(key), revision);
  const status = answer.value?.status;
  return [
    h("div.heading", {}, h("h1", {}, h("span.note", {}, capital(Object.hasOwn(nouns, key.kind) ? nouns[key.kind] : "object") + " "), key.id), status && badge(status)),
    status?.reason && h("p.reason", {}, capital(status.reason)),
    loaded(answer, (o) => [
      ...(live ? ownSections(live, broker) : []),
      section("Terraform",
        facts([
          ["VPN", o.spec.vpn && link({ kind: "vpn", id: o.spec.vpn })],
          ["Address", o.address && h("code", {}, o.address)],
          ["Created", describe(o.created)],
          ["Changed", o.updated.revision !== o.created.revision && describe(o.updated)],
        ], "details"),
        loaded(code, ({ hcl }) => h("pre.hcl", {}, hcl))),
    ]),
  ];
}
