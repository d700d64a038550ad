#!/bin/sh
# Even a purge leaves /var/lib/runmoat: a database and the key of its audit log cannot be made again.
set -e
case $1 in
remove) [ ! -d /run/systemd/system ] || systemctl daemon-reload ;;
purge) [ ! -d /var/lib/runmoat ] || echo "runmoat's data stays in /var/lib/runmoat, and its settings in /etc/runmoat." ;;
esac
