import {
  to = pontoon_subscription.created
  id = "shop/queue/orders/orders/*/created"
}
