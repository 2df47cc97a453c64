data "pontoon_subscription" "created" {
  vpn   = "shop"
  queue = "orders"
  topic = "orders/*/created"
}

output "subscription_status" {
  value = data.pontoon_subscription.created.status
}
