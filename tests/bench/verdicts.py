"""What could turn a right program's verdict: a busy host, and the cost of printing."""

import contextlib
import statistics
import subprocess
import time

from tests.bench.bare import bare

PRINTING = {
    "python": "for n in range(500000):\n    print(n % 10, n % 7)\n",
    "cpp": "#include <iostream>\n"
    "int main() { for (int n = 0; n < 500000; n++) std::cout << n % 10 << ' ' << n % 7 << '\\n'; }",
}
LINE_BUFFERED = {
    "python": "import sys; sys.stdout.reconfigure(line_buffering=True)\n",
    "cpp": "#include <cstdio>\nint unused = setvbuf(stdout, 0, _IOLBF, 0);\n",
}
COMPILE = {"default": "-O0 -g1 -fsanitize=address,undefined", "fast": "-O2"}


@contextlib.contextmanager
def busy_loops(count):
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def busy(database, count=40):
    user = database.user()
    submit = (
        "select runmoat.submit('python', %s, mode => %s, timeout => '4 s', labels => %s) from generate_series(1, %s)"
    )
    for mode, source, runs in ("test", "def test_a(): pass", count), ("run", "import time; time.sleep(3)", 50):
        with busy_loops(8):
            began = time.perf_counter()
            user.rows(submit, source, mode, {"mode": mode}, runs)
            done = user.row("call runmoat.wait_all(%s)", {"mode": mode}).succeeded
            seconds = time.perf_counter() - began
        worst = user.value("select max(wall_ms) from runmoat.runs where labels ->> 'mode' = %s", mode)
        yield (
            f"beside 8 busy loops, {runs} runs of {source!r} with 4 s each: {done} succeeded in {seconds:.1f} s; "
            f"the slowest took {worst} ms",
            done == runs,
        )


@contextlib.contextmanager
def bare_command(database, language, profile):
    """Compiles it, if need be. Its output goes through a pipe, as it would to a terminal or to any judge."""
    source = (LINE_BUFFERED[language] if profile == "default" else "") + PRINTING[language]
    program = "ASAN_OPTIONS=detect_leaks=0 ./main" if language == "cpp" else "python3 main.py"
    with bare(database, {"main.py": source, "main.cpp": source}) as start:
        if language == "cpp":
            start([(["/usr/bin/bash", "-c", f"g++ {COMPILE[profile]} main.cpp -o main"],)]).result()
        yield lambda: start([(["/usr/bin/bash", "-c", f"[ $({program} | wc -c) = 2000000 ]"],)])


def printing(database, rounds=7):
    user = database.user()
    for language, source in PRINTING.items():
        for profile in COMPILE:
            ours, theirs = [], []
            with bare_command(database, language, profile) as start:
                for _ in range(rounds):
                    run = user.run(language, source, profile=profile)
                    assert len(run.stdout) == 2_000_000
                    ours.append(run.wall_ms)
                    time.sleep(0.3)
                    theirs.append(start().result())
            median, baseline = statistics.median(ours), statistics.median(theirs)
            yield (
                f"500,000 lines in {language}, profile {profile}: {median:.0f} ms, bare {baseline:.0f} ms, "
                f"ratio {median / baseline:.2f}",
                median <= 1.2 * baseline,
            )
