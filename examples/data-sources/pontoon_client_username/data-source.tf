data "pontoon_client_username" "checkout" {
  vpn  = "shop"
  name = "checkout"
}

output "client_username_status" {
  value = data.pontoon_client_username.checkout.status
}
