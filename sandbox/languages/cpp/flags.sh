# shellcheck shell=bash
# Sets the array "flags" for a kind of build. The precompiled header serves only a build with these very flags.
set_flags() {
    flags=(-std=gnu++20 -Wall -pthread -pipe)
    case $1 in
    checked) flags+=(-O0 -g1 "-fsanitize=address,undefined" -fno-sanitize-recover=all) ;;
    fast) flags+=(-O2) ;;
    esac
}
