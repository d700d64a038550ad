#!/bin/bash
# Gathers what the stack's hosts install, in OUT/RELEASE, and prints RELEASE: a SHA-256 that covers all of it.
# Usage: release.sh TARBALL GVISOR OUT
#   TARBALL is from "make dist". GVISOR is one of gVisor's releases, such as 20260928.0.
#   The image is the one that a worker on this host would run.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/lib.sh
source "$here/../../scripts/lib.sh"
[ $# -eq 3 ] || die "expected three arguments" "Usage: release.sh TARBALL GVISOR OUT"
tarball=$1 gvisor=$2 out=$3
gvisor_site=${RUNMOAT_GVISOR_MIRROR:-https://storage.googleapis.com/gvisor/releases/release}
rds_ca_url=${RUNMOAT_RDS_CA_URL:-https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem}

[[ -f $tarball && $tarball == *"-linux-$(uname -m).tar.gz" ]] ||
    die "${tarball@Q} is not runmoat's tarball for $(uname -m)" "\"make dist\" puts one in build/dist."
[[ $gvisor =~ ^[0-9]{8}(\.[0-9]+)?$ ]] || die "${gvisor@Q} is not a release of gVisor" "Name one, such as 20260928.0."
for program in curl zstd; do
    command -v $program >/dev/null || die "$program is not installed" "Install it: apt-get install $program."
done

mkdir -p "$out"
work=$(mktemp -d "$out/unfinished.XXXXXX")
trap 'rm -rf "$work"' EXIT
files=$work/files
mkdir "$files" "$work/runmoat" "$work/bootstrap"

say "Downloading gVisor and the certificate authorities of RDS"
curl -fsSL -o "$files/gvisor.tar.bz2" "$gvisor_site/$gvisor/$(uname -m)/gvisor.tar.bz2" ||
    die "could not download gVisor $gvisor" "Releases from before July 2026 have no gvisor.tar.bz2."
curl -fsSL "$gvisor_site/$gvisor/$(uname -m)/gvisor.tar.bz2.sha512" | (cd "$files" && sha512sum --quiet --check >&2) ||
    die "gVisor's archive does not have its published SHA-512"
curl -fsSL -o "$files/rds-ca.pem" "$rds_ca_url" || die "could not download $rds_ca_url"

say "Exporting the image"
cp "$tarball" "$files/runmoat.tar.gz"
tar -C "$work/runmoat" -xzf "$tarball" --strip-components=1
"$work/runmoat/bin/runmoat" image export | zstd -q -T0 >"$files/image.tar.zst"

cp "$here"/host/*.{sh,py,nft,conf,service,timer} "$here/../../scripts/lib.sh" "$work/bootstrap/"
(cd "$files" && sha256sum -- *) >"$work/bootstrap/SHA256SUMS"
tar -C "$work/bootstrap" -cf "$files/bootstrap.tar" --sort=name --mtime=@0 --owner=0 --group=0 --mode=u=rwX,go=rX .
release=$(sha256sum <"$files/bootstrap.tar" | cut -d' ' -f1)
[ -d "$out/$release" ] || mv "$files" "$out/$release"
echo "$release"
