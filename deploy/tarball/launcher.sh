#!/bin/sh
# Starts a bundled program with the bundled libraries. It sets no LD_ variable, which the program's children would get.
# The bundle's digest, by which "runmoat up" knows of an upgrade: @DIGEST@
case $0 in
/*) self=$0 ;;
*) self=$PWD/$0 ;;
esac
[ ! -L "$self" ] || self=$(readlink -f "$self")
program=${self%/*}/@BUNDLE@/@PROGRAM@

# The bundled libcurl knows only where Debian keeps its certificates.
if [ -z "${SSL_CERT_FILE:-}" ] && [ ! -e /etc/ssl/certs/ca-certificates.crt ]; then
    for file in /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
        [ -e $file ] && export SSL_CERT_FILE=$file && break
    done
fi

# shellcheck disable=SC2016 # the loader expands it
exec "$program" --inhibit-cache --library-path '$ORIGIN' --argv0 "$self" "$program.elf" "$@"
