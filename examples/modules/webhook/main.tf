# A webhook that drains queues into one application.

variable "vpn" {
  description = "Name of the VPN."
  type        = string
}

variable "name" {
  description = "Name of the delivery point."
  type        = string
}

variable "queues" {
  description = "For each queue, by its name, the path that its messages are sent to."
  type        = map(string)
}

variable "urls" {
  description = "URL of each instance of the application, by a name of your choice."
  type        = map(string)
}

variable "connections" {
  description = "Connections to each instance. Order is kept only with one instance and one connection."
  type        = number
  default     = null
}

variable "rejected_status_codes" {
  description = "Statuses that send a message straight to its dead message queue."
  type        = set(number)
  default     = null
}

resource "pontoon_rest_delivery_point" "this" {
  vpn  = var.vpn
  name = var.name

  dynamic "queue_binding" {
    for_each = var.queues

    content {
      queue          = queue_binding.key
      request_target = queue_binding.value
    }
  }

  dynamic "consumer" {
    for_each = var.urls

    content {
      name                  = consumer.key
      url                   = consumer.value
      connections           = var.connections
      rejected_status_codes = var.rejected_status_codes
    }
  }
}

output "id" {
  description = "ID of the delivery point."
  value       = pontoon_rest_delivery_point.this.id
}
