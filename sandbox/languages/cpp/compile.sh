#!/bin/bash
# Builds /build/main. Usage: compile.sh checked|fast run|test ENTRY [SOURCE...] [-- ARGUMENT...]
# Of the test program's arguments, only --must-run=FILE matters here: it makes FILE the test file whose main runs.
set -euo pipefail

here=/opt/runmoat/languages/cpp
kind=$1 mode=$2 entry=$3
shift 3
sources=() must_run=
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    sources+=("$1")
    shift
done
for word in "$@"; do
    [[ $word != --must-run=* ]] || must_run=${word#*=}
done
set -- "${sources[@]}"
# shellcheck source=sandbox/languages/cpp/flags.sh
source "$here/flags.sh"
set_flags "$kind"
export TMPDIR=/build

flags+=(-idirafter . -idirafter include)
link=(-o /build/main)
[ "$kind" != checked ] || link+=("$here/line_buffered.o" "-Wl,--wrap=_ZNSt8ios_base15sync_with_stdioEb")

is_test() {
    [[ $1 =~ (^|/)(tests?/|tests?[-_.][^/]*$|[^/]*[-_.]tests?\.[^/]*$) ]]
}

# A source includes it, or has tests and gets it from a header.
uses_googletest() {
    local include='^\s*#\s*include\s*[<"]g(test|mock)/'
    grep -qE "$include" -- "$@" /dev/null ||
        { grep -qE '^\s*(TYPED_)?TEST(_[FP])?\s*\(' -- "$@" /dev/null && grep -rqE --include='*.h*' "$include" .; }
}

# Tests come from test files, if there are any, and otherwise from the entry point.
if [ "$mode" = test ]; then
    for source in "$@"; do
        is_test "$entry" || ! is_test "$source" || entry=$source
    done
    flags+=(-I "$here/counting")
    if [ -n "$must_run" ]; then
        entry=$(realpath -ms --relative-to=. -- "$must_run")
        [[ $entry != [-+@]* ]] || entry=./$entry
        flags+=("-DRUNMOAT_MUST_RUN=\"$entry\"")
    fi
    link+=("-Wl,--wrap=main")
    if uses_googletest "$@"; then
        link+=("$here/verdict-googletest.o" -lgmock_main -lgmock -lgtest)
    else
        link+=("$here/verdict.o")
    fi
else
    # g++ takes the precompiled header from this folder only where the source itself begins with that header.
    flags+=(-I "$here/$kind")
fi
if [ -z "$entry" ]; then
    echo "error: there is no main.cpp and no test file" >&2
    exit 1
fi

others=()
for source in "$@"; do
    [ "$source" = "$entry" ] || others+=("$source")
done
if [ ${#others[@]} -eq 0 ]; then
    # gold is the faster linker, but only the default one gives the line of a second definition.
    exec g++ "${flags[@]}" -fuse-ld=gold -x c++ "$entry" -x none "${link[@]}"
fi

# Every other source is linked in, unless the entry point includes it. One that has a main of its own, or tests that
# are not to run, goes in an archive without that main, and so is linked only if something needs its functions.
g++ "${flags[@]}" -MMD -MF /build/entry.d -c -x c++ "$entry" -o /build/entry.o
mapfile -t included < <(grep -oE '([^ \\]|\\ )+' /build/entry.d | sed 's/\\ / /g')
objects=(/build/entry.o) spares=()
for source in "${others[@]}"; do
    for file in "${included[@]}"; do
        [ "$file" -ef "$source" ] && continue 2
    done
    object=/build/$((${#objects[@]} + ${#spares[@]})).o
    g++ "${flags[@]}" -c "$source" -o "$object"
    symbols=$(nm "$object")
    objcopy --localize-symbol=main "$object"
    if [ "$mode" = test ] && is_test "$source"; then
        # GoogleTest's tests run from any main. Those in a second main of another kind would silently not, which
        # is an error unless --must-run has chosen the file that decides.
        if grep -q ' T main$' <<<"$symbols" && ! grep -q 'testing.*TestInfo' <<<"$symbols"; then
            [ -z "$must_run" ] || { spares+=("$object") && continue; }
            echo "$source:1: error: this test file has a main, but only that of $entry would run" >&2
            exit 1
        fi
        objects+=("$object")
    elif grep -q ' T main$' <<<"$symbols" || is_test "$source"; then
        spares+=("$object")
    else
        objects+=("$object")
    fi
done
if [ ${#spares[@]} -gt 0 ]; then
    ar rcs /build/spares.a "${spares[@]}"
    objects+=(/build/spares.a)
fi
g++ "${flags[@]}" "${objects[@]}" "${link[@]}"
rm -f /build/*.[oa]
