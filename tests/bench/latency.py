"""Each measure yields lines, with whether a target was met, or None where there is none."""

import concurrent.futures
import contextlib
import ctypes
import os
import statistics
import subprocess
import time

from tests.stack import IMAGE

CLONE_NEWNS = 0x20000
HELLO = {
    "python": ("print('hello')", ["/usr/bin/python3", "main.py"], 200, 0.08),
    "javascript": ("console.log('hello')", ["/usr/bin/node", "main.js"], 40, 0.4),
    "bash": ("echo hello", ["/usr/bin/bash", "main.sh"], 60, 0.06),
}


def timed(action, *args):
    began = time.perf_counter()
    action(*args)
    return (time.perf_counter() - began) * 1000


def _enter_image(folder):
    libc = ctypes.CDLL(None)
    assert libc.unshare(CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", folder, IMAGE / "rootfs/workspace"], check=True)
    os.chroot(IMAGE / "rootfs")
    os.chdir("/workspace")


def _run_bare(argv):
    environment = {"PATH": "/usr/bin", "LANG": "C.UTF-8", "HOME": "/tmp", "PYTHONDONTWRITEBYTECODE": "1"}
    reader, writer = os.pipe()
    began = time.perf_counter()
    pid = os.posix_spawn(argv[0], argv, environment, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
    status = os.waitpid(pid, 0)[1]
    elapsed = (time.perf_counter() - began) * 1000
    assert (status, os.read(reader, 99)) == (0, b"hello\n")
    os.close(reader)
    os.close(writer)
    return elapsed


@contextlib.contextmanager
def bare(database, language, processes=1):
    """Processes that are already in the image's root, so that only the program itself is timed."""
    source, argv = HELLO[language][:2]
    (database.stack.folder / argv[1]).write_text(source)
    with concurrent.futures.ProcessPoolExecutor(
        processes, initializer=_enter_image, initargs=[database.stack.folder]
    ) as pool:
        yield lambda: pool.submit(_run_bare, argv)


def hello(database):
    user = database.user()

    def call(language, source):
        assert user.row("call runmoat.run(%s, %s)", language, source).stdout == "hello\n"

    for language, (source, _, rounds, pause) in HELLO.items():
        ours, theirs = [], []
        with bare(database, language) as start:
            for _ in range(rounds + 10):
                ours.append(timed(call, language, source))
                time.sleep(pause)
                theirs.append(start().result())
                time.sleep(pause / 4)
        median, baseline = statistics.median(ours[10:]), statistics.median(theirs[10:])
        worst = statistics.quantiles(ours[10:], n=100, method="inclusive")[98]
        yield (
            f"{language} hello, paced, {rounds} rounds: median {median:.1f} ms, bare {baseline:.1f} ms, "
            f"ratio {median / baseline:.2f}; 99th percentile {worst:.1f} ms",
            median <= baseline if language == "python" else None,
        )


def saturated(database, count=400):
    user = database.user()
    with bare(database, "python", os.cpu_count() + 1) as start:
        baseline = count * 1000 / timed(lambda: [job.result() for job in [start() for _ in range(count)]])

    def batch():
        user.rows("select runmoat.submit('python', %s) from generate_series(1, %s)", HELLO["python"][0], count)
        assert user.row("call runmoat.wait_all('{}')").succeeded == count

    rate = count * 1000 / timed(batch)
    yield f"python hello, queue full: {rate:.0f}/s, bare {baseline:.0f}/s, ratio {rate / baseline:.2f}", None


def submit(database, count=50000):
    idle = database.stack.new_database()
    query = "select count(runmoat.submit('python', 'print(' || n || ')')) from generate_series(1, %s) as n"
    seconds = timed(idle.user().rows, query, count) / 1000
    idle.close()
    yield f"{count} submits in one statement: {seconds:.1f} s, {count / seconds:.0f}/s", None


def output(database):
    user = database.user()
    query = "select extract(epoch from finished_at - started_at) from runmoat.runs where id = %s"
    source = "import sys\nfor _ in range(2048): sys.stdout.write('y' * 4095 + '\\n')"
    seconds = [user.value(query, user.run("python", source).id) for _ in range(5)]
    yield f"8 MiB of output, from claim to stored: median {statistics.median(seconds):.2f} s", None
