#!/bin/bash
# Builds the sandbox image from sandbox/, unless it is already built, and prints its folder.
# Usage: build-image.sh RUNNER [--current] [--apt|--pip|--npm NAME]...
#   --current makes it the image that workers use. The others add libraries: see image-extras.sh.
#
# Under the image folder:
#   base-HASH/     Debian with the package lists, kept so that a change to the rest rebuilds in seconds
#   DIGEST/        an image: rootfs/ for programs, installer/ for pip and npm, and digest, the SHA-256 of a
#                  canonical tar of the two
#   recipe-HASH    a link to the image that these sources gave
#   current        a link to the image in use
#   unfinished/    the work of whoever holds the file "lock": this script, or "runmoat image import"
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/image-extras.sh
source "$(dirname "$0")/image-extras.sh"

runner=$(realpath "$1")
shift
options=("$@")
make_current=false
while [ $# -gt 0 ]; do
    case $1 in
    --current) make_current=true && shift ;;
    --apt | --pip | --npm)
        want_extra "${1#--}" "${2:-}"
        shift 2
        ;;
    *) die "unknown option ${1@Q}" "Use --current, --apt, --pip or --npm." ;;
    esac
done

cd "$(dirname "$0")/.."
images=${RUNMOAT_IMAGE_DIR:-/var/lib/runmoat/images}
suite=trixie
unset TAR_OPTIONS

short_hash() {
    sha256sum | cut -c1-16
}

describe_sources() {
    find sandbox scripts/build-image.sh scripts/image-extras.sh -type f ! -name '*.pyc' ! -name '*.sql' \
        ! -name seccomp.json ! -path sandbox/Dockerfile ! -path sandbox/canary.py -print0 |
        LC_ALL=C sort -z | xargs -0 sha256sum
    sha256sum <"$runner" # it may be older than its source
    describe_extras
}

installer_lists=(sandbox/languages/*/installer-packages.txt)
all_lists=("${installer_lists[@]}" sandbox/packages.txt sandbox/languages/*/packages.txt)
base=$images/base-$({ echo $suite && package_names "${all_lists[@]}"; } | short_hash)
recipe=$images/recipe-$(describe_sources | short_hash)

in_root() {
    env -i PATH=/usr/bin:/usr/sbin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
        "$(PATH=$PATH:/usr/sbin command -v chroot)" "$@"
}

build_base() {
    local installers
    say "Image, step 1 of 3: installing Debian 13 with the toolchains (a few minutes, once)"
    unshare --mount mmdebstrap --variant=apt --mode=root \
        --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
        --include="$(package_names "${all_lists[@]}" | paste -sd,)" \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
        $suite "$work/base" ${RUNMOAT_DEBIAN_MIRROR:+"$RUNMOAT_DEBIAN_MIRROR"} >&2
    mkdir -m 700 "$work/private" # the base still has its setuid files
    mv "$work/base" "$work/private/installer"
    cp -al "$work/private/installer" "$work/private/rootfs"
    # apt and dpkg edit some files in place, all of them under /var.
    rm -rf "$work/private/rootfs/var"
    cp -a "$work/private/installer/var" "$work/private/rootfs/"
    mapfile -t installers < <(package_names "${installer_lists[@]}")
    in_root "$work/private/rootfs" apt-get purge -qq --autoremove -o APT::AutoRemove::SuggestsImportant=false \
        -o APT::AutoRemove::RecommendsImportant=false -o Dpkg::Use-Pty=0 "${installers[@]}" >/dev/null
    mv "$work/private" "$base"
}

# worker/cli/images/tar.c makes the same for an image that is imported, and says why status 1 does no harm.
canonical_tar() {
    tar -C "$1" -c --sort=name --mtime=@0 --numeric-owner --format=gnu --warning=no-file-changed rootfs installer ||
        [ $? -eq 1 ]
}

build_image() {
    local name root digest
    say "Image, step 2 of 3: adding the runner and the languages"
    mkdir "$work/image"
    for name in rootfs installer; do
        root=$work/image/$name
        if [ $name = rootfs ] && [ ${#apt_extras[@]} -gt 0 ]; then
            # A package's scripts may edit any file in place, so this root shares none with the base.
            cp -a --reflink=auto "$base/$name" "$root"
            add_apt_extras "$root"
        else
            cp -al "$base/$name" "$root"
        fi
        mkdir -p "$root/opt/runmoat"
        cp -r sandbox/languages sandbox/setup.sh "$root/opt/runmoat/"
        mkdir "$root/opt/runmoat/source"
        cp -r sandbox/runner sandbox/template "$root/opt/runmoat/source/"
        cp "$runner" "$root/opt/runmoat/runner"
        chmod -R u=rwX,go=rX "$root/opt/runmoat"
        in_root "$root" bash /opt/runmoat/setup.sh "$name" >&2
    done
    add_pip_extras "$work/image" "$work/pip"
    add_npm_extras "$work/image" "$work/npm"
    # A pack's installer is told what the image has, so that it does not install that again.
    for name in sandbox/languages/*/describe_image.py; do
        name=/opt/runmoat/${name#sandbox/}
        in_root "$work/image/rootfs" python3 -ISB "$name" >"$work/image/installer${name%/*}/image.json"
    done

    say "Image, step 3 of 3: computing its digest"
    digest=$(canonical_tar "$work/image" | sha256sum | cut -d' ' -f1)
    echo "sha256:$digest" >"$work/image/digest"
    [ -d "$images/$digest" ] || mv "$work/image" "$images/$digest"
    ln -sfn "$digest" "$recipe"
}

is_ready() {
    [ -d "$recipe" ] && { ! $make_current || [ "$images/current" -ef "$recipe" ]; }
}

if ! is_ready; then
    if [ "$(id -u)" -ne 0 ]; then
        say "The sandbox image goes in $images, which takes root"
        as_root scripts/build-image.sh "$runner" "${options[@]}"
        exit
    fi
    umask 022
    mkdir -p "$images"
    exec 9>"$images/lock"
    flock 9
    work=$images/unfinished
    rm -rf --one-file-system "$work"
    mkdir -m 700 "$work"
    trap 'rm -rf --one-file-system "$work"' EXIT
    [ -d "$recipe" ] || [ -d "$base" ] || build_base
    [ -d "$recipe" ] || build_image
    ! $make_current || ln -sfn "$(readlink "$recipe")" "$images/current"
fi
realpath "$recipe"
