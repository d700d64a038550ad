#!/bin/bash
# A guest's first process, in namespaces of its own. Makes a root over a read-only one, and starts its init.
# Usage: boot.sh LOWER FOLDER NAME [HOST-FOLDER GUEST-FOLDER]...
set -euo pipefail
lower=$1 folder=$2 name=$3
shift 3
root=$folder/root

mkdir "$folder"/{root,upper,work}
mount -t overlay -o "lowerdir=$lower,upperdir=$folder/upper,workdir=$folder/work" root "$root"
cd "$root"
while [ $# -gt 0 ]; do
    mkdir -p ".$2"
    mount --bind -r "$1" ".$2"
    shift 2
done
echo "$name" >etc/hostname
hostname "$name"
cp /etc/hosts /etc/resolv.conf etc/

# systemd sets some of the kernel's limits as it starts, and those are the host's. guest.py uncovers this afterwards.
mount -t proc proc proc
mount --bind -r proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 dev dev
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
ln -s /proc/self/fd dev/fd
mkdir dev/{shm,pts}
mount -t tmpfs shm dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# In the new cgroup namespace, these show only the cgroups that guest.py made for this guest.
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    mount -t cgroup2 cgroup2 sys/fs/cgroup
else
    mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
    while read -r hierarchy own; do
        mkdir "sys/fs/cgroup/$hierarchy"
        mount --bind "$own" "sys/fs/cgroup/$hierarchy"
    done <"$folder/cgroups"
    mount -o remount,ro sys/fs/cgroup
fi

init=(/bin/bash -c 'while :; do sleep 1000 & wait; done')
if [ -x lib/systemd/systemd ]; then
    init=(/lib/systemd/systemd)
    # Nothing starts but the journal, and what a test asks for.
    rm -rf {etc,lib}/systemd/system/*.wants lib/systemd/system-generators
    mkdir lib/systemd/system/sysinit.target.wants
    ln -s ../systemd-journald.service lib/systemd/system/sysinit.target.wants/
    ln -s /dev/null etc/systemd/system/systemd-journald-audit.socket
    printf '[Journal]\nAudit=\nReadKMsg=no\n' >etc/systemd/journald.conf
    tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
fi

pivot_root . mnt
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umount -l /mnt
mount --make-rshared /
exec setpriv --bounding-set=-sys_module,-sys_rawio,-sys_time,-audit_control,-syslog env -i container=test "${init[@]}"
