#!/bin/bash
# Writes the units to a folder, with each "# include" line replaced by the file that it names. Usage: units.sh OUT
set -euo pipefail
here=$(dirname "$0")

mkdir -p "$1"
for unit in "$here"/*.{service,timer,target}; do
    sed -e "/^# include confined.conf$/{r $here/confined.conf" -e 'd}' \
        -e "/^# include no-metadata.conf$/{r $here/no-metadata.conf" -e 'd}' "$unit" >"$1/${unit##*/}"
done
