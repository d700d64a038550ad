#!/bin/bash
# Runs three programs through the local stack, and verifies the audit chains.
set -euo pipefail
cd "$(dirname "$0")/.."

show() {
    printf '\n$ %s\n' "${*@Q}" | sed "s/'\([-./_a-z]*\)'/\1/g"
    "$@"
}

show build/runmoat run examples/countdown.py
show build/runmoat run examples/words.js
if show build/runmoat run examples/overflow.cpp; then
    echo "error: the heap overflow was not caught" >&2
    exit 1
fi

printf '\nEach of those was a call to runmoat.submit. In plain SQL:\n'
build/runmoat psql -X -e -P pager=off -v ON_ERROR_STOP=1 <<'SQL'
call runmoat.run('python', 'print(6*7)');
select language, status, wall_ms, reason from runmoat.runs order by queued_at desc limit 4;
SQL

faults=$(build/runmoat psql -XAtc 'select count(*) from runmoat.verify_audit()')
events=$(build/runmoat psql -XAtc 'select count(*) from runmoat.audit_events')
if [ "$faults" -ne 0 ]; then
    echo "error: runmoat.verify_audit() found $faults faults" >&2
    exit 1
fi
cat <<TEXT
Audit chains verified: $events events, $faults faults.

Next:
  build/runmoat run FILE     run a program of your own
  build/runmoat psql         then: call runmoat.run('python', 'print(6*7)');
  build/runmoat list         see the runs so far
  make down                  stop the local stack; its data stays
TEXT
