resource "pontoon_subscription" "created" {
  vpn   = pontoon_vpn.shop.name
  queue = pontoon_queue.orders.name
  topic = "orders/*/created"
}

resource "pontoon_subscription" "not_tests" {
  vpn   = pontoon_vpn.shop.name
  queue = pontoon_queue.orders.name
  topic = "!orders/test*/>"
}

resource "pontoon_subscription" "prices" {
  vpn    = pontoon_vpn.shop.name
  bridge = pontoon_bridge.from_partner.name
  topic  = "prices/>"
}
