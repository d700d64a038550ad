import statistics
import time

from tests.bench.latency import timed
from tests.support.registry import Registry
from tests.support.samples import NOISE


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
