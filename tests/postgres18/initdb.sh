#!/bin/bash
# Stands in for initdb, so that a cluster accepts only TLS from its first connection on. Usage: initdb -D FOLDER ...
set -euo pipefail

"$(dirname "$0")/initdb.real" "$@"
cd "$2"
umask 077
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost \
    -keyout server.key -out server.crt
echo 'ssl = on' >>postgresql.conf
printf '%s\n' 'local all all peer' 'hostssl all all 127.0.0.1/32 scram-sha-256' >pg_hba.conf
