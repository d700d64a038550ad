#!/bin/bash
# Prints the man page. Usage: manual.sh BINARY
set -euo pipefail
# shellcheck source=deploy/help/help.sh
source "$(dirname "$0")/help.sh"
binary=$1

roff() {
    sed -E 's/\\/\\e/g; s/-/\\-/g; s/^([.'\''])/\\\&\1/; s/^$/.PP/'
}

describe() {
    local help letter name value meaning
    help=$(help_of "$binary" "$1")
    printf '.SS "runmoat %s"\n' "$(roff <<<"$1")"
    sed -n '1s/^Usage: //p' <<<"$help" | sed 's/ *$//' | roff
    sed -n '2,/^Options:$/p' <<<"$help" | head -n -2 | roff
    while IFS='|' read -r letter name value meaning; do
        [ "$name" != help ] || continue
        name=$(roff <<<"${letter:+-$letter, }--$name")
        printf '.TP\n\\fB%s\\fR%s\n' "$name" "${value:+ \\fI$(roff <<<"$value")\\fR}"
        roff <<<"$meaning"
    done < <(options <<<"$help")
}

cat <<TEXT
.TH RUNMOAT 1 $(date -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}" +%F) "$("$binary" --version)" "User Commands"
.SH NAME
runmoat \\- run untrusted code in single-use sandboxes
.SH SYNOPSIS
.B runmoat
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
$("$binary" --help | sed '/^Usage: /d; /^  /d; /^$/d' | roff)
.SH COMMANDS
TEXT
commands "$binary" | while read -r command; do
    describe "$command"
done
cat <<'TEXT'
.SH FILES
.TP
.I /etc/runmoat/runmoat.conf
Settings, as \fIname\fR = \fIvalue\fR.
\fBRUNMOAT_CONFIG\fR names another file, and \fBRUNMOAT_\fINAME\fR overrides one setting.
.TP
.I /var/lib/runmoat
Images, installed packages, database logins, the notary's key and the local stack's database.
.SH SEE ALSO
The manual, in \fIshare/doc/runmoat\fR under the same prefix as this page.
TEXT
