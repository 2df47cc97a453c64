list "pontoon_bridge" "all" {
  provider = pontoon
}
