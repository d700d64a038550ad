#!/bin/sh
# Even a purge leaves /var/lib/runmoat: a database and the key of its audit log cannot be made again.
set -e
case $1 in
remove) [ ! -d /run/systemd/system ] || systemctl daemon-reload ;;
purge) [ ! -d /var/lib/runmoat ] || echo "/var/lib/runmoat and /etc/runmoat stay." ;;
esac
