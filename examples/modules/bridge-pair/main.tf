# Both ends of a bridge between two VPNs: in the one that sends, an account and a queue; in the other, the bridge.

variable "from_vpn" {
  description = "Name of the VPN that sends `topics`."
  type        = string
}

variable "to_vpn" {
  description = "Name of the VPN that receives them."
  type        = string
}

variable "topics" {
  description = "Topics that cross from `from_vpn` to `to_vpn`."
  type        = set(string)
}

variable "return_topics" {
  description = "Topics that cross the other way. With none, the bridge is one-way."
  type        = set(string)
  default     = []
}

variable "password" {
  description = "Password with which the bridges log in."
  type        = string
  sensitive   = true
  ephemeral   = true
}

variable "password_version" {
  description = "Raise this to set a new password."
  type        = number
  default     = 1
}

variable "force_destroy" {
  description = "Whether the queues may be destroyed while they hold messages."
  type        = bool
  default     = false
}

locals {
  directions = merge(
    { out = { from = var.from_vpn, to = var.to_vpn, topics = var.topics } },
    length(var.return_topics) == 0 ? {} : { back = { from = var.to_vpn, to = var.from_vpn, topics = var.return_topics } },
  )
  subscriptions = merge([
    for name, direction in local.directions : { for topic in direction.topics : "${name} ${topic}" => { direction = name, topic = topic } }
  ]...)
}

resource "pontoon_client_profile" "this" {
  for_each = local.directions

  vpn                      = each.value.from
  name                     = "bridge-to-${each.value.to}"
  allow_bridge_connections = true
  publish_topics           = []
}

resource "pontoon_client_username" "this" {
  for_each = local.directions

  vpn                 = each.value.from
  name                = "bridge-to-${each.value.to}"
  client_profile      = pontoon_client_profile.this[each.key].name
  password_wo         = var.password
  password_wo_version = var.password_version
}

resource "pontoon_queue" "this" {
  for_each = local.directions

  vpn           = each.value.from
  name          = "bridge-to-${each.value.to}"
  consumers     = [pontoon_client_username.this[each.key].name]
  force_destroy = var.force_destroy
}

resource "pontoon_subscription" "this" {
  for_each = local.subscriptions

  vpn   = pontoon_queue.this[each.value.direction].vpn
  queue = pontoon_queue.this[each.value.direction].name
  topic = each.value.topic
}

resource "pontoon_bridge" "this" {
  for_each = local.directions

  vpn      = each.value.to
  name     = "from-${each.value.from}"
  unrouted = "hold"

  remote {
    vpn                 = each.value.from
    queue               = pontoon_queue.this[each.key].name
    username            = pontoon_client_username.this[each.key].name
    password_wo         = var.password
    password_wo_version = var.password_version
  }
}

output "bridges" {
  description = "ID of the bridge for `out` and, if it is two-way, for `back`."
  value       = { for name, bridge in pontoon_bridge.this : name => bridge.id }
}
