#!/bin/bash
# Makes a tarball that runs from any folder on any Linux of this architecture. Usage: build.sh STAGE OUT
#
# The binary and crun go in libexec/runmoat/bundle with every library that they load, glibc and its loader among
# them, since the build host's libraries need a newer glibc than Amazon Linux 2023 has. launcher.sh takes their places.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=scripts/lib.sh
source "$here/../../scripts/lib.sh"
stage=$1 out=$2
name=runmoat-$("$stage/bin/runmoat" --version | cut -d' ' -f2)-linux-$(uname -m)
crun=/usr/bin/crun
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/$name
bundle=$tree/libexec/runmoat/bundle
notices=$tree/share/doc/runmoat/bundled

# Records the package that a file is from, with its licence.
credit() {
    local path package
    path=$(realpath "$1")
    package=$({ dpkg-query -S "$path" || dpkg-query -S "${path#/usr}"; } 2>/dev/null |
        sed -n '/^diversion /!s/: .*//p') ||
        die "no package owns $1, so its licence is unknown" "Build against Debian's or Ubuntu's libraries."
    cp "/usr/share/doc/${package%:*}/copyright" "$notices/${package%:*}.copyright"
    dpkg-query -W -f '${Package} ${Version}, from the source package ${source:Package} ${source:Version}\n' "$package"
}

# Usage: launch PROGRAM LAUNCHER PATH-FROM-LAUNCHER-TO-BUNDLE
launch() {
    ln -s loader "$bundle/$1" # so that the process has the program's name
    sed "s|@PROGRAM@|$1|; s|@BUNDLE@|$3|; s|@DIGEST@|$digest|" "$here/launcher.sh" >"$2"
    chmod 755 "$2"
}

umask 022
cp -RP "$stage" "$tree"
mkdir -p "$bundle" "$notices" "$out"
mv "$tree/bin/runmoat" "$bundle/runmoat.elf"
cp $crun "$bundle/crun.elf"

loaded=$(ldd "$bundle"/*.elf)
[[ $loaded != *"not found"* ]] || die "a library is missing: $(grep -m1 'not found' <<<"$loaded")"
mapfile -t libraries < <(awk '$2 == "=>" { print $3 }' <<<"$loaded" | sort -u)
# The rest of glibc, lest a name service's module of the host's bring in parts of another version.
libc=$(awk '$1 == "libc.so.6" { print $3; exit }' <<<"$loaded")
libraries+=("${libc%/*}"/lib{m.so.6,dl.so.2,pthread.so.0,rt.so.1})
cp -L "$(awk '$1 ~ "/ld-linux" { print $1; exit }' <<<"$loaded")" "$bundle/loader"
for file in "${libraries[@]}"; do
    cp -L "$file" "$bundle/"
done
for file in $crun "${libraries[@]}"; do
    credit "$file"
done | sort -u >"$notices/packages.txt"

digest=$(cat "$bundle"/* | sha256sum | cut -d' ' -f1)
launch runmoat "$tree/bin/runmoat" ../libexec/runmoat/bundle
launch crun "$tree/libexec/runmoat/crun" bundle

tar -C "$work" -c --sort=name --owner=0 --group=0 --numeric-owner "$name" | gzip -3n >"$work/archive"
mv "$work/archive" "$out/$name.tar.gz"
echo "$out/$name.tar.gz"
