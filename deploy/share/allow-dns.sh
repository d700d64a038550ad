#!/bin/bash
# Lets runmoat's units resolve names on a host whose DNS server has the address of the cloud's metadata service, as on
# Google Cloud. runmoat-dns.service runs it. Usage: allow-dns.sh needed|filter|allow|deny
#
# The units deny that address with IPAddressDeny=, which knows nothing of ports. So nftables first closes every port but
# DNS's to their slice, and systemd lets the address through only once that has been seen to work.
set -euo pipefail
slice=system-runmoat.slice
# "nft flush ruleset" spares a table that a process owns, but such a table ends with its process. So there is one of each.
owned=runmoat_dns_owned plain=runmoat_dns

die() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

# Prints the host's DNS servers that are metadata services too. Fails if there is none.
servers() {
    awk '$1 == "nameserver" { print tolower($2) }' /etc/resolv.conf | grep -xF -e 169.254.169.254 -e fd20:ce::254
}

# Usage: table NAME [FLAGS]. Prints the table on one line, which "nft --interactive" applies as one transaction.
table() {
    local cgroup=system.slice/$slice
    [ -f /sys/fs/cgroup/cgroup.controllers ] || cgroup=unified/$cgroup
    echo "table inet $1 { ${2:+flags $2;}" \
        "chain only_dns { meta l4proto { tcp, udp } th dport 53 accept; counter reject; };" \
        "chain output { type filter hook output priority filter; policy accept;" \
        "ip daddr 169.254.169.254 socket cgroupv2 level 2 \"$cgroup\" jump only_dns;" \
        "ip6 daddr fd20:ce::254 socket cgroupv2 level 2 \"$cgroup\" jump only_dns; }; }"
}

# It never returns, since nft must stay to own its table.
filter() {
    command -v nft >/dev/null || die "runmoat's services cannot resolve names on this host without nft" "Install nftables."
    printf '%s\n' "table inet $plain" "delete table inet $plain" "$(table $plain)" | nft --file -
    exec nft --interactive < <(table $owned owner && exec sleep infinity)
}

rejected_packets() {
    nft list ruleset inet | awk -v table="^table inet ($owned|$plain) " '
        /^table/ { ours = $0 ~ table } ours && $1 == "counter" { sum += $3 } END { print sum + 0 }'
}

# This script is in the slice too, so the filter must stop its own attempt to reach the metadata service.
allow() {
    local address addresses before
    until nft list table inet $owned &>/dev/null; do
        [ $SECONDS -lt 10 ] || die "nft did not load the filter" "It needs Linux 5.13 and nftables 0.9.9, or later."
        sleep 0.1
    done
    addresses=$(servers)
    for address in $addresses; do
        before=$(rejected_packets)
        if timeout 2 bash -c ": </dev/tcp/$address/80" 2>/dev/null || [ "$(rejected_packets)" -le "$before" ]; then
            die "the filter does not close $address to $slice" "Name another DNS server in /etc/resolv.conf."
        fi
    done
    systemctl set-property --runtime $slice IPAddressAllow="${addresses//$'\n'/ }"
}

case ${1:-} in
needed) servers >/dev/null ;;
filter) filter ;;
allow) allow ;;
deny) systemctl set-property --runtime $slice IPAddressAllow= ;;
*) echo "Usage: allow-dns.sh needed|filter|allow|deny" >&2 && exit 2 ;;
esac
