#!/bin/bash
# Prints a folder that has node and npm, of Node.js 20.9 or later: the host's, or else a release downloaded into build/.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
own=$(realpath -m "$(dirname "$0")/../build/node")
version=22.20.0

is_recent() {
    [ -x "$1/node" ] && [ -e "$1/npm" ] &&
        "$1/node" -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b >= 20009 ? 0 : 1)'
}

for folder in "$(dirname "$(command -v node || echo /none/node)")" "$own/bin"; do
    if is_recent "$folder"; then
        echo "$folder"
        exit
    fi
done

say "The host has no recent Node.js with npm: putting one in $own"
site=${RUNMOAT_NODE_MIRROR:-https://nodejs.org/dist}/v$version
name=node-v$version-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/').tar.gz
"$(dirname "$0")/install-packages.sh" download >&2
rm -rf "$own"
mkdir -p "$own"
cd "$own"
curl -fsSL --connect-timeout 20 -O "$site/$name" -O "$site/SHASUMS256.txt" ||
    die "could not download Node.js $version" "Install Node.js 20.9 or later, with npm, or set RUNMOAT_NODE_MIRROR."
sha256sum --quiet --check --ignore-missing SHASUMS256.txt >&2
tar -xzf "$name" --strip-components=1 --no-same-owner
rm "$name"
echo "$own/bin"
