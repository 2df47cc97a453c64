data "pontoon_client_profile" "checkout" {
  vpn  = "shop"
  name = "checkout"
}

output "client_profile_status" {
  value = data.pontoon_client_profile.checkout.status
}
