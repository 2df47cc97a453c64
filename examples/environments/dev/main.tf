# The shop in dev. PONTOON_URL and PONTOON_TOKEN say which broker.

variable "bridge_password" {
  description = "Password with which the bridges log in."
  type        = string
  sensitive   = true
  ephemeral   = true
}

variable "allow_data_loss" {
  description = "Whether queues may be destroyed while they hold messages. Only dev has this."
  type        = bool
  default     = true
}

module "shop" {
  source = "../shop"

  environment     = "dev"
  max_spool       = "100MB"
  picking_urls    = { app = "https://picking.dev.example.com" }
  connections     = 1
  bridge_password = var.bridge_password
  force_destroy   = var.allow_data_loss
}
