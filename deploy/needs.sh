#!/bin/bash
# Installs those of these Debian packages that the host lacks. Usage: needs.sh PACKAGE...
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"

command -v dpkg-query >/dev/null || die "this needs Debian or Ubuntu" "Elsewhere, use \"make install\"."
missing=()
for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

say "Installing with apt-get, as root: ${missing[*]}"
as_root apt-get update -q || say "apt-get update failed for some source; trying with the lists at hand"
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}"
