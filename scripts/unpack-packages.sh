#!/bin/bash
# Unpacks Debian packages into a folder, for servers that tests start and that must not be installed as services.
# Usage: unpack-packages.sh FOLDER PACKAGE...
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

folder=$(realpath -m "$1")
shift
[ ! -d "$folder" ] || exit 0
say "Unpacking in $folder: $*"
rm -rf "$folder.unfinished"
mkdir -p "$folder.unfinished"
cd "$folder.unfinished"
apt-get download -q "$@" >&2 || { as_root apt-get update -q && apt-get download -q "$@"; } >&2
for package in *.deb; do
    dpkg-deb -x "$package" .
    rm "$package"
done
mv "$folder.unfinished" "$folder"
