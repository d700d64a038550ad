import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.bench.latency import timed
from tests.support.registry import Registry
from tests.support.samples import NOISE
from tests.support.stack import BINARY


def layer(database, rounds=30):
    own = database.stack.new_database()
    user = own.user(packages={"python": "any"})
    times = {(): [], ("lib",): []}
    with Registry() as registry:
        registry.wheel("lib", "1.0")
        own.start_worker(**registry.settings)  # with no pool, so that both start cold
        for _ in range(rounds + 1):
            for packages, samples in times.items():
                query = "call runmoat.run('python', 'print(1)', packages => %s::text[])"
                samples.append(timed(lambda q=query, p=packages: user.row(q, list(p))))
                time.sleep(0.05)
    assert user.rows("select distinct status from runmoat.runs") == [("succeeded",)]
    own.close()
    plain, layered = (statistics.median(samples[1:]) for samples in times.values())
    yield f"cold start: {plain:.1f} ms, with a cached layer {layered:.1f} ms", layered - plain < 50


def diagnostics(database):
    user = database.user()
    programs = {
        "python": "import os; os.system('cat')",
        "javascript": "process.stdin.pipe(process.stdout)",
        "cpp": '#include <cstdlib>\nint main() { return system("cat"); }',
    }

    def worst(size):
        runs = [
            user.run(language, source, stdin=(piece * (size // len(piece) + 1))[:size])
            for language, source in programs.items()
            for piece in NOISE
        ]
        return max(timed(user.rows, "select * from runmoat.diagnostics(%s)", run.id) for run in runs)

    small, large = worst((8 << 20) // 10), worst(8 << 20)
    yield f"diagnostics on hostile output, worst: 0.8 MiB {small:.0f} ms, 8 MiB {large:.0f} ms", large <= 10 * small


def measured(stack, user, folder, *words):
    """The seconds that a command takes, and its peak memory in MiB."""
    environment = stack.environment(database_url=user.url)
    # A child of this process would count its parent's memory too, so GNU time measures it.
    command = ["/usr/bin/time", "-f", "%M", BINARY, *words]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    began = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=environment, check=True, **quiet)
    return time.monotonic() - began, int(done.stderr.split()[-1]) / 1024


SHUFFLE = """
import os, pathlib
for n, path in enumerate(sorted(pathlib.Path().glob("*/*.txt"))):
    [lambda: path.write_text("new\\n"), lambda: path.rename(path.with_suffix(".old")), path.unlink][n % 3]()
"""

DRY_RUN_COMMANDS = {
    "run --dir": ["run", "--dir", ".", "--timeout", "60", "--memory", "512", "../shuffle.py"],
    "diff": ["diff", "last"],
    "diff --patch": ["diff", "--patch", "last"],
    "apply": ["apply", "--yes", "last"],
    "undo": ["undo", "--yes", "last"],
}


def dry_run(database, rounds=3):
    user = database.user(files_count=50000, workspace_mb=256)

    def medians(count):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "folder"
            for n in range(count):
                (folder / str(n // 100)).mkdir(parents=True, exist_ok=True)
                (folder / str(n // 100) / f"{n}.txt").write_text(f"{n:09}\n" * 50)
            (folder.parent / "shuffle.py").write_text(SHUFFLE)
            samples = [
                [measured(database.stack, user, folder, *words) for words in DRY_RUN_COMMANDS.values()]
                for _ in range(rounds)
            ]
        return [[statistics.median(s[i][figure] for s in samples) for figure in (0, 1)] for i in range(len(samples[0]))]

    for name, small, large in zip(DRY_RUN_COMMANDS, medians(2000), medians(20000), strict=True):
        yield (
            f"{name}: 2,000 files {small[0]:.2f} s in {small[1]:.0f} MiB, "
            f"20,000 {large[0]:.2f} s in {large[1]:.0f} MiB",
            large[0] <= 11 * small[0] and large[1] <= 10 * small[1],
        )
