#!/bin/sh
# Starts a broker and a webhook in a scratch folder, applies main.tf, sends one message through, and cleans up.
# Run it with `make demo`.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
started=
trap 'for pid in $started; do kill "$pid" 2>/dev/null || true; done; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

step() { printf '\n== %s\n' "$1"; }
terraform() { command "$PONTOON_TERRAFORM" "$@"; }

# await FILE PATTERN waits until a line of the file matches.
await() {
  tries=0
  until grep -qs "$2" "$1"; do
    [ $((tries += 1)) -le 300 ] || { echo "Gave up waiting for '$2' in:" >&2; cat "$1" >&2; exit 1; }
    sleep 0.1
  done
}

go -C "$root" build -o "$scratch/webhook" ./examples/quickstart/webhook
cd "$scratch"
cp "$root/examples/quickstart/main.tf" .
plugin=mirror/terraform.local/pontoon/pontoon/0.0.1/$(go env GOOS)_$(go env GOARCH)
mkdir -p "$plugin"
cp "$root/bin/terraform-provider-pontoon" "$plugin"
printf 'provider_installation {\n  filesystem_mirror { path = "%s/mirror" }\n}\n' "$scratch" >terraformrc

step "Starting a broker and a webhook"
unset PONTOON_ADMIN_TOKEN
"$root/bin/pontoon" serve --data-dir data --admin-listen 127.0.0.1:0 --rest-listen 127.0.0.1:0 --mqtt-listen 127.0.0.1:0 2>broker.log &
started=$!
./webhook >webhook.log &
started="$started $!"
await broker.log msg=serving
await webhook.log ^http
rest=$(sed -n 's/.*msg=serving.* rest=\([^ ]*\).*/\1/p' broker.log)
PONTOON_URL=$(sed -n 's/.*msg=serving.* admin=\([^ ]*\).*/\1/p' broker.log)
PONTOON_TOKEN=$(cat data/admin.token)
TF_VAR_webhook_url=$(head -n 1 webhook.log)
export PONTOON_URL PONTOON_TOKEN TF_VAR_webhook_url TF_CLI_CONFIG_FILE="$scratch/terraformrc"
echo "admin API $PONTOON_URL, REST $rest, webhook $TF_VAR_webhook_url"

step "Applying examples/quickstart"
terraform init -input=false >terraform.log
terraform apply -auto-approve -no-color >terraform.log
grep -E 'complete' terraform.log

step "Publishing to orders/eu/created in the VPN store"
curl --silent --show-error --fail --noproxy '*' --write-out 'HTTP %{http_code}: the message is on disk\n' \
  -u shop@store:shop-secret -H 'Content-Type: application/json' -d '{"id":1}' "$rest/TOPIC/orders/eu/created"

step "It crossed the bridge into the VPN warehouse, whose webhook received"
await webhook.log '"id":1'
tail -n +2 webhook.log

step "Destroying"
terraform destroy -auto-approve -no-color >terraform.log
tail -n 1 terraform.log
