#!/bin/bash
# Builds an earlier commit with its own Makefile and image script, and prints its image's folder.
# Usage: build-release.sh COMMIT FOLDER. The binary is then FOLDER/build/runmoat. What is already built is kept.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"
commit=$1
folder=$2

if [ ! -d "$folder" ]; then
    git cat-file -e "$commit^{commit}" 2>/dev/null ||
        die "the released commit $commit is not in this clone" \
            "Use a git clone with the whole history. In a shallow one, run \"git fetch --unshallow\"."
    say "Building the release $commit in $folder"
    rm -rf "$folder.unfinished"
    mkdir -p "$folder.unfinished"
    git archive "$commit" | tar -x -C "$folder.unfinished"
    mv "$folder.unfinished" "$folder"
fi

# Variables that were given to the calling make, such as BUILD, are meant for this checkout's binary.
env -u MAKEFLAGS -u BUILD -u CFLAGS -u LDFLAGS make -s -C "$folder" all | sed '/^cc /d' >&2
"$folder/scripts/build-image.sh" "$folder/build/runner"
