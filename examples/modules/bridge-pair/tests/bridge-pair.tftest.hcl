run "vpns" {
  module {
    source = "../testing/vpns"
  }

  variables {
    names = ["east", "west"]
  }
}

run "one_way" {
  variables {
    from_vpn = "east"
    to_vpn   = "west"
    topics   = ["orders/>"]
    password = "test"
  }

  assert {
    condition     = output.bridges == { out = "west/from-east" }
    error_message = "There is not exactly one bridge."
  }
}

run "orders_cross" {
  module {
    source = "../testing/route"
  }

  variables {
    vpn   = "east"
    topic = "orders/1"
  }

  assert {
    condition     = data.pontoon_route.this.queues == tolist(["east/bridge-to-west", "east/inbox", "west/inbox"])
    error_message = "Orders do not cross."
  }
}

run "receipts_stay" {
  module {
    source = "../testing/route"
  }

  variables {
    vpn   = "west"
    topic = "receipts/1"
  }

  assert {
    condition     = data.pontoon_route.this.queues == tolist(["west/inbox"])
    error_message = "Receipts cross a one-way bridge."
  }
}

run "two_way" {
  variables {
    from_vpn      = "east"
    to_vpn        = "west"
    topics        = ["orders/>"]
    password      = "test"
    return_topics = ["receipts/>"]
  }

  assert {
    condition     = length(output.bridges) == 2
    error_message = "There are not two bridges."
  }
}

run "receipts_cross" {
  module {
    source = "../testing/route"
  }

  variables {
    vpn   = "west"
    topic = "receipts/1"
  }

  assert {
    condition     = data.pontoon_route.this.bridges == tolist(["east/from-west"])
    error_message = "Receipts do not cross."
  }
}
