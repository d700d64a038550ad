#!/bin/bash
# Brings the host's services in line with the files, for the package and for install.sh.
# Usage: services.sh installed|removing
set -euo pipefail
prefix=$(realpath "$(dirname "$0")/../..")
processes=(runmoat-{notary,worker,bridge,agent,dashboard}.service)
state=/var/lib/runmoat/local

has_systemd() {
    [ -d /run/systemd/system ]
}

installed() {
    mkdir -p /etc/runmoat
    ! command -v systemd-sysusers >/dev/null || systemd-sysusers "$prefix/lib/sysusers.d/runmoat.conf"
    if [ -f $state/worker.ready ]; then
        echo "The local stack still runs the earlier version. \"runmoat up\" replaces its processes." >&2
    fi
    has_systemd || return 0
    systemctl daemon-reload
    if systemctl --quiet is-active runmoat.target; then
        # If this fails, it goes on trying, and so do the processes that wait for the new schema.
        systemctl restart runmoat-migrate.service || true
        systemctl --no-block start runmoat.target
    fi
    # A worker drains first, which can take minutes.
    systemctl --no-block try-restart "${processes[@]}"
}

removing() {
    if has_systemd; then
        systemctl stop runmoat.target 'runmoat-*'
        systemctl --quiet disable runmoat.target runmoat-image.timer
    fi
    "$prefix/bin/runmoat" down || echo "warning: the local stack may still be running" >&2
}

# systemd reads no other prefix, and a copy elsewhere is not what the host runs.
[[ $prefix == /usr || $prefix == /usr/local ]] && [ "$(id -u)" -eq 0 ] || exit 0
case ${1:-} in
installed) installed ;;
removing) removing ;;
*) echo "Usage: services.sh installed|removing" >&2 && exit 2 ;;
esac
