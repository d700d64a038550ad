#!/bin/bash
# Writes the units to a folder, with confined.conf in place of the line that names it. Usage: units.sh OUT
set -euo pipefail
here=$(dirname "$0")

mkdir -p "$1"
for unit in "$here"/*.{service,timer,target}; do
    sed -e "/^# include confined.conf$/{r $here/confined.conf" -e 'd}' "$unit" >"$1/${unit##*/}"
done
