"""Each limit holds, and is named."""

import pytest

from tests.support.stack import GVISOR

# gVisor does not count the first process.
EXTRA = 1 if GVISOR else 0


def test_wall_time(alice):
    run = alice.run(
        "python", "import signal, time\nsignal.signal(15, signal.SIG_IGN)\nprint('a')\ntime.sleep(99)", timeout="1 s"
    )
    assert (run.status, run.stdout, run.exit_code) == ("timed_out", "a\n", None)
    assert "wall time limit of 1 s" in run.reason
    assert run.wall_ms >= 990


# A shell that reaches the limit on processes may give up and exit, so the forking is left to a subshell.
KEEPS_FORKING = "(while :; do : & done) 2>/dev/null; while :; do :; done"


@pytest.mark.parametrize("source", ["kill -STOP $$", "exec >&- 2>&-; sleep 99", KEEPS_FORKING])
def test_nothing_outlasts_the_deadline(alice, source):
    assert alice.run("bash", source, timeout="500 ms").status == "timed_out"


HUNGRY = {
    "python": ("python", "x = []\nwhile True: x.append(b'x' * 9_000_000)"),
    "javascript": ("js", "const x = []; for (;;) x.push(Buffer.alloc(9e6, 1));"),
    "cpp": ("cpp", "#include <cstring>\nint main() { for (;;) memset(new char[9000000], 1, 9000000); }"),
    "a static array": ("cpp", "#include <cstring>\nchar big[900 << 20];\nint main() { memset(big, 1, sizeof big); }"),
    "a child, though its parent exits 0": ("bash", "python3 -c 'b\"x\" * (300 << 20)'; exit 0"),
    "a child that its parent waits for in vain": (
        "python",
        "import multiprocessing as m\ndef eat(n): return len(b'x' * n)\nm.Pool(1).map(eat, [300 << 20])",
    ),
    "files in memory": ("python", "import os\nwhile True: os.write(os.memfd_create('m'), b'x' * 9_000_000)"),
}


@pytest.mark.parametrize(("language", "source"), HUNGRY.values(), ids=HUNGRY)
def test_memory(alice, language, source):
    run = alice.run(language, source, memory_mb=64, timeout="60 s")
    assert run.status == "out_of_memory"
    assert "64 MiB" in run.reason


@pytest.mark.skipif(GVISOR, reason="an interpreter fits in the room that is added for gVisor")
@pytest.mark.parametrize("language", ["python", "javascript"])
def test_too_little_memory_to_start_is_out_of_memory_too(alice, language):
    assert alice.run(language, "1", memory_mb=1).status == "out_of_memory"


def test_compiling_has_its_own_limits(db):
    heavy = '#include <regex>\nint main() { std::regex r("a"); }'
    assert db.user().run("cpp", heavy, memory_mb=48, timeout="1 s").status == "succeeded"
    slow = db.user(compile_timeout_ms=100).run("cpp", heavy)
    assert (slow.status, "compile_timeout_ms" in slow.reason) == ("timed_out", True)
    large = db.user(compile_memory_mb=64).run("cpp", '#include "/dev/zero"')
    assert (large.status, "compile_memory_mb" in large.reason) == ("out_of_memory", True)
    loud = db.user(output_bytes=1000).run("cpp", "".join(f"x{i} y;\n" for i in range(200)))
    assert (loud.status, len(loud.stderr_raw)) == ("output_limit", 1000)


def test_output_is_limited_across_both_streams(alice):
    run = alice.run("bash", "yes out & yes err >&2")
    assert run.status == "output_limit"
    assert len(run.stdout_raw) + len(run.stderr_raw) == 8 << 20
    assert "output_bytes" in run.reason


def test_output_may_reach_its_limit_exactly(db):
    user = db.user(output_bytes=10)
    assert user.output("bash", "printf 0123456789") == "0123456789"
    over = user.run("bash", "printf 012345678€")
    assert (over.status, over.stdout) == ("output_limit", "012345678\ufffd")


COUNT = """
import errno, os, threading, time
def count(step):
    for done in range(100000):
        try: step(done)
        except (OSError, RuntimeError) as error: return print(done, errno.errorcode.get(getattr(error, 'errno', 0)))
def write(path, megabytes): open(path, 'ab', buffering=0).write(b'x' * (megabytes << 20))
"""


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("os.posix_spawn('/usr/bin/sleep', ['sleep', '60'], {})", f"{127 + EXTRA} EAGAIN"),
        ("threading.Thread(target=time.sleep, args=[60], daemon=True).start()", f"{127 + EXTRA} None"),
        ("os.dup(0)", "253 EMFILE"),
        ("write(f'f{n}', 1)", "64 ENOSPC"),
        ("write(f'/tmp/f{n}', 1)", "16 ENOSPC"),
        ("write(f'/dev/shm/f{n}', 1)", "16 ENOSPC"),
        ("write('one', 1)", "32 EFBIG"),
    ],
)
def test_a_call_past_a_limit_fails_in_the_program(alice, step, expected):
    assert alice.output("python", f"{COUNT}count(lambda n: {step})", timeout="60 s") == expected + "\n"


def test_a_policy_changes_those_limits(db):
    user = db.user(processes=5, open_files=20, tmp_mb=2, file_mb=3, workspace_mb=100)
    steps = ["write(f'/tmp/f{n}', 1)", "write('one', 1)", "os.fork() or (time.sleep(60), os._exit(0))", "os.dup(0)"]
    source = COUNT + "".join(f"count(lambda n: {step})\n" for step in steps) + "print(os.statvfs('.').f_blocks // 256)"
    assert user.output("python", source).splitlines() == [
        "2 ENOSPC",
        "3 EFBIG",
        f"{4 + EXTRA} EAGAIN",
        "17 EMFILE",
        "100",
    ]


def test_cpu(db):
    run = db.user(cpu_millicores=200).run("bash", "yes >/dev/null & yes >/dev/null", timeout="1500 ms")
    assert run.status == "timed_out"
    assert run.cpu_ms <= 0.2 * run.wall_ms + 100


def test_a_workers_ceiling_stands_above_any_policy(own_db):
    own_db.start_worker(ceiling_timeout_ms=300, ceiling_workspace_mb=1)
    user = own_db.user(max_timeout_ms=600000)
    run = user.run("bash", "sleep 60", timeout="5 min")
    assert run.status == "timed_out"
    assert "ceiling_timeout_ms" in run.reason
    assert user.events(run.id)[1].detail["limits"]["timeout_ms"] == 300
    assert user.run("bash", "true", files={"big": "x" * (2 << 20)}).status == "refused"
