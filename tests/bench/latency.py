"""Python's slowest calls, C++, and Docker. Each measure yields lines, with whether a target was met, or None."""

import concurrent.futures
import functools
import os
import statistics
import time
import uuid

from tests.bench.bare import bare
from tests.bench.docker import docker

PYTHON = "print('hello')"
CPP = '#include <bits/stdc++.h>\nint main() { std::vector<std::string> v{"hello"}; std::cout << v[0] << "\\n"; } // %s'
PLAIN_CPP = "g++ -std=gnu++20 -O1 -fsanitize=address,undefined main.cpp -o main && ASAN_OPTIONS=detect_leaks=0 ./main"
# The source; and when paced, rounds and seconds between calls.
HELLO = {
    "python": (PYTHON, 300, 0.08),
    "javascript": ("console.log('hello')", 40, 0.4),
    "bash": ("echo hello", 60, 0.06),
}


def timed(action, *args):
    began = time.perf_counter()
    action(*args)
    return (time.perf_counter() - began) * 1000


def call(user, language, source):
    assert user.row("call runmoat.run(%s, %s)", language, source).stdout == "hello\n"


def in_turns(ours, theirs, rounds, pause):
    """Returns the times of each, without the first tenth."""
    first, second = [], []
    for _ in range(rounds + rounds // 10):
        first.append(timed(ours))
        time.sleep(pause)
        second.append(theirs())
        time.sleep(pause / 4)
    return first[-rounds:], second[-rounds:]


def tail(database, rounds=300):
    user = database.user()
    with bare(database, {"main.py": PYTHON}) as start:
        ours, theirs = in_turns(
            lambda: call(user, "python", PYTHON),
            lambda: start([(["/usr/bin/python3", "main.py"],)]).result(),
            rounds,
            0.04,
        )
    worst, baseline = statistics.quantiles(ours, n=100, method="inclusive")[98], statistics.median(theirs)
    yield (
        f"python hello's 99th percentile: {worst:.1f} ms, {worst / baseline:.2f} of bare's median",
        worst <= 2 * baseline,
    )


def cpp(database, rounds=5):
    user = database.user()
    with bare(database, {"main.cpp": CPP}) as start:
        times = in_turns(
            lambda: call(user, "cpp", CPP % time.time()),
            lambda: start([(["/usr/bin/bash", "-c", PLAIN_CPP],)]).result(),
            rounds,
            0.2,
        )
    ours, theirs = map(statistics.median, times)
    yield f"cpp hello, paced: {ours:.0f} ms, bare {theirs:.0f} ms, ratio {ours / theirs:.2f}", ours <= 0.4 * theirs


def queue_rate(user, count, language="python"):
    labels = {"batch": uuid.uuid4().hex}

    def batch():
        query = "select runmoat.submit(%s, %s, labels => %s) from generate_series(1, %s)"
        user.rows(query, language, HELLO[language][0], labels, count)
        assert user.row("call runmoat.wait_all(%s)", labels).succeeded == count

    return count * 1000 / timed(batch)


def against_docker(database, rounds=20):
    own = database.stack.new_database()
    own.start_worker(runtime="runsc", pool_size=1)
    with docker(database.stack) as run:
        for runtime, user, pause, target in [("runc", database.user(), 0.3, 25), ("runsc", own.user(), 1, 5)]:
            times = in_turns(
                functools.partial(call, user, "python", PYTHON), functools.partial(timed, run, runtime), rounds, pause
            )
            ours, theirs = map(statistics.median, times)
            yield (
                f"python hello, paced: {ours:.1f} ms; docker with {runtime} {theirs:.0f} ms, {theirs / ours:.1f} times",
                theirs >= target * ours,
            )
        own.close()
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count() + 1) as threads:
            theirs = 40 * 1000 / timed(lambda: list(threads.map(run, ["runc"] * 40)))
    ours = queue_rate(database.user(), 400)
    yield f"queue full: {ours:.0f}/s; docker run {theirs:.1f}/s, {ours / theirs:.1f} times", ours >= 10 * theirs
