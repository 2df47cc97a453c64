import {
  to = pontoon_client_username.checkout
  id = "shop/checkout"
}
