"""The memory of templates: each set's, and that of all together when many principals are active."""

import contextlib
import time

from tests.bench.programs import HELLO, STANDARD
from tests.support.stack import cgroups_of

BUDGET_MB = 400
SOURCES = {"bare": HELLO, "standard": STANDARD, "numpy": "import numpy", "pandas": "import pandas"}


def memory_mb(tree):
    """What the templates' cgroups hold, without the image's files that one of them was the first to read."""
    total = 0
    for cgroup in tree.glob("template-*"):
        with contextlib.suppress(OSError):
            stat = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
            usage = cgroup / ("memory.current" if "file" in stat else "memory.usage_in_bytes")
            total += int(usage.read_text()) - int(stat.get("file") or stat["total_cache"])
    return total / 2**20


def memory(database, count=200):
    with contextlib.closing(database.stack.new_database()) as own:
        worker, user = own.start_worker(pool_size=4), own.user()
        (tree,) = (tree for tree in cgroups_of(worker.id) if (tree / "memory.stat").exists())
        user.run("python", HELLO)
        for name, source in [*SOURCES.items(), ("pytest", "def test_a(): pass")]:
            before = memory_mb(tree)
            user.output("python", source, mode="test" if name == "pytest" else "run")
            yield f"the template {name}: {memory_mb(tree) - before:.0f} MiB", None

        own.owner.rows("select runmoat.pause()")
        for number in range(count):
            user = own.user()
            user.submit_many(4, SOURCES["pandas" if number % 10 == 0 else "standard"], "python")
            user.connection.close()
        own.owner.rows("select runmoat.resume()")
        began, most = time.perf_counter(), 0
        while own.owner.value("select exists (select from runmoat.runs where finished_at is null)"):
            most = max(most, memory_mb(tree))
            time.sleep(0.2)
        seconds = time.perf_counter() - began
        runs = own.owner.row("select bool_and(status = 'succeeded'), avg(forked::int) from runmoat.executions")
        assert runs[0]
        yield (
            f"{count} principals with four runs each: {seconds:.0f} s, {runs[1]:.0%} forked, "
            f"templates at most {most:.0f} MiB",
            most <= BUDGET_MB,
        )
