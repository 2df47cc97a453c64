#!/bin/sh
# Generates the provider's reference in docs/ from its schemas, templates/ and examples/.
set -eu
cd "$(dirname "$0")"

if ! "$PONTOON_TERRAFORM" version 2>/dev/null | grep -Eq '^Terraform v1\.(1[4-9]|[2-9][0-9])\.'; then
  echo "The pages of list resources need Terraform 1.14 or later. Set PONTOON_TERRAFORM to one." >&2
  exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ln -s "$PONTOON_TERRAFORM" "$scratch/terraform"
PATH=$scratch:$PATH TF_CLI_CONFIG_FILE=/dev/null \
  go tool tfplugindocs generate --provider-dir ../.. --provider-name pontoon --rendered-provider-name Pontoon
