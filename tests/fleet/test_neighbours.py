"""One principal's programs, whatever they do, take only its share of a worker."""

import contextlib
import os
import time
from pathlib import Path

import pytest

from tests.support.internals import Internals
from tests.support.stack import BINARY, ENGINE, cgroups_of, start_until_ready, wait_until

SPIN = "echo up; while :; do :; done"
GRAB = "import time; print('up'); time.sleep({}); x = b'x' * ({} << 20); time.sleep(0.5); print('done')"


def start(user, count, source):
    return [user.start(source, "bash", timeout="100 s") for _ in range(count)]


def statuses(user):
    return sorted(row[0] for row in user.rows("select status from runmoat.runs"))


def weights(worker):
    """Of the sandboxes that are running a program, as fractions of what a sandbox starts with."""
    found = []
    for tree in cgroups_of(worker.id):
        for name, full in ("cpu.shares", 1024), ("cpu.weight", 100):
            for file in tree.glob(f"sandbox-*/{name}"):
                with contextlib.suppress(OSError):
                    found.append(int(file.read_text()) / full)
    return sorted(found)


def test_a_newcomer_starts_on_a_worker_whose_cores_are_taken_and_gets_as_much_weight(own_db):
    worker = own_db.start_worker(busy_slots=2, memory_total_mb=1100)
    hog, other = own_db.user(), own_db.user()
    start(hog, 2, SPIN)
    hog.submit("bash", SPIN, timeout="100 s")
    assert [other.output("bash", "echo hello") for _ in range(3)] == ["hello\n"] * 3
    start(other, 1, SPIN)
    other.submit("bash", SPIN, timeout="100 s")
    wait_until(lambda: weights(worker) == [0.5, 0.5, 1], "each principal has the same weight")
    assert own_db.user().output("bash", "echo third") == "third\n"
    assert statuses(hog) == ["queued", "running", "running"] and statuses(other)[:2] == ["queued", "running"]


def test_a_newcomer_starts_on_a_worker_whose_slots_are_taken_and_so_do_its_cells(own_db):
    own_db.start_worker(slots=4)
    hog, other = own_db.user(), own_db.user()
    start(hog, 4, "echo up; sleep 90")
    hog.submit("bash", "true")
    assert other.output("bash", "echo hello") == "hello\n"
    session = other.value("select runmoat.open_session('bash')")
    assert other.output("bash", "echo cell", session=session) == "cell\n"
    assert statuses(hog) == ["queued"] + ["running"] * 4


def test_a_newcomer_starts_when_sleepers_have_all_woken_or_have_filled_the_memory(own_db):
    own_db.start_worker(busy_slots=1, memory_total_mb=600)
    hog, other = own_db.user(memory_mb=600), own_db.user()
    waking = [hog.submit("bash", f"read; {SPIN}", interactive=True, memory_mb=64) for _ in range(12)]
    wait_until(lambda: statuses(hog) == ["running"] * 12, "they all sleep")
    for run_id in waking:
        hog.rows("select runmoat.send(%s, e'\\n')", run_id)
    wait_until(lambda: all(hog.get(run_id).stdout for run_id in waking), "they all spin")
    assert other.output("bash", "echo hello") == "hello\n"
    assert statuses(hog) == ["running"] * 12

    hog.rows("select runmoat.cancel(id) from runmoat.runs")
    filling = hog.start("import time; x = b'x' * (560 << 20); print('up'); time.sleep(90)", timeout="100 s")
    time.sleep(0.5)  # for the worker to see what it uses
    assert other.output("bash", "echo hello") == "hello\n"
    assert hog.get(filling).finished_at is None


def test_a_principal_whose_programs_sleep_is_still_a_newcomer(own_db):
    own_db.start_worker(busy_slots=1, memory_total_mb=600)
    hog, other = own_db.user(), own_db.user()
    start(hog, 1, SPIN)
    start(other, 2, "echo up; sleep 90")
    assert other.output("bash", "echo hello") == "hello\n"


def test_sharing_the_cores_is_not_held_against_a_program(own_db):
    """Six principals on one core each get a sixth of it, which is less than a busy host may take."""
    worker = own_db.start_worker(busy_slots=1)
    core = {min(os.sched_getaffinity(0))}
    for pid in worker.process.pid, worker.launcher:
        os.sched_setaffinity(pid, core)
    for _ in range(5):
        start(own_db.user(), 1, SPIN)
    run = own_db.user().run("python", "import time\nwhile time.process_time() < 0.7: pass", timeout="1 s")
    assert (run.status, run.reason) == ("succeeded", None) and run.wall_ms > 3000


def test_a_solution_that_hangs_gets_no_more_time_on_a_crowded_worker(own_db):
    own_db.start_worker(busy_slots=1)
    for _ in range(3):
        start(own_db.user(), 1, SPIN)
    run, (case,) = own_db.user().grade(
        "python", "import time\ndef f(): time.sleep(5)", tests="assert not f()", timeout_ms=2000
    )
    assert (run.verdict, case.verdict) == ("timed_out", "timed_out")


