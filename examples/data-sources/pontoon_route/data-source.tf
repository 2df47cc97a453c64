check "new_orders_are_fulfilled" {
  data "pontoon_route" "new_order" {
    vpn   = pontoon_vpn.shop.name
    topic = "orders/eu/created"
  }

  assert {
    condition     = contains(data.pontoon_route.new_order.rest_delivery_points, pontoon_rest_delivery_point.fulfilment.id)
    error_message = "New orders do not reach the fulfilment webhook."
  }
}
