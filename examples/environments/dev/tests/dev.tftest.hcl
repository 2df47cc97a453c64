variables {
  bridge_password = "test"
}

run "guard_is_relaxed" {
  assert {
    condition     = module.shop.force_destroy
    error_message = "Dev keeps the message guard."
  }
}

run "guard_can_be_restored" {
  variables {
    allow_data_loss = false
  }

  assert {
    condition     = !module.shop.force_destroy
    error_message = "The variable does not restore the message guard."
  }
}

run "orders_reach_picking" {
  module {
    source = "../../modules/testing/route"
  }

  variables {
    vpn   = "store-dev"
    topic = "orders/eu/created"
  }

  assert {
    condition     = data.pontoon_route.this.rest_delivery_points == tolist(["warehouse-dev/picking"])
    error_message = "New orders do not reach the webhook."
  }
}
