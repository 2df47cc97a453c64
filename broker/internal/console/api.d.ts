// What the console reads of the admin API's answers. Only the type checker uses this file.

type Kind = "vpn" | "client_profile" | "client_username" | "queue" | "subscription" | "bridge" | "rest_delivery_point";
type Counts = Record<string, number> | null;

interface Key { kind: Kind; id: string }
interface Stamp { revision: number; time: string; actor: string }
interface Health { state: "up" | "degraded" | "down"; reason: string }

interface Stored<K extends Kind = Kind, Spec = { vpn?: string; name?: string }> extends Key {
  kind: K; uid: string; spec: Spec; address?: string; created: Stamp; updated: Stamp;
}
interface Reported<K extends Kind, Spec, Status> extends Stored<K, Spec> { status: Health & Status }
interface Named { vpn: string; name: string }

type VPN = Reported<"vpn", { name: string }, {
  queues: number; messages: number; bytes: number; connections: number; sessions: number; retained: number; discards: Counts;
}>;
type Queue = Reported<"queue", Named & { access_type: string; max_spool: string; dead_message_queue?: string }, {
  messages: number; bytes: number; unacked: number; consumers: number; enqueued: number; dequeued: number; discards: Counts;
}>;
interface Remote { vpn: string; url?: string; broker?: string; queue?: string; username?: string; window: number }
type Bridge = Reported<"bridge", Named & { remote: Remote[] }, {
  remote_index: number; remote_broker: string; connection: string; shared: boolean; not_shared: string; connects: number;
  forwarded: number; forwarded_direct: number; duplicates: number; discards: Counts;
}>;
interface DeliveryStatus extends Health {
  name: string; delivered: number; failed: number; latency_ms: number; last_error: string; last_error_time?: string;
}
type DeliveryPoint = Reported<"rest_delivery_point",
  Named & { queue_binding: { queue: string; request_target: string }[]; consumer: { name: string; url: string }[] },
  { queue_bindings: DeliveryStatus[] | null; consumers: DeliveryStatus[] | null }>;
type Subscription = Stored<"subscription", { vpn: string; queue?: string; bridge?: string; topic: string }>;

/** An object with a status of its own. */
type Live = VPN | Queue | Bridge | DeliveryPoint;

interface Problem { detail: string }
interface Overview { broker_name: string; revision: number; trouble?: string; objects: Live[] }
interface Listing { objects: Stored[] }
interface Stop extends Key { from?: Key; blocked?: string }
interface Consumer { way: string; name: string; username: string; standby: boolean; unacked: number }
interface Redriven { redriven: number; left: Counts }

interface Message {
  id: string; topic: string; payload: string; delivery_count: number; content_type?: string; message_id?: string;
  correlation_id?: string; expires?: number; properties?: { name: string; value: string }[]; dead_reason?: string; dead_origin?: string;
}
interface MessagePage { messages: Message[]; damaged?: number; next?: string }

interface Outcome extends Key {
  op: "create" | "update" | "delete" | "replace"; address?: string; secrets_changed?: string[]; messages_destroyed?: number;
  differences?: { attribute: string; before?: unknown; after?: unknown }[];
}
interface Receipt extends Stamp { source?: string; changes: Outcome[] }
interface Receipts { changesets: Receipt[]; next?: number }
