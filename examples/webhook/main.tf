# Sends each order to /orders/REGION, signed. What the application refuses, or fails five times, goes to a dead message queue.

terraform {
  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}

variable "url" {
  type = string
}

variable "signing_secret" {
  type      = string
  ephemeral = true
}

resource "pontoon_vpn" "hooks" {
  name = "hooks"
}

resource "pontoon_queue" "dead" {
  vpn  = pontoon_vpn.hooks.name
  name = "dead"
}

resource "pontoon_queue" "orders" {
  vpn                = pontoon_vpn.hooks.name
  name               = "orders"
  max_redeliveries   = 4
  dead_message_queue = pontoon_queue.dead.name
}

resource "pontoon_subscription" "orders" {
  vpn   = pontoon_vpn.hooks.name
  queue = pontoon_queue.orders.name
  topic = "orders/*/created"
}

resource "pontoon_rest_delivery_point" "app" {
  vpn  = pontoon_vpn.hooks.name
  name = "app"

  queue_binding {
    queue          = pontoon_queue.orders.name
    substitution   = true
    request_target = "/orders/$${topic(2)}"
  }

  consumer {
    name                      = "app"
    url                       = var.url
    connections               = 10
    rejected_status_codes     = [400, 422]
    signing_secret_wo         = var.signing_secret
    signing_secret_wo_version = 1
  }
}
