#!/bin/bash
# Makes the Debian package, for the release that this host runs. Usage: [MAINTAINER=…] build.sh STAGE OUT
set -euo pipefail
here=$(dirname "$(realpath "$0")")
stage=$1 out=$2
version=$("$stage/bin/runmoat" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

libraries() (
    cd "$work"
    mkdir debian
    touch debian/control # dpkg-shlibdeps wants one, and reads nothing that matters from it
    dpkg-shlibdeps -O --warnings=0 root/usr/bin/runmoat ${node:+"$node"} | sed -n 's/^shlibs:Depends=//p'
)

umask 022
DESTDIR=$root "$stage/install.sh" /usr
rm "$root"/usr/share/runmoat/{installed,uninstall.sh}
gzip -9n "$root/usr/share/man/man1/runmoat.1"
cp "$root"/usr/share/doc/runmoat/{LICENSE,copyright}
mkdir "$root/DEBIAN"
node=$(compgen -G "$root/usr/libexec/runmoat/runmoat-node") || true
depends=$(libraries)
[ -n "$node" ] || depends+=", nodejs (>= 20.9)"

for script in postinst prerm postrm; do
    install "$here/$script.sh" "$root/DEBIAN/$script"
done
(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
cat >"$root/DEBIAN/control" <<TEXT
Package: runmoat
Version: $version
Architecture: $architecture
Maintainer: ${MAINTAINER:-Local build <root@localhost>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $depends, crun, passwd, ca-certificates
Recommends: mmdebstrap, debian-archive-keyring, postgresql (>= 15), git
Suggests: runsc, bubblewrap, nftables
Section: admin
Priority: optional
Description: run untrusted code in single-use sandboxes
 Runs Python, JavaScript, C++ and shell from SQL, HTTP or the command line.
 PostgreSQL holds the queue, the policies, the output and a signed audit log.
TEXT

mkdir -p "$out"
dpkg-deb --root-owner-group -Zzstd --build "$root" "$out/runmoat_${version}_$architecture.deb" >/dev/null
echo "$out/runmoat_${version}_$architecture.deb"
