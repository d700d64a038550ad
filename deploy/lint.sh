#!/bin/bash
# Checks the template, the units and the man page. Usage: lint.sh CFN-LINT BINARY
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
source scripts/lib.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

say cfn-lint
"$1" --include-checks I --template deploy/aws/template.yaml

say "systemd-analyze"
deploy/systemd/units.sh "$work/units"
cp deploy/aws/host/*.{service,timer} "$work/units/"
install -D "$2" "$work/bin/runmoat"
install -D -t "$work/share/runmoat" deploy/share/*.sh
# It wants every program to be there.
sed -i "s|@PREFIX@|$work|g; s|/opt/runmoat-aws|$PWD/deploy/aws/host|; s|/usr/sbin/nft|/bin/true|" "$work"/units/*
said=$(systemd-analyze verify --man=no --recursive-errors=no "$work"/units/* 2>&1) || die "$said"
[ -z "$said" ] || die "$said"

say mandoc
deploy/help/manual.sh "$2" | mandoc -T lint -W warning
