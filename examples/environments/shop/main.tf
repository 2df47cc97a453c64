# The topology that every environment has: orders cross from the store to the warehouse, and shipments cross back.

variable "environment" {
  description = "Suffix of the VPNs' names, so that environments can share a broker."
  type        = string
}

variable "max_spool" {
  description = "Size limit of each application queue."
  type        = string
}

variable "picking_urls" {
  description = "URL of each instance of the picking application."
  type        = map(string)
}

variable "connections" {
  description = "Connections to each instance."
  type        = number
}

variable "bridge_password" {
  description = "Password with which the bridges log in."
  type        = string
  sensitive   = true
  ephemeral   = true
}

variable "force_destroy" {
  description = "Whether queues may be destroyed while they hold messages."
  type        = bool
  default     = false
}

locals {
  queues = {
    picking   = { site = "warehouse", topics = ["orders/*/created"] }
    shipments = { site = "store", topics = ["shipments/>"] }
  }
}

resource "pontoon_vpn" "site" {
  for_each = toset(["store", "warehouse"])

  name = "${each.key}-${var.environment}"
}

module "queue" {
  source   = "../../modules/queue"
  for_each = local.queues

  vpn           = pontoon_vpn.site[each.value.site].name
  name          = each.key
  topics        = each.value.topics
  max_spool     = var.max_spool
  force_destroy = var.force_destroy
}

module "bridge" {
  source = "../../modules/bridge-pair"

  from_vpn      = pontoon_vpn.site["store"].name
  to_vpn        = pontoon_vpn.site["warehouse"].name
  topics        = local.queues.picking.topics
  return_topics = local.queues.shipments.topics
  password      = var.bridge_password
  force_destroy = var.force_destroy
}

module "picking" {
  source = "../../modules/webhook"

  vpn                   = pontoon_vpn.site["warehouse"].name
  name                  = "picking"
  queues                = { (module.queue["picking"].name) = "/orders" }
  urls                  = var.picking_urls
  connections           = var.connections
  rejected_status_codes = [400, 422]
}

output "force_destroy" {
  description = "Whether any application queue may be destroyed while it holds messages."
  value       = anytrue([for queue in module.queue : queue.force_destroy])
}
