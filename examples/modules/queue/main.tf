# A queue with its subscriptions, and a dead message queue beside it.

variable "vpn" {
  description = "Name of the VPN."
  type        = string
}

variable "name" {
  description = "Name of the queue. Its dead message queue has the suffix .dead."
  type        = string
}

variable "topics" {
  description = "Topics to subscribe to."
  type        = set(string)
  default     = []
}

variable "access_type" {
  description = "exclusive or non-exclusive."
  type        = string
  default     = null
}

variable "max_spool" {
  description = "Size limit of each of the two queues."
  type        = string
  default     = null
}

variable "max_redeliveries" {
  description = "How often a failed message is delivered again before it is dead."
  type        = number
  default     = 5
}

variable "force_destroy" {
  description = "Whether the queues may be destroyed while they hold messages."
  type        = bool
  default     = false
}

resource "pontoon_queue" "dead" {
  vpn           = var.vpn
  name          = "${var.name}.dead"
  max_spool     = var.max_spool
  force_destroy = var.force_destroy
}

resource "pontoon_queue" "this" {
  vpn                = var.vpn
  name               = var.name
  access_type        = var.access_type
  max_spool          = var.max_spool
  max_redeliveries   = var.max_redeliveries
  dead_message_queue = pontoon_queue.dead.name
  force_destroy      = var.force_destroy
}

resource "pontoon_subscription" "this" {
  for_each = var.topics

  vpn   = var.vpn
  queue = pontoon_queue.this.name
  topic = each.key
}

output "name" {
  description = "Name of the queue."
  value       = pontoon_queue.this.name
}

output "dead_message_queue" {
  description = "Name of its dead message queue."
  value       = pontoon_queue.dead.name
}

output "force_destroy" {
  description = "Whether the queue may be destroyed while it holds messages."
  value       = pontoon_queue.this.force_destroy
}