def test_programs_that_are_crowded_out_run_again_with_their_memory_reserved(own_db):
    own_db.start_worker(memory_total_mb=700)
    hog, other = own_db.user(memory_mb=300), own_db.user(memory_mb=300)
    theirs = other.start(GRAB.format(1.5, 280))
    for _ in range(5):
        hog.submit("python", GRAB.format(1.5, 250))
    hog.rows("call runmoat.wait_all('{}')")
    assert (statuses(hog), other.wait(theirs).stdout) == (["succeeded"] * 5, "up\ndone\n")
    auditor = own_db.user("runmoat_auditor")
    lost = auditor.rows("select run_id, detail from runmoat.audit_events where kind = 'attempt.lost'")
    assert lost and all(event.detail["crowded_out"] for event in lost)
    assert len({event.run_id for event in lost}) == len(lost), "one was crowded out twice"
    assert hog.run("python", GRAB.format(0, 400)).reason_code == "over_memory_mb"
    assert auditor.rows("select * from runmoat.verify_audit()") == []


def test_what_cannot_run_again_is_the_last_to_be_crowded_out(own_db):
    own_db.start_worker(memory_total_mb=700)
    hog, other = own_db.user(memory_mb=300), own_db.user(memory_mb=400)
    session = other.value("select runmoat.open_session('python')")
    other.output("python", "import time; x = b'x' * (300 << 20); time.sleep(0.2)", session=session)
    hog.rows("select runmoat.submit('python', %s) from generate_series(1, 3)", GRAB.format(1, 220))
    assert hog.row("call runmoat.wait_all('{}')").succeeded == 3
    assert hog.value("select count(*) from runmoat.audit_events where kind = 'attempt.lost'") > 0
    assert other.output("python", "print(len(x) >> 20)", session=session) == "300\n"


def test_large_results_wait_in_their_sandboxes_and_small_ones_pass_them(own_db):
    """A lock on the table of large files holds up the first large result for as long as the test likes."""
    own_db.start_worker(busy_slots=2)
    hog, other, locker = own_db.user(), own_db.user(), own_db.connect(own_db.url)
    with locker.connection.transaction():
        Internals(locker).lock_large_files()
        hog.submit_many(3, "sleep 1; head -c 20M /dev/urandom >f")
        wait_until(lambda: own_db.internals.is_storing_held_up(), "the first is being stored")
        hog.submit_many(5, "head -c 20M /dev/urandom >f")
        assert [other.output("bash", "echo hello") for _ in range(3)] == ["hello\n"] * 3
        assert statuses(hog) == ["queued"] * 5 + ["running"] * 3
    assert hog.row("call runmoat.wait_all('{}')").succeeded == 8
    sizes = "select distinct length(c.after) from runmoat.runs as r, runmoat.changes(r.id) as c"
    assert hog.rows(sizes) == [(20 << 20,)]


def test_displays_that_wait_for_their_principals_others_all_arrive(own_db):
    own_db.start_worker(busy_slots=1)
    user = own_db.user()
    source = "import time\nclass Page:\n    def _repr_html_(self): return 'x' * (6 << 20)\n"
    source += "time.sleep(1)\nfrom runmoat_displays import display\ndisplay(Page())"
    user.submit_many(4, source, "python")
    assert user.row("call runmoat.wait_all('{}')").succeeded == 4
    sizes = "select length(d.data) from runmoat.runs as r, runmoat.displays(r.id) as d where d.media_type = 'text/html'"
    assert user.rows(sizes) == [(6 << 20,)] * 4


@pytest.mark.skipif(ENGINE != "oci/crun", reason="it starts a worker of its own kind")
def test_a_policy_with_more_cpu_than_the_workers_quota_gets_the_quota(stack, own_db, tmp_path):
    line = next(
        (line for line in Path("/proc/self/cgroup").read_text().split() if "cpu" in line.split(":")[1].split(",")), None
    )
    if not line:
        pytest.skip("only cgroup v1 refuses a quota above its parent's")
    quota = Path("/sys/fs/cgroup/cpu" + line.split(":")[2]) / f"runmoat-test-{os.getpid()}"
    quota.mkdir()
    (quota / "cpu.cfs_quota_us").write_text("80000")
    command = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', quota / "cgroup.procs", BINARY, "worker"]
    settings = stack.environment(database_url=own_db.login("runmoat_worker"), pool_size=0)
    process, _ = start_until_ready(command, settings, tmp_path / "log")
    try:
        user = own_db.user(cpu_millicores=4000)
        assert user.output("bash", "echo hello") == "hello\n"
        assert "0.8 CPU cores" in user.value("select runmoat.explain_policy()")
    finally:
        process.terminate()
        process.wait(40)
        wait_until(lambda: not (quota / "cgroup.procs").read_text(), "its processes have gone")
        quota.rmdir()
