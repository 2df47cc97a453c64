// What a bridge's page shows.

import { subscriptions } from "./contents.js";
import { number, rate, tally } from "./format.js";
import { describeRemote, keyOf, remoteOf, sourceOf } from "./objects.js";
import { facts, link, section, table } from "./parts.js";

/** @param {Bridge} bridge @param {import("./monitor.js").Broker} broker @returns {Element[]} */
export function bridgeSections(bridge, broker) {
  const { status } = bridge;
  /** @param {Remote} remote */
  const place = (remote) => {
    const source = sourceOf(remote);
    return source && broker.objects.has(keyOf(source)) ? link(source, describeRemote(remote)) : describeRemote(remote);
  };
  return [
    section("Status",
      facts([
        ["Rate", rate(broker.trends.get(bridge.uid)?.rateOut)],
        ["Guaranteed", number(status.forwarded)],
        ["Direct", number(status.forwarded_direct)],
        ["Duplicates dropped", number(status.duplicates)],
        ["Logins", number(status.connects)],
      ]),
      facts([
        ["Connection", (status.connection || "none") + (status.shared ? ", shared with the bridge back" : "")],
        ["Remote broker", status.remote_broker],
        ["Not shared", status.not_shared],
        ["Discards", tally(status.discards)],
      ], "details")),
    section("Remotes", table("remotes", [
      { name: "Pulls from", cell: place },
      { name: "Username", cell: (remote) => remote.username },
      { name: "Window", cell: (remote) => number(remote.window), numeric: true },
      { name: "Turn", cell: (remote) => (remote !== remoteOf(bridge) ? "" : status.state === "down" ? "next to try" : "in use") },
    ], bridge.spec.remote, (_, i) => String(i))),
    subscriptions(bridge, broker),
  ];
}
