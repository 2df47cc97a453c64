#!/bin/sh
# Runs a command with PONTOON_TERRAFORM set to a Terraform or OpenTofu binary. If there is none, it fetches one into bin/.
set -eu

version=1.15.5
root=$(cd "$(dirname "$0")/../.." && pwd)

if [ -n "${PONTOON_TERRAFORM:-}" ]; then
  found=$(command -v "$PONTOON_TERRAFORM") || { echo "PONTOON_TERRAFORM names no program: $PONTOON_TERRAFORM" >&2; exit 1; }
else
  found=$(command -v terraform || command -v tofu || echo "$root/bin/terraform")
fi

if [ ! -x "$found" ]; then
  echo "Neither terraform nor tofu is on PATH. Fetching Terraform $version into bin/." >&2
  mkdir -p "$root/bin"
  go -C "$root/internal/tools" tool hc-install install -version "$version" -path "$root/bin" terraform || {
    echo "Terraform could not be fetched. Install Terraform 1.11 or later (https://developer.hashicorp.com/terraform/install)" >&2
    echo "or OpenTofu 1.11 or later (https://opentofu.org/docs/intro/install), put it on PATH, and run this again." >&2
    exit 1
  }
fi

PONTOON_TERRAFORM=$found exec "$@"
