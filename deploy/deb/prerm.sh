#!/bin/sh
set -e
[ "$1" != remove ] || /usr/share/runmoat/services.sh removing
