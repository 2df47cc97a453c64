run "vpns" {
  module {
    source = "../testing/vpns"
  }

  variables {
    names = ["queue-test"]
  }
}

run "apply" {
  variables {
    vpn    = "queue-test"
    name   = "orders"
    topics = ["orders/>", "!orders/test"]
  }

  assert {
    condition     = pontoon_queue.this.dead_message_queue == "orders.dead"
    error_message = "The queue has no dead message queue."
  }
}

run "subscribed" {
  module {
    source = "../testing/route"
  }

  variables {
    vpn   = "queue-test"
    topic = "orders/eu"
  }

  assert {
    condition     = data.pontoon_route.this.queues == tolist(["queue-test/inbox", "queue-test/orders"])
    error_message = "Orders do not reach the queue."
  }
}

run "excepted" {
  module {
    source = "../testing/route"
  }

  variables {
    vpn   = "queue-test"
    topic = "orders/test"
  }

  assert {
    condition     = data.pontoon_route.this.queues == tolist(["queue-test/inbox"])
    error_message = "Test orders reach the queue."
  }
}
