#!/bin/bash
# Prints a folder that has node and npm, of Node.js 20.9 or later: the host's if that will do, or else one under build/.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
own=$(realpath -m "$(dirname "$0")/../build/node")
version=22.20.0

will_do() {
    [ -x "$1/node" ] && [ -e "$1/npm" ] &&
        "$1/node" -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b >= 20009 ? 0 : 1)'
}

download() {
    local name site=${RUNMOAT_NODE_MIRROR:-https://nodejs.org/dist}/v$version
    name=node-v$version-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/').tar.gz
    "$(dirname "$0")/install-packages.sh" download >&2
    mkdir -p "$own"
    (cd "$own" && curl -fsSL --connect-timeout 20 -O "$site/$name" -O "$site/SHASUMS256.txt" &&
        sha256sum --quiet --check --ignore-missing SHASUMS256.txt &&
        tar -xzf "$name" --strip-components=1 --no-same-owner && rm "$name")
}

# The last choice, since "make dist" cannot bundle a distribution's.
from_distribution() {
    local offered
    offered=$(LC_ALL=C apt-cache policy nodejs | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
    dpkg --compare-versions "$offered" ge 20.9 && "$(dirname "$0")/install-packages.sh" node >&2 && will_do /usr/bin
}

for folder in "$(dirname "$(command -v node || echo /none/node)")" "$own/bin"; do
    if will_do "$folder"; then
        echo "$folder"
        exit
    fi
done
say "The host has no recent Node.js with npm: putting one in $own"
rm -rf "$own"
if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$own" -c conda-forge "nodejs=${version%%.*}" >&2
elif ! download; then
    from_distribution ||
        die "could not download Node.js $version" "Install Node.js 20.9 or later, with npm, or set RUNMOAT_NODE_MIRROR."
    own=/usr
fi
echo "$own/bin"
