#!/bin/bash
set -euo pipefail

# bats has no hook between defining "skip" and loading a test file, so one is added. Only mode "test" sets the variable.
# The file is replaced, and not edited, since the image shares it with a cached copy through a hard link.
library=/usr/lib/bats-core/test_functions.bash
cat "$library" - >"$library.new" <<'END'

[[ -z ${RUNMOAT_ENTRY+set} ]] || source /opt/runmoat/languages/bash/guard.sh
END
mv "$library.new" "$library"
