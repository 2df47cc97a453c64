resource "pontoon_client_profile" "checkout" {
  vpn                      = pontoon_vpn.shop.name
  name                     = "checkout"
  publish_topics           = ["orders/>"]
  allow_guaranteed_receive = false
  reject_unrouted          = true
}
