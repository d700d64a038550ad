#!/bin/bash
# Runs the workspace's .bats files, or else the entry point as one. Usage: run-tests.sh ENTRY [SOURCE...]
set -uo pipefail

files=()
for source in "${@:2}"; do
    [[ $source != *.bats ]] || files+=("$source")
done
[ ${#files[@]} -gt 0 ] || files=("$1")

# There is a verdict only if as many tests ended as were planned.
bats --tap "${files[@]}" | awk '
    { print; fflush() }
    NR == 1 && /^1\.\./ { planned = substr($0, 4) + 0 }
    /^ok / { if (/ # skip/) skipped++; else passed++ }
    /^not ok / { failed++ }
    END { if (failed || passed + skipped == planned) printf "passed=%d failed=%d", passed, failed >"/build/report" }'
