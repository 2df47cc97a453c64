data "pontoon_vpn" "shop" {
  name = "shop"
}

output "vpn_status" {
  value = data.pontoon_vpn.shop.status
}
