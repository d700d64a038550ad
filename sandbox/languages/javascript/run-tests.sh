#!/bin/bash
# Runs "node --test" on the workspace's test files, or else on the entry point.
# Usage: run-tests.sh ENTRY [SOURCE...] -- [--must-run=FILE | --self-check] [NODE-OPTION|PATH]...
# The file of --must-run runs beside the others, and one of its own tests must pass.
set -euo pipefail

here=/opt/runmoat/languages/javascript
entry=$1
shift

# What "node --test" finds.
is_test() {
    [[ $1 =~ (^|/)(test/.*|test|test-[^/]+|[^/]+[-_.]test)\.[cm]?js$ ]]
}

# What is run where "node --test" would find nothing.
is_fallback_test() {
    [[ ! $1 =~ (^|/)(tests/.*|test_[^/]*|[^/]*\.spec)\.[cm]?js$ ]] || return 0
    # These names are also given to files that are no tests, such as api_spec.js.
    [[ $1 =~ (^|/)(tests|[^/]*[-_]spec)\.[cm]?js$ ]] && grep -qF node:test "$1"
}

# Node's help shows such an option as "--name=..." or as "-n, --name=...".
takes_value() {
    [[ $1 != *=* && $(node --help) =~ \ "$1"(,\ [-a-z]+)?=\.\.\. ]]
}

# Adds the test files under the folder $1 to paths.
add_tests_under() {
    local folder kind file count=${#paths[@]}
    folder=$(realpath -- "$1")
    for kind in is_test is_fallback_test; do
        for file in "${sources[@]}"; do
            if [[ $PWD/${file#./} == "$folder"/* && ! $file -ef $must_run ]] && "$kind" "$file"; then
                paths+=("$file")
            fi
        done
        [ ${#paths[@]} -eq "$count" ] || break
    done
}

sources=()
while [ $# -gt 0 ]; do
    source=$1
    shift
    [ "$source" != -- ] || break
    [[ $source =~ (^|/)node_modules/ ]] || sources+=("$source")
done

must_run=
for word in "$@"; do
    [ "$word" != --self-check ] || exec node --require "$here/self-check.cjs" "$entry"
    [[ $word != --must-run=* ]] || must_run=$(realpath -m -- "${word#*=}")
done

# Node reads options only before the first path, so the two are told apart.
options=() paths=() paths_given=false reporters=0 destinations=0
while [ $# -gt 0 ]; do
    case $1 in
    --must-run=*) shift && continue ;;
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
        add_tests_under "$1"
    else
        paths_given=true
        paths+=("$1")
    fi
    shift
done

$paths_given || add_tests_under .
if [ -n "$must_run" ]; then
    paths+=("$must_run")
elif ! $paths_given && [ ${#paths[@]} -eq 0 ] && [ -n "$entry" ]; then
    paths=("$entry")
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
export RUNMOAT_ENTRY=$entry RUNMOAT_MUST_RUN=$must_run
exec node --test --test-concurrency=1 "--require=$here/guard.cjs" \
    "--test-reporter=$here/verdict.cjs" --test-reporter-destination=stdout "${options[@]}" "${paths[@]}"
