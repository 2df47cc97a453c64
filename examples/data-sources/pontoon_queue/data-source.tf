data "pontoon_queue" "orders" {
  vpn  = "shop"
  name = "orders"
}

output "queue_status" {
  value = data.pontoon_queue.orders.status
}
