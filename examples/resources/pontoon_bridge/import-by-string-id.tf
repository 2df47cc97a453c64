import {
  to = pontoon_bridge.from_partner
  id = "shop/from-partner"
}
