terraform {
  required_version = ">= 1.11"

  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}
