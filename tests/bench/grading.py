"""What grading costs: each case, and a problem that many solutions share."""

import contextlib
import random
import re
import statistics
from pathlib import Path

from tests.bench.latency import timed

SOLUTION = '#include <cstdio>\nint main() { int n = 0; if (scanf("%d", &n) != 1) n = 0; printf("%d\\n", n); }'


def transactions(database):
    """Those that wrote anything."""
    return database.owner.value("select pg_snapshot_xmax(pg_current_snapshot())::text::bigint")


def cases(database, count=100):
    """The baseline is the same binary in as many plain runs, one at a time, from its start to its end on the worker."""
    user = database.user(max_running=1)
    problem = {"cases": [{"stdin": str(n), "expected_stdout": str(n)} for n in range(count)]}
    user.run("cpp", SOLUTION, grade=problem)

    def graded():
        run = user.run("cpp", SOLUTION, grade=problem)
        assert run.passed
        return (run.finished_at - run.started_at).total_seconds() * 1000 / count

    def plain():
        query = "select array_agg(runmoat.submit('cpp', %s, profile => 'fast')) from generate_series(1, %s)"
        ids = user.value(query, SOLUTION, count)
        user.rows("call runmoat.wait_all('{}')")
        query = "select avg(extract(epoch from finished_at - started_at)) from runmoat.runs where id = any (%s)"
        return float(user.value(query, ids)) * 1000

    each, sandbox = map(statistics.median, zip(*((graded(), plain()) for _ in range(5)), strict=True))
    yield f"{count} C++ cases: {each:.1f} ms each; a plain run's sandbox {sandbox:.1f} ms", each <= sandbox + 1
    before = transactions(database)
    graded()
    written = transactions(database) - before
    yield f"that run took {written} transactions, with the notary's and the heartbeats", written < count / 4

    def call_ms(language, source, tests):
        def time_of(calls):
            return timed(lambda: user.grade(language, source, tests=tests % calls))

        return (time_of(20001) - time_of(1)) / 20000

    python = call_ms("python", "def f(n): return n", "assert all(f(n) == n for n in range(%d))")
    node = call_ms("js", "const f = (n) => n", "for (let n = 0; n < %d; n++) assert(f(n) === n)")
    yield f"a call through a stand-in: {python:.2f} ms in Python, {node:.2f} ms in JavaScript", None


def status_kb(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def store(user, name, count, size):
    noise = random.Random(1)
    parts = [
        user.value(
            "select runmoat.store_cases(%s, %s -> 'all')",
            name,
            {"all": [{"stdin": noise.randbytes(size // 2).hex(), "expected_stdout": ""} for _ in range(5)]},
        )
        for _ in range(count // 5)
    ]
    user.rows("select runmoat.set_problem(%s, '{}', %s)", name, parts)


def shared_problem(database, count=1000):
    with contextlib.closing(database.stack.new_database()) as own:
        worker, user = own.start_worker(), own.user()
        store(user, "shared", 5, 2_000_000)

        size = own.owner.value("select pg_database_size(current_database())")
        own.internals.count_fetches()
        query = "select runmoat.submit('bash', 'true # ' || n, problem => 'shared') from generate_series(1, %s) as n"
        seconds = timed(lambda: [user.rows(query, count), user.rows("call runmoat.wait_all('{}')")]) / 1000
        assert user.value("select bool_and(passed) from runmoat.runs")
        grown = own.owner.value("select pg_database_size(current_database())") - size
        blobs, fetches = own.internals.large_files(), own.internals.fetches()
        yield (
            f"{count} solutions against 10 MB of cases, in {seconds:.0f} s: {sum(blobs) / 1e6:.1f} MB in {len(blobs)} "
            f"pieces, fetched {fetches} times in all; each run adds {grown / count / 1000:.1f} kB",
            sum(blobs) < 10.1e6 and fetches == len(blobs),
        )
        before = status_kb(worker.process.pid, "VmHWM")
        store(user, "large", 1000, 268_000)
        run = user.run("bash", "true", problem="large")
        assert run.passed
        after = status_kb(worker.process.pid, "VmHWM")
        yield (
            f"1,000 cases and 256 MiB, in {run.wall_ms / 1000:.0f} s: the worker's peak is {after / 1024:.0f} MiB, "
            f"and was {before / 1024:.0f} MiB",
            after < before + 32 * 1024,
        )
