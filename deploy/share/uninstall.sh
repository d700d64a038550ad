#!/bin/bash
# Stops runmoat and removes what install.sh put under a prefix. Settings, data and system users stay.
# Usage: [DESTDIR=FOLDER] uninstall.sh PREFIX
set -euo pipefail
target=${DESTDIR:-}${1:?Usage: uninstall.sh PREFIX}
manifest=$target/share/runmoat/installed

if [ ! -f "$manifest" ]; then
    echo "Nothing to remove: neither \"make install\" nor install.sh has put runmoat in $target." >&2
    exit 0
fi
mapfile -t parts <"$manifest"
[ -n "${DESTDIR:-}" ] || "$target/share/runmoat/services.sh" removing
for part in "${parts[@]}"; do
    rm -rf "${target:?}/${part:?}"
done
[ -n "${DESTDIR:-}" ] || [[ $1 != /usr && $1 != /usr/local ]] || [ ! -d /run/systemd/system ] || systemctl daemon-reload
echo "Removed runmoat from $target. /etc/runmoat and /var/lib/runmoat stay." >&2
