"""Large inputs and outputs, how their cost grows, and the cost of nothing at all."""

import contextlib
import json
import random
import statistics
import time
from pathlib import Path

from tests.bench.latency import timed
from tests.bench.release import as_release, in_turns
from tests.support.bare_worker import BareWorker
from tests.support.stack import Stack


def submit(database, count=50000):
    query = "select count(runmoat.submit('python', 'print(' || n || ')')) from generate_series(1, %s) as n"

    def seconds(stack, size):
        with contextlib.closing(stack.new_database()) as idle:
            return timed(idle.user().rows, query, size) / 1000

    tenth = seconds(database.stack, count // 10)
    released, ours = in_turns(database.stack, lambda stack: seconds(stack, count))
    yield (
        f"{count} submits in one statement: {ours:.1f} s, and a tenth of them {tenth:.1f} s; "
        f"the release {released:.1f} s: {ours / released:.2f}",
        ours <= released / 3,
    )


def large_file(database, mebibytes=32):
    """Each file is new, and is hex digits, which JSON holds as they are."""
    query = "select runmoat.submit('python', 'print(1)', files => %s::jsonb)"

    def seconds(stack):
        with contextlib.closing(stack.new_database()) as idle:
            user = idle.user()
            rounds = [
                [
                    timed(user.rows, query, json.dumps({"data": random.randbytes(size // 2).hex()})) / 1000
                    for size in ((mebibytes << 20) // 10, mebibytes << 20)
                ]
                for _ in range(7)
            ]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    (old_tenth, old_whole), (tenth, whole) = seconds(as_release(database.stack)), seconds(database.stack)
    yield (
        f"submitting a file of {mebibytes} MiB: {whole:.2f} s, a tenth {tenth:.3f} s: {whole / tenth:.1f}; "
        f"the release {old_whole:.2f} s and {old_tenth:.3f} s: {old_whole / old_tenth:.1f}",
        whole <= 11 * tenth,
    )

    def log_bytes(stack):
        with contextlib.closing(stack.new_database()) as own:
            user, worker = own.user(), BareWorker(own)
            first = user.submit("python", "print(1)", files={"data": random.randbytes(10_000_000).hex()})
            worker.finish(worker.claim(1))
            explain = "explain (analyze, wal, format json) select runmoat.submit('python', '1', files_from => %s)"
            return user.value(explain, first)[0]["Plan"]["WAL Bytes"]

    released, ours = log_bytes(as_release(database.stack)), log_bytes(database.stack)
    yield f"files_from with a file of 20 MB writes {ours} bytes of WAL; the release {released}", ours < 1_000_000


def output(database):
    user = database.user()
    query = "select extract(epoch from finished_at - started_at) from runmoat.runs where id = %s"

    def seconds(lines):
        source = f"import sys\nfor _ in range({lines}): sys.stdout.write('y' * 4095 + '\\n')"
        return statistics.median(user.value(query, user.run("python", source).id) for _ in range(5))

    tenth, whole = seconds(205), seconds(2048)
    yield f"8 MiB of output, from claim to stored: {whole:.2f} s; a tenth {tenth:.3f} s", whole < min(0.5, 10 * tenth)


def files(database):
    user = database.user()

    def milliseconds(count):
        given = {f"in/{n}": "x" * 1000 for n in range(count)}
        source = f"for n in range({count}): open(f'in/{{n}}', 'a').write('y')"
        return statistics.median(timed(lambda: user.run("python", source, files=given)) for _ in range(5))

    tenth, whole = milliseconds(199), milliseconds(1990)
    yield f"1990 files in and changed: {whole:.0f} ms; a tenth {tenth:.0f} ms", whole <= 10 * tenth


def cpu_s_of_stack(stack):
    """Of each of its services, with all their threads and descendants."""
    parents, used = {}, {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (process / "stat").read_text().rsplit(")", 1)[1].split()
            own = sum(int((task / "schedstat").read_text().split()[0]) for task in (process / "task").iterdir()) / 1e9
            parents[int(process.name)] = int(fields[1])
            used[int(process.name)] = own + (int(fields[13]) + int(fields[14])) / 100
    state = stack.settings["state_dir"]
    family = {int((state / "postgres/data/postmaster.pid").read_text().split()[0])}
    locks = {str(lock.stat().st_ino) for lock in state.glob("*.lock")}
    held = (line.split() for line in Path("/proc/locks").read_text().splitlines())
    family |= {int(lock[4]) for lock in held if lock[1] == "POSIX" and lock[5].split(":")[2] in locks}
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    return sum(used[pid] for pid in family), len(family)


def idle(database, seconds=60):
    """A stack of its own, with the dashboard, and with no other test's databases to vacuum."""
    with Stack(dashboard_listen="") as stack:
        time.sleep(20)
        before, _ = cpu_s_of_stack(stack)
        time.sleep(seconds)
        after, count = cpu_s_of_stack(stack)
    percent = 100 * (after - before) / seconds
    yield f"an idle stack of {count} processes: {percent:.2f}% of a core", percent < 1
