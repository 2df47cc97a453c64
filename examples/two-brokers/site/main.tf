# One broker's half: what the peer's bridge logs in to and consumes, and the bridge that does the same at the peer.

terraform {
  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}

variable "name" {
  type = string
}

variable "peer" {
  type = string
}

variable "peer_url" {
  description = "Without it, this broker waits for the peer to connect."
  type        = string
  default     = null
}

variable "sends" {
  type = string
}

variable "receives" {
  type = string
}

variable "passwords" {
  type      = object({ own = string, peer = string, app = string })
  ephemeral = true
}

resource "pontoon_vpn" "shop" {
  name = "shop"
}

resource "pontoon_client_username" "app" {
  vpn                 = pontoon_vpn.shop.name
  name                = "app"
  password_wo         = var.passwords.app
  password_wo_version = 1
}

resource "pontoon_client_profile" "bridges" {
  vpn                      = pontoon_vpn.shop.name
  name                     = "bridges"
  allow_bridge_connections = true
  publish_topics           = []
}

resource "pontoon_client_username" "peer" {
  vpn                 = pontoon_vpn.shop.name
  name                = var.peer
  client_profile      = pontoon_client_profile.bridges.name
  password_wo         = var.passwords.peer
  password_wo_version = 1
}

resource "pontoon_queue" "outbox" {
  vpn       = pontoon_vpn.shop.name
  name      = "to-${var.peer}"
  consumers = [pontoon_client_username.peer.name]
}

resource "pontoon_subscription" "outbox" {
  vpn   = pontoon_vpn.shop.name
  queue = pontoon_queue.outbox.name
  topic = var.sends
}

resource "pontoon_queue" "inbox" {
  vpn  = pontoon_vpn.shop.name
  name = "inbox"
}

resource "pontoon_subscription" "inbox" {
  vpn   = pontoon_vpn.shop.name
  queue = pontoon_queue.inbox.name
  topic = var.receives
}

resource "pontoon_bridge" "peer" {
  vpn         = pontoon_vpn.shop.name
  name        = "peer"
  unrouted    = "hold"
  retry_delay = "500ms"

  remote {
    vpn                 = "shop"
    broker              = var.peer
    url                 = var.peer_url
    queue               = "to-${var.name}"
    username            = var.name
    password_wo         = var.passwords.own
    password_wo_version = 1
    peer_username       = pontoon_client_username.peer.name
  }
}

output "bridge" {
  value = { vpn = pontoon_bridge.peer.vpn, name = pontoon_bridge.peer.name }
}
