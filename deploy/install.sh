#!/bin/bash
# Installs or upgrades runmoat from the folder that this script is in. Settings and data are never touched.
# Usage: [DESTDIR=FOLDER] install.sh [PREFIX]      PREFIX is /usr/local unless it is given.
set -euo pipefail
tree=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/lib.sh
source "$tree/share/runmoat/scripts/lib.sh"

prefix=${1:-/usr/local}
[[ $# -le 1 && $prefix == /* ]] || die "the prefix must be one absolute path" "Usage: install.sh [PREFIX]"
[[ $prefix != *[\"\'\\%\$[:cntrl:]]* ]] ||
    die "systemd cannot name the prefix ${prefix@Q}" "Leave out \" ' \\ % and \$."
prefix=$(realpath -ms "$prefix")
target=${DESTDIR:-}$prefix
manifest=share/runmoat/installed

# The files and folders that are runmoat's alone.
list_parts() (
    cd "$tree"
    shopt -s nullglob
    printf '%s\n' {libexec,share,share/doc}/runmoat* bin/* lib/systemd/system/* lib/sysusers.d/* share/man/man1/* \
        share/bash-completion/completions/*
)

# Copies everything before it replaces anything, so a full disk leaves the earlier installation whole.
copy_parts() {
    local part text
    for part in "${parts[@]}"; do
        mkdir -p "$(dirname "$target/$part")"
        if [[ $part == lib/systemd/* ]]; then
            text=$(<"$tree/$part")
            printf '%s\n' "${text//@PREFIX@/"$prefix"}" >"$target/$part.new"
        else
            cp -RP "$tree/$part" "$target/$part.new"
            chmod -R u=rwX,go=rX "$target/$part.new"
        fi
    done
    printf '%s\n' "${parts[@]}" >"$target/share/runmoat.new/installed"
}

# A process that is running keeps the files that it has open.
replace_parts() {
    local part
    for part in "${parts[@]}"; do
        [ ! -d "$target/$part" ] || mv -T "$target/$part" "$target/$part.old"
        mv -T "$target/$part.new" "$target/$part"
    done
    for part in "${earlier[@]}"; do
        grep -qxF "$part" "$target/$manifest" || rm -rf "${target:?}/${part:?}"
    done
}

remove_drafts() {
    local part
    for part in "${parts[@]}"; do
        rm -rf "$target/$part.new" "$target/$part.old"
    done
}

umask 022
if ! mkdir -p "$target" || [ ! -w "$target" ]; then
    die "could not write in $target" "Use sudo, or a prefix of your own."
fi
[ ! "$target" -ef "$tree" ] ||
    die "the prefix is the folder that holds this script" "bin/runmoat runs from here as it is."
mapfile -t parts < <(list_parts)
earlier=()
[ ! -f "$target/$manifest" ] || mapfile -t earlier <"$target/$manifest"

remove_drafts
trap remove_drafts EXIT
copy_parts
replace_parts
[ -z "${DESTDIR:-}" ] || exit 0
"$target/share/runmoat/services.sh" installed
say "Installed $target/bin/runmoat"
