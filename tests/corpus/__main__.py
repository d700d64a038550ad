"""Usage: FILE [SAMPLE]. Each line of the file is JSON, with id, language, source, and the statuses that are right."""

import collections
import json
import random
import sys
import time
from pathlib import Path

from tests.support.stack import Database, Stack


def main(path, sample=None):
    if not Path(path).is_file():
        return "error: CORPUS must name a file; docs/performance.md describes its form"
    programs = [json.loads(line) for line in Path(path).read_text().splitlines() if line]
    programs = random.Random(1).sample(programs, min(int(sample), len(programs))) if sample else programs
    with Stack() as stack:
        database = Database(stack, stack.url)
        user, began = database.user(), time.monotonic()
        user.rows(
            "select runmoat.submit(language, source, idempotency_key => id, on_refusal => 'record')"
            "  from jsonb_to_recordset(%s -> 'all') as p (id text, language text, source text)",
            {"all": programs},
        )
        user.rows("call runmoat.wait_all('{}')")
        seconds = time.monotonic() - began
        runs = {run.idempotency_key: run for run in user.rows("select * from runmoat.runs")}
        faults = user.rows("select * from runmoat.verify_audit()")
        database.close()
    wrong = [program for program in programs if runs[program["id"]].status not in program["statuses"]]
    for program in wrong:
        run = runs[program["id"]]
        print(f"{program['id']}: {run.status}, not {program['statuses']}. {run.reason} {run.stderr[-300:]!r}")
    print(f"{seconds:.0f} s: {dict(collections.Counter(run.status for run in runs.values()))}", *faults)
    print(f"{len(programs) - len(wrong)} passed, {len(wrong)} failed")
    return 1 if wrong or faults or not programs else 0


sys.exit(main(*sys.argv[1:]))
