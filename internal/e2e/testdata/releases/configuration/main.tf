resource "pontoon_vpn" "shop" {
  name      = "shop"
  max_spool = "10GB"
}

resource "pontoon_vpn" "archive" {
  name = "archive"
}

resource "pontoon_client_profile" "bridges" {
  vpn                      = pontoon_vpn.shop.name
  name                     = "bridges"
  allow_bridge_connections = true
  publish_topics           = []
}

resource "pontoon_client_username" "app" {
  vpn      = pontoon_vpn.shop.name
  name     = "app"
  password = "app"
}

resource "pontoon_client_username" "link" {
  vpn                 = pontoon_vpn.shop.name
  name                = "link"
  client_profile      = pontoon_client_profile.bridges.name
  password_wo         = "link"
  password_wo_version = 1
}

resource "pontoon_queue" "dead" {
  vpn  = pontoon_vpn.shop.name
  name = "dead"
}

resource "pontoon_queue" "fleeting" {
  vpn                = pontoon_vpn.shop.name
  name               = "fleeting"
  max_ttl            = "1ms"
  dead_message_queue = pontoon_queue.dead.name
}

resource "pontoon_queue" "orders" {
  for_each = {
    shop    = [pontoon_vpn.shop.name, "orders"]
    outbox  = [pontoon_vpn.shop.name, "outbox"]
    archive = [pontoon_vpn.archive.name, "orders"]
  }
  vpn  = each.value[0]
  name = each.value[1]
}

resource "pontoon_subscription" "orders" {
  for_each = pontoon_queue.orders
  vpn      = each.value.vpn
  queue    = each.value.name
  topic    = "orders/>"
}

resource "pontoon_bridge" "shop" {
  vpn         = pontoon_vpn.archive.name
  name        = "shop"
  retry_delay = "50ms"

  remote {
    vpn      = pontoon_vpn.shop.name
    queue    = pontoon_queue.orders["outbox"].name
    username = pontoon_client_username.link.name
    password = "link"
  }
}

resource "pontoon_subscription" "prices" {
  vpn    = pontoon_bridge.shop.vpn
  bridge = pontoon_bridge.shop.name
  topic  = "prices/>"
}

resource "pontoon_rest_delivery_point" "off" {
  vpn     = pontoon_vpn.shop.name
  name    = "off"
  enabled = false

  queue_binding {
    queue   = pontoon_queue.dead.name
    headers = { X-Kind = "dead" }
  }

  consumer {
    name                = "app"
    url                 = "http://127.0.0.1:1"
    username            = "u"
    password_wo         = "p"
    password_wo_version = 1
  }
}
