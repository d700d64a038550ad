#!/bin/bash
# Installs those of these Debian packages that the host lacks. Usage: needs.sh PACKAGE...
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"

command -v dpkg-query >/dev/null || die "this needs Debian or Ubuntu" "Elsewhere, use \"make install\"."
mapfile -t missing < <(missing_packages "$@")
[ ${#missing[@]} -eq 0 ] || apt_install "${missing[@]}"
