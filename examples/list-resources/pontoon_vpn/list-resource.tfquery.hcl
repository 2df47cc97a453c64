list "pontoon_vpn" "all" {
  provider = pontoon
}
