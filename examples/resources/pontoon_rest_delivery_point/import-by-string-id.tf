import {
  to = pontoon_rest_delivery_point.fulfilment
  id = "shop/fulfilment"
}
