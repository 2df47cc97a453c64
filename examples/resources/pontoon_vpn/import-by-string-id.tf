import {
  to = pontoon_vpn.shop
  id = "shop"
}
