run "vpns" {
  module {
    source = "../testing/vpns"
  }

  variables {
    names = ["webhook-test"]
  }
}

run "apply" {
  variables {
    vpn    = "webhook-test"
    name   = "app"
    queues = { inbox = "/events" }
    urls   = { b = "https://b.example.com", a = "https://a.example.com" }
  }

  assert {
    condition     = pontoon_rest_delivery_point.this.consumer[*].name == tolist(["a", "b"])
    error_message = "The consumers are not in the order of their names."
  }
}

run "delivered" {
  module {
    source = "../testing/route"
  }

  variables {
    vpn   = "webhook-test"
    topic = "any/topic"
  }

  assert {
    condition     = data.pontoon_route.this.rest_delivery_points == tolist(["webhook-test/app"])
    error_message = "Messages do not reach the webhook."
  }
}
