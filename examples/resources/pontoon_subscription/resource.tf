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
