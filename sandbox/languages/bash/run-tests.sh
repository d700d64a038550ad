#!/bin/bash
# Runs the workspace's .bats files, or else the entry point as one.
# Usage: run-tests.sh ENTRY [SOURCE...] -- [--must-run=FILE | --self-check] [BATS-OPTION|PATH]...
# The file of --must-run runs before the others, and one of its own tests must pass.
set -uo pipefail

here=/opt/runmoat/languages/bash
entry=$1
shift

# bats and its libraries are often copied into a project, with tests of their own.
is_test() {
    [[ $1 == *.bats && ! $1 =~ (^|/)(node_modules|bats-(core|assert|support|file|mock))/ ]]
}

takes_value() {
    [[ $1 =~ ^-[a-zA-Z]*[fFjo]$ || $1 =~ ^--(filter(-status|-tags)?|(report-)?formatter|output|jobs)$ ||
        $1 =~ ^--(parallel-binary-name|gather-test-outputs-in|setup-suite-file|code-quote-style|line-reference-format)$ ]]
}

test_files=()
while [ $# -gt 0 ]; do
    source=$1
    shift
    [ "$source" != -- ] || break
    ! is_test "$source" || test_files+=("$source")
done

# Runs the entry point as a program. self-check.sh notes each place where it checks something, and an exit before some.
check_itself() {
    local status=0 notes note
    BASH_ENV=$here/self-check.sh bash "$entry" || status=$?
    mapfile -t notes </build/report
    if [[ $status == 0 && " ${notes[*]} " == *" early "* ]]; then
        : >/build/report
        exit
    fi
    {
        echo "passed=${#notes[@]} failed=$((status != 0))"
        for note in "${notes[@]}"; do
            [[ $status != 0 && $note == "${notes[-1]}" ]] && printf wrong_answer || printf accepted
            printf '\t\t%s\n' "$note"
        done
    } >/build/report
    exit "$status"
}

[[ " $* " != *" --self-check "* ]] || check_itself

options=() given=() recursive=false other_format=false must_run=
while [ $# -gt 0 ]; do
    [[ ! $1 =~ ^(-[a-zA-Z]*r[a-zA-Z]*|--recursive)$ ]] || recursive=true
    [[ ! $1 =~ ^(-[a-zA-Z]*[pF][a-zA-Z]*|--pretty|--formatter)$ ]] || other_format=true
    if [ $# -gt 1 ] && takes_value "$1"; then
        options+=("$1" "$2")
        shift
    elif [[ $1 == --must-run=* ]]; then
        must_run=${1#*=}
    elif [[ $1 == -* ]]; then
        options+=("$1")
    else
        given+=("$1")
    fi
    shift
done

# A folder stands for the test files in it. bats's own search would also find those that are not sources.
paths=()
for path in "${given[@]}"; do
    [ -d "$path" ] || { paths+=("$path") && continue; }
    folder=$(realpath -- "$path")
    for file in "${test_files[@]}"; do
        full=$PWD/${file#./}
        if [[ ${full%/*} == "$folder" ]] || { $recursive && [[ $full == "$folder"/* ]]; }; then
            paths+=("$file")
        fi
    done
done
if [ ${#given[@]} -eq 0 ]; then
    paths=("${test_files[@]}")
    [ ${#paths[@]} -gt 0 ] || [ -n "$must_run" ] || paths=("$entry")
fi

# With this set, bats loads guard.sh: see setup.sh.
export RUNMOAT_ENTRY=$entry

run_bats() {
    if $other_format; then
        bats --report-formatter "$here/verdict.sh" --output /tmp "${options[@]}" "$@"
    else
        bats --tap "${options[@]}" "$@" | "$here/verdict.sh"
    fi
}

if [ -z "$must_run" ]; then
    run_bats "${paths[@]}"
    exit
fi

# It has a bats of its own, so that no other file can take the focus from its tests, or pass in their place.
run_bats "$must_run" || exit
verdict=$(</build/report)
if [[ $verdict != passed=[1-9]* ]]; then
    echo "The tests of $must_run must run, but none has passed." >&2
    exit 0
fi
others=()
for path in "${paths[@]}"; do
    [ "$path" -ef "$must_run" ] || others+=("$path")
done
[ ${#others[@]} -gt 0 ] || exit 0
run_bats "${others[@]}" || exit
rows=$(tail -n +2 /build/report)
printf '%s\n%s' "$verdict" "$rows" >/build/report
