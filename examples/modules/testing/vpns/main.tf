# Sets up VPNs for a test, each with a queue named "inbox" that takes everything.

variable "names" {
  type = set(string)
}

resource "pontoon_vpn" "this" {
  for_each = var.names

  name = each.key
}

resource "pontoon_queue" "inbox" {
  for_each = var.names

  vpn  = pontoon_vpn.this[each.key].name
  name = "inbox"
}

resource "pontoon_subscription" "inbox" {
  for_each = var.names

  vpn   = pontoon_vpn.this[each.key].name
  queue = pontoon_queue.inbox[each.key].name
  topic = ">"
}
