"""Usage: FILE [SAMPLE]. Each line of the file is JSON, with id, language, source, and the statuses that are right.

A Python or JavaScript program that ends with HumanEval's tests is also split there, and graded by them. Each runs under
both isolations.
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


def run_all(database, programs, isolation):
    user, began = database.user(isolation=isolation), time.monotonic()
    user.rows(
        "select runmoat.submit(language, source, idempotency_key => id, grade => grade, on_refusal => 'record')"
        "  from jsonb_to_recordset(%s -> 'all') as p (id text, language text, source text, grade jsonb)",
        {"all": programs},
    )
    user.rows("call runmoat.wait_all('{}')")
    seconds = time.monotonic() - began
    runs = user.rows(
        "select r.*, coalesce((select max(c.reason) from runmoat.cases as c where c.run_id = r.id), r.reason) as why"
        "  from runmoat.runs as r"
    )
    forked = user.value("select count(*) from runmoat.executions where forked")
    counts = dict(collections.Counter(run.verdict or run.status for run in runs))
    print(f"{isolation}: {seconds:.0f} s, {forked} forked: {counts}")
    return {run.idempotency_key: run for run in runs}


def is_right(program, runs):
    """One that is stopped at a limit, or has several right statuses, need not have printed the same."""
    is_settled = program["statuses"] in (["succeeded"], ["failed"])
    is_same = len({(run.exit_code, run.stdout) for run in runs}) == 1
    return all(status_of(run) in program["statuses"] for run in runs) and (is_same or not is_settled)


def main(path, sample=None):
    if not Path(path).is_file():
        return "error: CORPUS must name a file; docs/performance.md describes its form"
    programs = [json.loads(line) for line in Path(path).read_text().splitlines() if line]
    programs = random.Random(1).sample(programs, min(int(sample), len(programs))) if sample else programs
    programs += list(split(programs))
    with Stack() as stack:
        database = Database(stack, stack.url)
        results = [run_all(database, programs, isolation) for isolation in ("sandbox", "container")]
        faults = database.owner.rows("select * from runmoat.verify_audit()")
        database.close()
    wrong = [program for program in programs if not is_right(program, [runs[program["id"]] for runs in results])]
    for program in wrong:
        print(f"{program['id']} should be one of {program['statuses']}, and the same under both isolations:")
        for run in (runs[program["id"]] for runs in results):
            print(f"    {status_of(run)}. {run.why} {run.stdout[-100:]!r} {run.stderr[-300:]!r}")
    print(*faults, f"{len(programs) - len(wrong)} passed, {len(wrong)} failed", sep="\n")
    return 1 if wrong or faults or not programs else 0


sys.exit(main(*sys.argv[1:]))
