"""Opening a session, a cell in one, and what idle ones cost."""

import contextlib
import os
import time
from pathlib import Path

from tests.bench.bare import bare
from tests.bench.latency import call, timed
from tests.bench.programs import HELLO, in_turns
from tests.support.sessions import Session
from tests.support.stack import cgroups_of, processes_of

FILL = """
import os
for n in range(2000):
    os.makedirs(f'd{n % 40}', exist_ok=True)
    with open(f'd{n % 40}/f{n}', 'wb') as file: file.write(os.urandom(15000))
"""


def cell(user, session_id, source):
    assert user.row("call runmoat.run('python', %s, session => %s)", source, session_id).status == "succeeded"


def opening(database, rounds=60):
    user = database.user()

    def ours():
        began = time.perf_counter()
        session = Session(user)
        cell(user, session.id, HELLO)
        elapsed = (time.perf_counter() - began) * 1000
        session.close()
        return elapsed

    with bare(database, {"main.py": HELLO}) as start:
        mine, theirs = in_turns([ours, lambda: start([(["/usr/bin/python3", "main.py"],)]).result()], rounds, 0.3)
    yield (
        f"opening a session and its first cell: {mine:.1f} ms, bare hello {theirs:.1f} ms, ratio {mine / theirs:.2f}",
        mine <= theirs,
    )


def cells(database, rounds=200):
    user = database.user(files_count=3000)
    with Session(user) as empty, Session(user) as full:
        for session in empty, full:
            session.value("x = 41")
        full.value(FILL)
        assert len(full.files()) == 2000
        measures = [
            lambda: timed(call, user, "python", HELLO),
            lambda: timed(cell, user, empty.id, "x + 1"),
            lambda: timed(cell, user, full.id, "x + 1"),
        ]
        plain, small, large = in_turns(measures, rounds, 0.08)
        query = "select count(*) from runmoat.runs as r, runmoat.changes(r.id) where r.session_id = %s and r.cell > 2"
        stored = user.value(query, full.id)
    yield f"a cell x + 1: {small:.1f} ms, a plain hello {plain:.1f} ms, ratio {small / plain:.2f}", small <= plain
    yield (
        f"the same with 2,000 files and 30 MB: {large:.1f} ms, ratio {large / small:.2f}, {stored} files stored again",
        large <= 2 * small and stored == 0,
    )


def cpu_seconds(pids):
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            total += sum(
                int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()
            )
    return total / 1e9


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def idle(database, count=200, seconds=20):
    with contextlib.closing(database.stack.new_database()) as own:
        worker, user = own.start_worker(), own.user(max_sessions=count)
        (tree,) = (tree for tree in cgroups_of(worker.id) if (tree / "memory.stat").exists())
        usage = next(path for path in (tree / "memory.current", tree / "memory.usage_in_bytes") if path.exists())

        def memory_mb():
            return int(usage.read_text()) / 2**20 + resident_mb(worker.process.pid) + resident_mb(worker.launcher)

        before = memory_mb()
        sessions = [Session(user) for _ in range(count)]
        for session in sessions:
            assert session.value("x = 41; x + 1") == "42"
        time.sleep(2)
        backends = own.owner.rows("select pid from pg_stat_activity where usename = %s", worker.login)
        pids = [worker.process.pid, worker.launcher, *processes_of(worker.id), *(row.pid for row in backends)]
        began = cpu_seconds(pids)
        time.sleep(seconds)
        share, each = (cpu_seconds(pids) - began) / seconds, (memory_mb() - before) / count
        assert all(session.value("x") == "41" for session in sessions)
    yield f"{count} idle sessions: {each:.1f} MiB each, {share:.2%} of a core together", each <= 12 and share < 0.02
