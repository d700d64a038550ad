#!/bin/bash
# Installs Debian's Chromium, unless the tests can find one already.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"

[ -z "${RUNMOAT_TEST_CHROMIUM:-}" ] || exit 0
for name in chromium chromium-browser google-chrome; do
    ! command -v "$name" >/dev/null || exit 0
done
apt_install chromium || die "could not install Chromium" "Install it or Chrome, and name it in RUNMOAT_TEST_CHROMIUM."
