import {
  to = pontoon_queue.orders
  id = "shop/orders"
}
