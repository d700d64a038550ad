#!/bin/bash
# Turns a Debian root that holds the listed packages into one of the image's two. Runs inside that root.
# Usage: setup.sh rootfs|installer    Programs run in the first. Packages are installed in the second.
# Files are replaced, never edited in place: the root may share them with a cached copy through hard links.
set -euo pipefail

append() {
    { cat "$1" && echo "$2"; } >"$1.new"
    mv "$1.new" "$1"
}

append /etc/passwd 'sandbox:x:10001:10001:sandbox:/tmp:/bin/bash'
append /etc/group 'sandbox:x:10001:'
rm -f /etc/hostname /etc/hosts /etc/resolv.conf /etc/machine-id
echo sandbox >/etc/hostname
printf '127.0.0.1 localhost sandbox\n::1 localhost\n' >/etc/hosts
: >/etc/resolv.conf
rm -f /opt/runmoat/languages/*/*.sql # a pack's SQL is for the database
mkdir -p /workspace /build /packages /node_modules /opt/runmoat/empty

# Runtimes look here for a container's limits. The runner writes the files that these lead to.
link_limits() {
    mkdir -p /sys/fs/cgroup/memory /sys/devices/system/cpu
    for name in memory.max memory.high memory/memory.limit_in_bytes memory/memory.soft_limit_in_bytes; do
        ln -s /build/memory-limit "/sys/fs/cgroup/$name"
    done
    ln -s /build/cpu-limit /sys/fs/cgroup/cpu.max
    ln -s /build/cpus /sys/devices/system/cpu/online
}

if [ "$1" = rootfs ]; then
    link_limits
    printf '%s\n' en_US en_GB de_DE es_ES fr_FR pt_BR ru_RU zh_CN |
        xargs -P "$(nproc)" -I NAME localedef --no-archive -f UTF-8 -i NAME NAME.UTF-8
    # Without a name, git makes no commit.
    printf '[user]\n\tname = sandbox\n\temail = sandbox@localhost\n' >/etc/gitconfig
fi

for language in /opt/runmoat/languages/*/; do
    if [ "$1" = rootfs ] && [ -f "$language/setup.sh" ]; then
        echo "setting up $(basename "$language")"
        (cd "$language" && bash setup.sh)
    fi
done
rm -r /opt/runmoat/source # a pack may have compiled its template from it

# Nothing that raises privileges stays, and nothing that installs or downloads but the installer's pip and npm.
rm -rf /usr/bin/apt* /usr/bin/dpkg* /usr/sbin/dpkg* /usr/lib/apt /etc/apt /var/lib/apt /var/cache/* /var/log/* \
    /usr/bin/corepack /usr/share/nodejs/corepack /usr/lib/python3*/ensurepip /tmp/*
find / -xdev -type f -perm /6000 -delete
find /dev -mindepth 1 -delete
