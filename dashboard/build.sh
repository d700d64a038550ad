#!/bin/bash
# Builds the dashboard into a folder that needs nothing but Node.js, and can be moved. Usage: build.sh FOLDER
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../scripts/lib.sh"
out=$(realpath -m "$1")
cd "$(dirname "$0")"

# FOLDER.sources holds a hash of the inputs, so that an unchanged build is skipped. FOLDER.node holds the path of the
# Node.js that built it.
sources=$(find src build.sh main.js next.config.ts postcss.config.js package.json package-lock.json tsconfig.json \
    ../docs/openapi.json -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
[ ! -e "$out/main.js" ] || [ "$(cat "$out.sources" 2>/dev/null)" != "$sources" ] || exit 0

say "Building the dashboard"
log=$(NEXT_TELEMETRY_DISABLED=1 npm run --silent build 2>&1) || die "could not build the dashboard: $log"

rm -rf "$out.new"
mkdir -p "$(dirname "$out")"
cp -a .next/standalone "$out.new"
cp -a .next/static "$out.new/.next/static"
# main.js takes the place of Next's own server. sharp is native, and resizes images, which no page asks for.
rm -rf "$out.new"/{server.js,node_modules/{sharp,@img}}
cp main.js "$out.new/"
chmod -R a+rX,go-w "$out.new"
node -p process.execPath >"$out.node"
rm -rf "$out"
mv "$out.new" "$out"
echo "$sources" >"$out.sources"
