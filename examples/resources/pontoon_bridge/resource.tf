variable "bridge_password" {
  type      = string
  ephemeral = true
}

resource "pontoon_bridge" "from_partner" {
  vpn      = pontoon_vpn.shop.name
  name     = "from-partner"
  unrouted = "hold"

  remote {
    vpn                 = "partner"
    queue               = "to-shop"
    username            = "shop"
    password_wo         = var.bridge_password
    password_wo_version = 1
  }
}
