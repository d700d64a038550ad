#!/bin/bash
# Builds /build/main. Usage: compile.sh checked|fast MODE ENTRY [SOURCE...]
set -euo pipefail

here=/opt/runmoat/languages/cpp
kind=$1 entry=$3
shift 3
# shellcheck source=sandbox/languages/cpp/flags.sh
source "$here/flags.sh"
set_flags "$kind"
export TMPDIR=/build

# g++ takes the precompiled header from this folder only where the source itself begins with that header.
flags+=(-I "$here/$kind" -idirafter . -idirafter include)
link=(-fuse-ld=gold -o /build/main)
if [ "$kind" = checked ]; then
    link+=("$here/unbuffered.o")
fi

others=()
for source in "$@"; do
    [ "$source" = "$entry" ] || others+=("$source")
done
if [ ${#others[@]} -eq 0 ]; then
    exec g++ "${flags[@]}" -x c++ "$entry" -x none "${link[@]}"
fi

# Every other source is linked in, unless the entry point includes it or it is a program of its own.
g++ "${flags[@]}" -MMD -MF /build/entry.d -c -x c++ "$entry" -o /build/entry.o
objects=(/build/entry.o)
mapfile -t included < <(grep -oE '([^ \\]|\\ )+' /build/entry.d | sed 's/\\ / /g')
for source in "${others[@]}"; do
    for file in "${included[@]}"; do
        [ "$file" -ef "$source" ] && continue 2
    done
    object=/build/${#objects[@]}.o
    g++ "${flags[@]}" -c "$source" -o "$object"
    if ! grep -q ' T main$' <<<"$(nm "$object")"; then
        objects+=("$object")
    fi
done
g++ "${flags[@]}" "${objects[@]}" "${link[@]}"
rm -f /build/*.o
