"""Wall time and CPU time, on a busy host too."""

import contextlib
import os
import subprocess

import psycopg
import pytest

from tests.support.stack import cgroups_of, wait_until

SPIN = "while True: pass"
NEEDS = "import time\nwhile time.process_time() < %s: pass"


@contextlib.contextmanager
def crowded(worker, loops):
    """Holds a worker to one core, which it shares with busy loops that each weigh as much as one of its sandboxes."""
    (parent,) = [
        tree for tree in cgroups_of(worker.id) if (tree / "cpu.shares").exists() or (tree / "cpu.weight").exists()
    ]
    core, rivals = {min(os.sched_getaffinity(0))}, parent / "rivals"
    for pid in worker.process.pid, worker.launcher:
        os.sched_setaffinity(pid, core)
    rivals.mkdir()
    weight = rivals / ("cpu.shares" if (rivals / "cpu.shares").exists() else "cpu.weight")
    weight.write_text(str(int(weight.read_text()) * loops))
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as loop:
        try:
            os.sched_setaffinity(loop.pid, core)
            (rivals / "cgroup.procs").write_text(str(loop.pid))
            yield f"import os; os.sched_setaffinity(0, {core})\n"
        finally:
            loop.kill()
            loop.wait()
            rivals.rmdir()


def test_time_that_went_to_others_is_made_up_but_not_time_asleep(own_db):
    worker, user = own_db.start_worker(pool_size=0), own_db.user()
    with crowded(worker, 1) as pin:
        run = user.run("python", pin + NEEDS % 0.8, timeout="1 s")
        assert (run.status, run.wall_ms > 1000) == ("succeeded", True)
        run = user.run("python", pin + "import time; time.sleep(4.5)", timeout="2 s", expected_stdout="")
        assert (run.reason_code, run.passed) == ("over_timeout_ms", False)


def test_a_program_that_never_got_its_time_has_no_verdict(own_db):
    worker, user = own_db.start_worker(pool_size=0), own_db.user()
    with crowded(worker, 6) as pin:
        run = user.run("python", pin + SPIN, timeout="1 s", expected_stdout="")
    assert (run.status, run.reason_code, run.passed, run.wall_ms >= 2990) == ("timed_out", "host_busy", None, True)


def test_a_starved_program_keeps_its_busy_slot(own_db):
    worker, user = own_db.start_worker(pool_size=0, busy_slots=1), own_db.user()
    with crowded(worker, 30) as pin:
        runs = [user.submit("python", pin + NEEDS % 0.07) for _ in range(2)]
        first, second = map(user.wait, runs)
    assert (
        first.status == "succeeded"
        and second.started_at >= first.finished_at - (first.finished_at - first.started_at) / 4
    )


SELF_STARVING = {
    "many processes": ("for i in $(seq 16); do while :; do :; done & done; wait", 1000),
    "a small quota": ("while :; do :; done", 100),
}


@pytest.mark.parametrize(("source", "millicores"), SELF_STARVING.values(), ids=SELF_STARVING)
def test_a_program_that_starves_itself_gets_no_more_cpu_than_its_quota_and_timeout_allow(db, source, millicores):
    run = db.user(cpu_millicores=millicores).run("bash", source, timeout="1 s")
    assert (run.status, run.cpu_ms < 1.4 * millicores) == ("timed_out", True), run


@pytest.mark.parametrize("language", ["python", "bash"])
def test_cpu_time_is_enforced_while_it_runs_over_all_processes(alice, language):
    source = {"python": SPIN, "bash": "for i in 1 2 3; do while :; do :; done & done; sleep 90"}[language]
    run = alice.run(language, source, cpu_timeout="200 ms", timeout="90 s", expected_stdout="")
    assert (run.status, run.reason_code, run.passed) == ("timed_out", "over_cpu_timeout_ms", False)
    assert run.cpu_ms >= 200 and "0.2 s of CPU" in alice.value("select runmoat.explain_policy(%s)", run.id)
    assert alice.wait(alice.value("select runmoat.replay(%s)", run.id)).reason_code == "over_cpu_timeout_ms"
    assert alice.rows("select * from runmoat.verify_audit()") == []


def test_a_program_that_ends_just_past_its_cpu_time_does_not_pass(alice):
    run = alice.run("bash", "for i in {1..3000}; do :; done", cpu_timeout="1 ms", expected_stdout="")
    assert (run.reason_code, run.passed) == ("over_cpu_timeout_ms", False)


def test_sleeping_compiling_and_receiving_files_take_none_of_its_cpu_time(alice):
    source = "#include <bits/stdc++.h>\n#include <unistd.h>\nint main() { usleep(300000); }"
    files = {f"{number}.txt": "x" for number in range(1900)}
    alice.output("cpp", source, profile="fast", cpu_timeout="100 ms", files=files, stdin="x" * (16 << 20))


def test_the_default_wall_time_leaves_room_for_the_cpu_time(alice):
    for asked, timeout_ms in ("1 s", 10_000), ("30 s", 61_000), ("100 s", 120_000):
        limits = "select limits from runmoat.executions where run_id = %s"
        assert alice.value(limits, alice.submit("bash", "true", cpu_timeout=asked))["timeout_ms"] == timeout_ms
    for asked, message in ("0", "must be positive"), ("121 s", "max_timeout_ms"):
        with pytest.raises(psycopg.Error, match=message):
            alice.submit("bash", "true", cpu_timeout=asked)


def test_a_program_that_ran_has_a_wall_time(alice):
    alice.submit_many(100)
    wait_until(lambda: alice.value("select bool_and(finished_at is not null) from runmoat.runs"), "all have ended")
    assert alice.value("select min(wall_ms) from runmoat.runs") >= 1
