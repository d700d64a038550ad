#!/bin/bash
# Runs its arguments as root.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
as_root "$@"
