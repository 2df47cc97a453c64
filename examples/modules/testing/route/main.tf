# Lets a test assert where a message would go.

variable "vpn" {
  type = string
}

variable "topic" {
  type = string
}

data "pontoon_route" "this" {
  vpn   = var.vpn
  topic = var.topic
}
