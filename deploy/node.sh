#!/bin/bash
# Adds the Node.js that built the dashboard to a staged tree, since Debian 12 and Ubuntu 24.04 have none that will do.
# A distribution's own is spread over many files, and is left to be installed on the host. Usage: node.sh NODE TREE
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"
node=$1 tree=$2
others=$(ldd "$node" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|atomic)\.so/')

for licence in "${node%/bin/*}"/{LICENSE,share/doc/nodejs/copyright}; do
    [[ -z $others && -f $licence ]] || continue
    install -D "$node" "$tree/libexec/runmoat/runmoat-node"
    install -D -m 644 "$licence" "$tree/share/doc/runmoat/bundled/nodejs.copyright"
    echo runmoat-node >"$tree/share/runmoat/dashboard.node" # "runmoat dashboard" prefers it to PATH's
    exit
done
say "$node is not one file with a licence, so hosts will need their own Node.js for the dashboard"
