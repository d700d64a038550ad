#!/bin/bash
# Gets what the guest is made of, and leaves in FOLDER its kernel, vmlinuz, and initramfs/ with busybox and modules.
# Usage: prepare.sh FOLDER
set -euo pipefail
scripts=$(dirname "$0")/../../scripts
# shellcheck source=scripts/lib.sh
source "$scripts/lib.sh"
folder=$1

# The guest runs the host's systemd. Without systemd-sysv, that package does not become the host's init.
install_missing() {
    local missing=()
    command -v qemu-system-x86_64 >/dev/null || missing+=(qemu-system-x86)
    command -v systemd-run >/dev/null || missing+=(systemd)
    command -v xz >/dev/null || missing+=(xz-utils)
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing with apt-get, as root: ${missing[*]}"
    update_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

update_lists() {
    as_root apt-get update -q || say "apt-get update failed for some source; trying with the lists at hand"
}

# Adds a module after those that it depends on, unless the kernel has it built in.
add_module() {
    local name=$1 file dependency
    local module=$draft/modules/$name.ko
    [ ! -e "$module" ] || return 0
    ! grep -q "/${name//[-_]/[-_]}\.ko" "$modules/modules.builtin" || return 0
    file=$(find "$modules" -name "${name//[-_]/[-_]}.ko*")
    [ -n "$file" ] || die "$kernel has no module $name"
    xz -dcf "$file" >"$module"
    for dependency in $(tr '\0' '\n' <"$module" | sed -n 's/^depends=//p' | tr , ' '); do
        add_module "$dependency"
    done
    echo "$name.ko" >>"$draft/modules/order"
}

[ "$(dpkg --print-architecture 2>/dev/null)" = amd64 ] || die "the cgroup v2 tests need Debian on amd64"
install_missing
[ ! "$folder/initramfs" -nt "$0" ] || exit 0

# Each update of the kernel has a new package name, and the archive drops the old ones.
update_lists
kernel=$(apt-cache depends linux-image-amd64 | grep -om1 'linux-image-[0-9].*') ||
    die "apt does not offer Debian's kernel, linux-image-amd64" "Run these tests on Debian 12 or 13."
unpacked=$folder/unpacked draft=$folder/initramfs.unfinished
rm -rf "$unpacked" "$draft" "$folder/initramfs"
"$scripts/unpack-packages.sh" "$unpacked" "$kernel" busybox-static

mkdir -p "$draft/modules"
modules=$(dirname "$(find "$unpacked" -name modules.builtin)")
for name in virtio_pci virtio_blk 9pnet_virtio 9p; do
    add_module $name
done
cp "$(find "$unpacked" -path '*/bin/busybox')" "$draft/"
cp "$unpacked"/boot/vmlinuz-* "$folder/vmlinuz"
rm -rf "$unpacked"
mv "$draft" "$folder/initramfs"
