data "pontoon_rest_delivery_point" "fulfilment" {
  vpn  = "shop"
  name = "fulfilment"
}

output "rest_delivery_point_status" {
  value = data.pontoon_rest_delivery_point.fulfilment.status
}
