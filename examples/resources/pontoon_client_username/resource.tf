variable "checkout_password" {
  type      = string
  ephemeral = true
}

resource "pontoon_client_username" "checkout" {
  vpn                 = pontoon_vpn.shop.name
  name                = "checkout"
  client_profile      = pontoon_client_profile.checkout.name
  password_wo         = var.checkout_password
  password_wo_version = 1
}
