# Two brokers, each with a VPN named "shop", joined both ways over one connection. Only the store dials, so it can be
# behind NAT. Orders go to headquarters and stock comes back, both guaranteed. Prices come as direct messages.

terraform {
  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}

variable "hq" {
  description = "The broker that runs with --name hq: its admin URL, and its REST URL as the store reaches it."
  type        = object({ url = string, rest_url = string })
}

variable "store_url" {
  description = "Admin URL of the broker that runs with --name store."
  type        = string
}

variable "tokens" {
  type      = object({ hq = string, store = string })
  ephemeral = true
}

variable "passwords" {
  description = "With what each broker's bridge logs in to the other, and the applications to either."
  type        = object({ hq = string, store = string, app = string })
  ephemeral   = true
}

provider "pontoon" {
  alias = "hq"
  url   = var.hq.url
  token = var.tokens.hq
}

provider "pontoon" {
  alias = "store"
  url   = var.store_url
  token = var.tokens.store
}

module "hq" {
  source    = "./site"
  providers = { pontoon = pontoon.hq }

  name      = "hq"
  peer      = "store"
  sends     = "stock/>"
  receives  = "orders/>"
  passwords = { own = var.passwords.hq, peer = var.passwords.store, app = var.passwords.app }
}

module "store" {
  source    = "./site"
  providers = { pontoon = pontoon.store }

  name      = "store"
  peer      = "hq"
  peer_url  = var.hq.rest_url
  sends     = "orders/>"
  receives  = "stock/>"
  passwords = { own = var.passwords.store, peer = var.passwords.hq, app = var.passwords.app }
}

resource "pontoon_subscription" "prices" {
  provider = pontoon.store

  vpn    = module.store.bridge.vpn
  bridge = module.store.bridge.name
  topic  = "prices/>"
}
