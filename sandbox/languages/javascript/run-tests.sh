#!/bin/bash
# Runs "node --test" on the workspace's test files, or else on the entry point.
# Usage: run-tests.sh ENTRY [SOURCE...] -- [NODE-OPTION|PATH]...
set -euo pipefail

here=/opt/runmoat/languages/javascript
entry=$1
shift

# What "node --test" finds, and also test_*, *.spec.* and tests/.
is_test() {
    [[ ! $1 =~ (^|/)node_modules/ ]] || return 1
    [[ ! $1 =~ (^|/)(tests?/.*|test|test[-_][^/]*|[^/]*[-_.]test|[^/]*\.spec)\.[cm]?js$ ]] || return 0
    # These names are also given to files that are no tests, such as api_spec.js.
    [[ $1 =~ (^|/)(tests|[^/]*[-_]spec)\.[cm]?js$ ]] && grep -qF node:test "$1"
}

# Node's help shows such an option as "--name=..." or as "-n, --name=...".
takes_value() {
    [[ $1 != *=* && $(node --help) =~ \ "$1"(,\ [-a-z]+)?=\.\.\. ]]
}

test_files=()
while [ $# -gt 0 ]; do
    source=$1
    shift
    [ "$source" != -- ] || break
    ! is_test "$source" || test_files+=("$source")
done

# Node reads options only before the first path, so the two are told apart.
options=() paths=() paths_given=false reporters=0 destinations=0
while [ $# -gt 0 ]; do
    case $1 in
    --test-reporter | --test-reporter=*) reporters=$((reporters + 1)) ;;
    --test-reporter-destination*) destinations=$((destinations + 1)) ;;
    esac
    if [[ $1 == -* ]]; then
        [ "$1" = -- ] || options+=("$1")
        if [ $# -gt 1 ] && takes_value "$1"; then
            options+=("$2")
            shift
        fi
    elif [ -d "$1" ]; then
        paths_given=true
        folder=$(realpath -- "$1")
        for file in "${test_files[@]}"; do
            [[ $PWD/${file#./} != "$folder"/* ]] || paths+=("$file")
        done
    else
        paths_given=true
        paths+=("$1")
    fi
    shift
done

if ! $paths_given; then
    paths=("${test_files[@]}")
    [ ${#paths[@]} -gt 0 ] || [ -z "$entry" ] || paths=("$entry")
fi
# With no path, Node would search the workspace by its own rules.
if [ ${#paths[@]} -eq 0 ]; then
    printf 'passed=0 failed=0' >/build/report
    exit 0
fi

# Once there are two reporters, each needs a destination.
[ "$reporters" -gt 0 ] || options+=(--test-reporter=spec)
[ "$destinations" -gt 0 ] || options+=(--test-reporter-destination=stdout)

# Files run one at a time. Node's default is one for each of the host's cores, which the run's limits may not hold.
export RUNMOAT_ENTRY=$entry
exec node --test --test-concurrency=1 "--require=$here/guard.cjs" \
    "--test-reporter=$here/verdict.cjs" --test-reporter-destination=stdout "${options[@]}" "${paths[@]}"
