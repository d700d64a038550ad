#!/bin/sh
# Runs a command with the database login that systemd loaded for its unit, from a file that only root can read.
set -eu
RUNMOAT_DATABASE_URL=$(cat "$CREDENTIALS_DIRECTORY/login")
export RUNMOAT_DATABASE_URL
exec "$@"
