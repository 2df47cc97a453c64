# The shop in staging. PONTOON_URL and PONTOON_TOKEN say which broker.

variable "bridge_password" {
  description = "Password with which the bridges log in."
  type        = string
  sensitive   = true
  ephemeral   = true
}

module "shop" {
  source = "../shop"

  environment     = "staging"
  max_spool       = "1GB"
  picking_urls    = { app = "https://picking.staging.example.com" }
  connections     = 3
  bridge_password = var.bridge_password
}
