#!/bin/bash
# Makes the root file systems that guests start from, unless they are there. Usage, as root: roots.sh FOLDER
#   debian   Debian 12, with systemd and PostgreSQL, and the tools that Amazon Linux has or the bootstrap asks dnf for
#   old      Debian 11 and nothing more. Its glibc, 2.31, is older than Amazon Linux 2023's.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../../scripts/lib.sh"
folder=$(realpath -m "$1")

# Usage: make_root NAME SUITE PACKAGES
make_root() {
    [ ! -d "$folder/$1" ] || return 0
    say "Making a root of Debian $2 in $folder/$1"
    rm -rf --one-file-system "$folder/$1.unfinished"
    unshare --mount mmdebstrap --quiet --variant=apt --mode=root --include="$3" --dpkgopt=force-unsafe-io \
        --keyring=/usr/share/keyrings/debian-archive-keyring.gpg --aptopt='Acquire::Check-Valid-Until "false"' \
        "$2" "$folder/$1.unfinished" ${RUNMOAT_DEBIAN_MIRROR:+"$RUNMOAT_DEBIAN_MIRROR"}
    mv "$folder/$1.unfinished" "$folder/$1"
}

umask 022
mkdir -p "$folder"
chmod 700 "$folder" # they have setuid files
make_root debian bookworm systemd,postgresql,python3,curl,ca-certificates,nftables,zstd,bzip2,mount
make_root old bullseye passwd,mount
