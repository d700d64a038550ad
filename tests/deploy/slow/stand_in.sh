#!/bin/bash
# Stands for whichever of Amazon Linux's programs it is called as. cloud.py answers for aws.
set -eu
name=${0##*/}
[ "$name" = aws ] || echo "$name $*" >>/var/log/stand-ins
case $name in
dnf)
    printf '%s\n' "${@:4}" >>/var/lib/packages
    [[ $* != *nodejs22* ]] || mv /usr/local/bin/node /usr/bin/node-22
    ;;
rpm) for package in "${@:3}"; do grep -qxs "$package" /var/lib/packages; done ;;
sysctl) [ "$1" != -n ] || grep -hos '[0-9]*$' /etc/sysctl.d/60-runmoat.conf || echo 0 ;;
aws)
    request=
    [[ ${4:-} != file://* ]] || request=$(<"${4#file://}")
    if ! reply=$(printf '%s\0' "$@" "$(cat)" "$request" | curl -sS --fail-with-body --data-binary @- http://10.84.0.1:8000/); then
        echo "$reply" >&2
        exit 254
    fi
    echo "$reply"
    ;;
esac
