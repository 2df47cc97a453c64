list "pontoon_rest_delivery_point" "all" {
  provider = pontoon
}
