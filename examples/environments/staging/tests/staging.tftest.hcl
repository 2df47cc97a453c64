variables {
  bridge_password = "test"
}

run "guard_holds" {
  assert {
    condition     = !module.shop.force_destroy
    error_message = "Queues can be destroyed with their messages."
  }
}

run "orders_reach_picking" {
  module {
    source = "../../modules/testing/route"
  }

  variables {
    vpn   = "store-staging"
    topic = "orders/eu/created"
  }

  assert {
    condition     = data.pontoon_route.this.rest_delivery_points == tolist(["warehouse-staging/picking"])
    error_message = "New orders do not reach the webhook."
  }
}
