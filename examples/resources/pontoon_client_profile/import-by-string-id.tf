import {
  to = pontoon_client_profile.checkout
  id = "shop/checkout"
}
