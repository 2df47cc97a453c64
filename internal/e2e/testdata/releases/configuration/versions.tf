terraform {
  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}
