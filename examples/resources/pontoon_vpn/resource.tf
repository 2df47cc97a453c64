resource "pontoon_vpn" "shop" {
  name      = "shop"
  max_spool = "20GB"
}
