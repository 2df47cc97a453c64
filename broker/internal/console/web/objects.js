// Names and keys of objects.

/** @type {Record<Kind, string>} */
export const nouns = {
  vpn: "VPN",
  client_profile: "client profile",
  client_username: "client username",
  queue: "queue",
  subscription: "subscription",
  bridge: "bridge",
  rest_delivery_point: "webhook",
};

/** @param {Key} key @returns {string} a text that tells an object from all others */
export const keyOf = ({ kind, id }) => `${kind}/${id}`;

/** @param {Kind} kind @param {string} vpn @param {string} name @returns {Key} */
export const keyIn = (kind, vpn, name) => ({ kind, id: `${vpn.replaceAll("%", "%25").replaceAll("/", "%2F")}/${name}` });

/** @param {Stored} o @returns {string} the VPN that an object is, or is in */
export const vpnOf = (o) => o.spec.vpn ?? o.id;

/** @param {Live} o @returns {string} its ID, without the escapes in the name of its VPN */
export const titleOf = (o) => (o.kind === "vpn" ? o.id : `${o.spec.vpn}/${o.spec.name}`);

/** @param {Bridge} bridge @returns {Remote} the one in use, or being tried */
export const remoteOf = (bridge) => bridge.spec.remote[bridge.status.remote_index] ?? bridge.spec.remote[0];

/** @param {Remote} remote @returns {Key | undefined} the queue or VPN that a remote names, if that is on this broker */
export function sourceOf(remote) {
  if (remote.url || remote.broker) return undefined;
  return remote.queue ? keyIn("queue", remote.vpn, remote.queue) : { kind: "vpn", id: remote.vpn };
}

/** @param {Remote} remote @returns {string} */
export function describeRemote(remote) {
  const broker = remote.broker ?? remote.url;
  return remote.vpn + (remote.queue ? `/${remote.queue}` : "") + (broker ? ` on ${broker}` : "");
}

/** @param {Bridge} bridge @returns {number} of both guaranteed and direct messages */
export const forwarded = ({ status }) => status.forwarded + status.forwarded_direct;

/** @param {DeliveryPoint} point @param {"delivered" | "failed"} counter @returns {number} */
export const requests = (point, counter) => (point.status.consumers ?? []).reduce((sum, consumer) => sum + consumer[counter], 0);

/** @param {Live} o @returns {number} how much it needs looking at */
export const severity = (o) => ["up", "degraded", "down"].indexOf(o.status.state);
