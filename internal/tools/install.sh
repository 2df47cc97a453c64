#!/bin/sh
# Installs what `make build` wrote: the command into Go's bin folder, and the provider into the local plugin mirror.
#
# A lock file pins a version's checksum, so a changed provider under an old version would break every folder that has
# used it. Each different build therefore gets a version of its own, and the earlier ones stay.
set -eu
cd "$(dirname "$0")/../.."

bin=$(go env GOBIN)
[ -n "$bin" ] || bin=$(go env GOPATH | cut -d: -f1)/bin
mkdir -p "$bin"
install -m 755 bin/pontoon "$bin/pontoon"
echo "Installed $bin/pontoon"
case ":$PATH:" in *":$bin:"*) ;; *) echo "Add $bin to PATH to run it." ;; esac

mirror=$HOME/.terraform.d/plugins/terraform.local/pontoon/pontoon
file=$(go env GOOS)_$(go env GOARCH)/terraform-provider-pontoon
build=$(ls "$mirror" 2>/dev/null | sed -n 's/^0\.0\.\([0-9][0-9]*\)$/\1/p' | sort -n | tail -n 1)
if ! cmp -s bin/terraform-provider-pontoon "$mirror/0.0.$build/$file"; then
  build=$((${build:-0} + 1))
  mkdir -p "$(dirname "$mirror/0.0.$build/$file")"
  install -m 755 bin/terraform-provider-pontoon "$mirror/0.0.$build/$file"
fi
echo "Installed the provider as version 0.0.$build in $mirror"
[ "$build" = 1 ] || echo "A folder that uses an earlier build keeps it until you run: terraform init -upgrade"
for release in "$mirror"/*; do
  case ${release##*/} in 0.0.*) ;; *) echo "Terraform prefers the release in $release: remove that folder to use this build." ;; esac
done
