# The shop in prod. PONTOON_URL and PONTOON_TOKEN say which broker.

variable "bridge_password" {
  description = "Password with which the bridges log in."
  type        = string
  sensitive   = true
  ephemeral   = true
}

module "shop" {
  source = "../shop"

  environment     = "prod"
  max_spool       = "50GB"
  picking_urls    = { app = "https://picking.prod.example.com" }
  connections     = 20
  bridge_password = var.bridge_password
}
