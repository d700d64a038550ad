#!/bin/bash
# Runs built harnesses, one after another. Usage: run.sh BUILD-FOLDER short|SECONDS HARNESS...
set -euo pipefail
build=$1 length=$2
shift 2

# Some harnesses make files for each input, which is several times faster in memory.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$build/findings" "$build/logs"

run() {
    local name=$1 seeds=$scratch/$1 runs options
    mkdir "$seeds"
    if [ "$length" = short ]; then
        runs=$(sed -n 's/^ \* Runs: //p' "$(dirname "$0")/$name.c")
        options=(-seed=1 "-runs=${runs:-10000}" -reload=0)
    else
        mkdir -p "$build/corpus/$name"
        options=("-max_total_time=$length" "$build/corpus/$name")
    fi
    TMPDIR=$scratch FUZZ_SEEDS=$seeds UBSAN_OPTIONS=print_stacktrace=1 "$build/$name" -max_len=4096 -timeout=30 \
        "-artifact_prefix=$build/findings/$name-" "${options[@]}" "$seeds"
}

passed=0 failed=0
for name in "$@"; do
    log=$build/logs/$name.log
    if run "$name" >"$log" 2>&1; then
        passed=$((passed + 1))
        echo "$name: $(grep '^Done ' "$log")"
    else
        failed=$((failed + 1))
        grep -v '^#[0-9]' "$log" | tail -n 60
        echo "$name: FAILED; the whole log is $log"
        echo "hint: Run a saved input again with \"$build/$name FILE\"."
    fi
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
