resource "pontoon_queue" "dead" {
  vpn  = pontoon_vpn.shop.name
  name = "dead"
}

resource "pontoon_queue" "orders" {
  vpn                = pontoon_vpn.shop.name
  name               = "orders"
  max_spool          = "1GB"
  max_redeliveries   = 5
  redelivery_delay   = "1s"
  dead_message_queue = pontoon_queue.dead.name
}
