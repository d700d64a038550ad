#!/bin/sh
set -e
[ "$1" != configure ] || /usr/share/runmoat/services.sh installed
