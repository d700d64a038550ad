"""Usage: FILE [SAMPLE]. Each line of the file is JSON, with id, language, source, and the statuses that are right.

A Python or JavaScript program that ends with HumanEval's tests is also split there, and graded by them.
"""

import collections
import json
import random
import re
import sys
import time
from pathlib import Path

from tests.support.stack import Database, Stack

TESTS_BEGIN = {"python": r"^(METADATA\b|def check\()", "javascript": r"^const test\w* ="}


def split(programs):
    for program in programs:
        if found := re.search(TESTS_BEGIN.get(program["language"], "(?!)"), program["source"], re.MULTILINE):
            source, tests = program["source"][: found.start()], program["source"][found.start() :]
            yield program | {"id": f"{program['id']}, graded", "source": source, "grade": {"tests": tests}}


def status_of(run):
    """As the whole program would have ended: one whose assertion does not hold has failed."""
    return {"accepted": "succeeded", "wrong_answer": "failed"}.get(run.verdict, run.verdict or run.status)


def main(path, sample=None):
    if not Path(path).is_file():
        return "error: CORPUS must name a file; docs/performance.md describes its form"
    programs = [json.loads(line) for line in Path(path).read_text().splitlines() if line]
    programs = random.Random(1).sample(programs, min(int(sample), len(programs))) if sample else programs
    programs += list(split(programs))
    with Stack() as stack:
        database = Database(stack, stack.url)
        user, began = database.user(), time.monotonic()
        user.rows(
            "select runmoat.submit(language, source, idempotency_key => id, grade => grade, on_refusal => 'record')"
            "  from jsonb_to_recordset(%s -> 'all') as p (id text, language text, source text, grade jsonb)",
            {"all": programs},
        )
        user.rows("call runmoat.wait_all('{}')")
        seconds = time.monotonic() - began
        runs = {run.idempotency_key: run for run in user.rows("select * from runmoat.runs")}
        why = dict(user.rows("select run_id, reason from runmoat.cases"))
        faults = user.rows("select * from runmoat.verify_audit()")
        database.close()
    wrong = [program for program in programs if status_of(runs[program["id"]]) not in program["statuses"]]
    for program in wrong:
        run = runs[program["id"]]
        print(f"{program['id']}: {status_of(run)}, not {program['statuses']}. {why.get(run.id, run.reason)}")
        print(f"    {run.stderr[-300:]!r}")
    print(f"{seconds:.0f} s: {dict(collections.Counter(run.verdict or run.status for run in runs.values()))}", *faults)
    print(f"{len(programs) - len(wrong)} passed, {len(wrong)} failed")
    return 1 if wrong or faults or not programs else 0


sys.exit(main(*sys.argv[1:]))
