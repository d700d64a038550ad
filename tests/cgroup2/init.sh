#!/busybox sh
# shellcheck shell=dash
# The guest's first process. Makes a root in memory around the host's read-only folders, and hands over to systemd.
set -eu
/busybox mkdir -p /bin /dev /proc /new
/busybox mount -t proc proc /proc
/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev
while read -r module; do
    insmod "/modules/$module"
done </modules/order

# Without swap, a memory limit that let programs swap would pass.
mkswap /dev/vda
swapon /dev/vda

mount -t tmpfs -o mode=755 root /new
cd /new
mkdir -p dev etc proc root run sys var
mkdir -m 1777 tmp var/tmp
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
while read -r tag folder; do
    mkdir -p "/new$folder"
    mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,access=any,msize=512000 "$tag" "/new$folder"
done </shares

# The host's accounts, settings and services stay out of the guest.
echo root:x:0:0::/root:/bin/sh >etc/passwd
echo root:x:0: >etc/group
echo '127.0.0.1 localhost' >etc/hosts
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
mount -t tmpfs none usr/lib/systemd/system-generators
mount -t tmpfs none usr/lib/systemd/system
for target in sysinit basic; do
    echo '[Unit]' >usr/lib/systemd/system/$target.target
done
cp /tests.service usr/lib/systemd/system/
cp /command /busybox root/

mount --move /dev dev
mount --move /proc proc
exec switch_root /new /usr/lib/systemd/systemd --unit=tests.service
