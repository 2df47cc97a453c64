data "pontoon_bridge" "from_partner" {
  vpn  = "shop"
  name = "from-partner"
}

output "bridge_status" {
  value = data.pontoon_bridge.from_partner.status
}
