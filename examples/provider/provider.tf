terraform {
  required_providers {
    pontoon = { source = "terraform.local/pontoon/pontoon" }
  }
}

# The broker's URL and token come from PONTOON_URL and PONTOON_TOKEN.
provider "pontoon" {
  timeout = "30s"
}
