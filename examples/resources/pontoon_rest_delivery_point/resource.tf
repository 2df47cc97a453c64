resource "pontoon_rest_delivery_point" "fulfilment" {
  vpn  = pontoon_vpn.shop.name
  name = "fulfilment"

  queue_binding {
    queue          = pontoon_queue.orders.name
    request_target = "/orders"
  }

  consumer {
    name                  = "app"
    url                   = "https://fulfilment.example.com"
    connections           = 10
    rejected_status_codes = [400, 422]
  }
}
