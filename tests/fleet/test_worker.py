"""The worker's life, and what happens when it or the database fails."""

import os
import signal
import time
from pathlib import Path

import pytest

from tests.support.stack import cgroups_of, launches_of, processes_of, wait_until

SLEEPER = "print('up'); import time; time.sleep(90)"


def test_fifty_programs_run_at_once(own_db):
    own_db.start_worker()
    user = own_db.user()
    for _ in range(50):
        user.submit("bash", "echo up; sleep 90", timeout="100 s")
    up = "select count(*) from runmoat.runs where status = 'running' and stdout <> ''"
    wait_until(lambda: user.value(up) == 50, "all are running")
    user.rows("select runmoat.cancel(id) from runmoat.runs")
    user.rows("call runmoat.wait_all('{}')")
    assert user.rows("select distinct status, stdout from runmoat.runs") == [("cancelled", "up\n")]


def test_programs_that_compute_wait_for_a_core(own_db):
    own_db.start_worker(busy_slots=1)
    user = own_db.user()
    for _ in range(3):
        user.submit("bash", "while :; do :; done", timeout="400 ms")
    user.rows("call runmoat.wait_all('{}')")
    starts = [row[0] for row in user.rows("select started_at from runmoat.runs order by 1")]
    assert (starts[2] - starts[0]).total_seconds() >= 0.4


def test_several_workers_run_each_execution_once(own_db):
    for _ in range(3):
        own_db.start_worker()
    user = own_db.user()
    user.rows("select runmoat.submit('bash', 'echo ' || n, idempotency_key => n::text) from generate_series(1, 150) n")
    assert user.row("call runmoat.wait_all('{}')") == (150, 150, 150)
    assert user.value("select bool_and(stdout = idempotency_key || e'\\n') from runmoat.runs")
    assert user.rows("select detail ->> 'why' as why from runmoat.audit_events where kind = 'attempt.lost'") == []
    assert user.row("select max(attempts), count(distinct worker_id) from runmoat.executions") == (1, 3)


def test_the_interpreter_is_started_before_the_program_comes(own_db):
    worker = own_db.start_worker(pool_size=1)

    def waiting():
        return processes_of(worker.id, b"python3\0-X\0line_buffered\0main.py\0")

    (pid,) = wait_until(waiting, "the pool has a Python")
    run_id = own_db.user().start(SLEEPER)
    assert Path(f"/proc/{pid}/cwd/main.py").read_text() == SLEEPER
    (spare,) = wait_until(lambda: set(waiting()) - {pid}, "the pool is refilled")
    assert not Path(f"/proc/{spare}/cwd/main.py").exists()
    assert own_db.internals.attempt_count(run_id) == 1


def test_the_pool_grows_for_the_language_in_demand_and_shrinks_when_idle(own_db):
    worker, user = own_db.start_worker(pool_size=3, template_memory_mb=0), own_db.user()

    def spares():
        return [
            len(processes_of(worker.id, command))
            for command in (b"python3\0-X\0line_buffered\0main.py\0", b"gate.cjs\0main.js")
        ]

    wait_until(lambda: spares() == [1, 1], "each language has one")
    user.rows("select runmoat.submit('python', 'pass') from generate_series(1, 20)")
    user.rows("call runmoat.wait_all('{}')")
    wait_until(lambda: spares()[0] > 3 and spares()[1] == 1, "the principal has three of its own")
    wait_until(lambda: spares() == [1, 1], "it has one again")


ENDINGS = {
    "a function": "def f(): pass",
    "a class": "class C:\n    def m(self): pass\nc = C()\nc.me = c",
    "a patched module": "import os\nos.path.exists = lambda path: True",
    "an exit handler": "import atexit\natexit.register(print, 'at exit')",
    "a patched builtin": "import builtins, sys\nbuiltins.input = sys.excepthook = lambda *unused: 1",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_started_python_ends_as_a_new_one_does(alice, ending):
    source = (
        "import sys\nprint(list(globals()), sorted(sys.modules))\nname = 'kept'\n"
        "left_open = open('left', 'w')\nleft_open.write('unflushed')\n"
        f"last = type('Last', (), {{'__del__': lambda self: print(name)}})()\n{ENDINGS[ending]}"
    )
    started, new = alice.run("python", source), alice.run("python", source, args=["so it starts its own"])
    assert (started.stdout, started.stderr) == (new.stdout, "")
    assert started.stdout.endswith("kept\n") == (ending != "a patched builtin")
    assert alice.changes(started.id)["left"].after == alice.changes(new.id)["left"].after


def test_a_pooled_container_that_died_is_our_failure_and_is_retried(own_db):
    worker = own_db.start_worker(pool_size=1)

    def parked():
        return processes_of(worker.id, b"main.py")

    os.kill(wait_until(parked, "the pool has a Python")[0], signal.SIGKILL)
    assert own_db.user().output("python", "print('fine')") == "fine\n"


def test_a_first_signal_drains(own_db):
    worker = own_db.start_worker()
    user = own_db.user()
    running = user.start("print('up'); import time; time.sleep(1)")
    worker.process.terminate()
    wait_until(lambda: "draining" in worker.log.read_text(), "the worker drains")
    later = user.submit("bash", "true")
    assert worker.process.wait(30) == 0
    assert (user.get(running).status, user.get(later).status) == ("succeeded", "queued")
    assert not cgroups_of(worker.id)


def test_three_lost_attempts_are_a_sandbox_error(own_db):
    user = own_db.user()
    run_id = user.submit("python", SLEEPER, timeout="100 s")
    started = "select from runmoat.output where run_id = %s and attempt = %s"
    for attempt in (1, 2, 3):
        worker = own_db.start_worker()
        wait_until(lambda n=attempt: user.rows(started, run_id, n), "the program prints")
        worker.process.kill()
        worker.process.wait()
        own_db.internals.expire_lease(worker.id)
    own_db.start_worker()
    run = user.wait(run_id)
    assert (run.status, run.reason_code) == ("sandbox_error", "attempts_lost")
    assert [event.kind for event in user.events(run_id)].count("attempt.lost") == 3
    assert user.rows("select * from runmoat.verify_audit()") == []


def test_a_killed_workers_sandboxes_die_and_its_run_goes_elsewhere(own_db):
    killed = own_db.start_worker(pool_size=1)
    user = own_db.user()
    run_id = user.start("print('once'); import time; time.sleep(2)")
    killed.process.kill()
    killed.process.wait()
    wait_until(lambda: not cgroups_of(killed.id) and not processes_of(killed.id), "its launcher has removed all")
    own_db.start_worker()
    run = user.wait(run_id)
    assert (run.status, run.stdout) == ("succeeded", "once\n")
    assert user.value("select attempts from runmoat.executions") == 2


def test_a_worker_that_was_given_up_for_lost_changes_nothing(own_db):
    frozen = own_db.start_worker()
    user = own_db.user()
    run_id = user.start("import os, time; print(os.urandom(8).hex()); time.sleep(1); print('end')")
    frozen.process.send_signal(signal.SIGSTOP)
    own_db.internals.expire_lease(frozen.id)
    replacement = own_db.start_worker()
    run = user.wait(run_id)
    replacement.stop()
    frozen.process.send_signal(signal.SIGCONT)
    assert user.output("bash", "echo back") == "back\n"
    assert user.get(run_id) == run
    assert [event.kind for event in user.events(run_id)].count("execution.finished") == 1


def cut_connections(stack, own_db):
    own_db.connect(stack.as_superuser(own_db.url)).rows(
        "select pg_terminate_backend(pid) from pg_stat_activity"
        " where application_name = 'runmoat worker' and datname = current_database()"
    )


def test_lost_connections_lose_no_output(stack, own_db):
    own_db.start_worker()
    user = own_db.user()
    run_id = user.start("import time\nfor n in range(300): print(n); time.sleep(0.005)")
    for _ in range(3):
        printed = user.get(run_id).stdout
        cut_connections(stack, own_db)
        wait_until(lambda p=printed: (r := user.get(run_id)).stdout != p or r.finished_at, "output comes again")
    assert user.wait(run_id).stdout == "".join(f"{n}\n" for n in range(300))
    assert user.value("select attempts from runmoat.executions") == 1


def test_a_worker_that_cannot_renew_kills_its_sandboxes(stack, own_db):
    worker = own_db.start_worker()
    own_db.user().start(SLEEPER, timeout="100 s")
    own_db.owner.rows(f"alter role {worker.login} nologin")
    cut_connections(stack, own_db)
    assert processes_of(worker.id, b"main.py")
    wait_until(lambda: not launches_of(worker.id, "sandbox"), "the sandbox is gone")
    assert "could not be renewed" in worker.log.read_text()


def test_a_result_that_the_database_refuses_holds_up_no_other(own_db):
    own_db.internals.refuse_to_store_output("poison")
    own_db.start_worker()
    user = own_db.user()
    bad = user.submit("bash", "printf poison")
    assert [user.output("bash", f"echo {n}") for n in range(5)] == [f"{n}\n" for n in range(5)]
    assert user.wait(bad).status == "sandbox_error"


@pytest.mark.parametrize(
    ("settings", "cause", "fix"),
    [
        ({"runtime": "no-such-runtime"}, "is not installed", "apt-get install crun"),
        ({"runtime": "/usr/bin/false"}, "is broken", "apt-get install crun"),
        ({"runtime": "/no/runsc"}, "is not installed", "apt-get install runsc"),
        ({"engine": "docker", "docker_socket": "/no/such.sock"}, "does not answer at /no/such.sock", "Start Docker"),
        ({"engine": "podman"}, "unknown engine", "oci or docker"),
        ({"image": "/no/such/image"}, "no sandbox image", "make image"),
    ],
)
def test_a_worker_that_cannot_confine_refuses_to_start(stack, own_db, settings, cause, fix):
    done = stack.cli("worker", check=False, database_url=own_db.login("runmoat_worker"), **settings)
    assert (done.returncode, cause in done.err, fix in done.err) == (1, True, True)
    assert own_db.owner.rows("select * from runmoat.workers") == []


def test_a_runtime_that_leaves_out_seccomp_is_caught(stack, own_db):
    runtime = stack.folder / "careless"
    runtime.write_text(
        '#!/bin/bash\n[ $1 = --version ] || sed -i \'s/"seccomp"/"ignored"/\' "${@: -2:1}/config.json"\nexec crun "$@"\n'
    )
    runtime.chmod(0o755)
    done = stack.cli("worker", check=False, database_url=own_db.login("runmoat_worker"), runtime=runtime)
    assert done.returncode == 1
    assert "without a seccomp filter" in done.err


def test_short_runs_are_claimed_in_batches_and_long_ones_are_not_hoarded(own_db):
    own_db.start_worker(busy_slots=2)
    user = own_db.user()
    user.submit_many(200)
    user.rows("call runmoat.wait_all('{}')")
    assert user.value("select max(n) from (select count(*) from runmoat.runs group by started_at) as c (n)") > 2
    time.sleep(0.1)
    ids = user.submit_many(6, "echo up; while :; do :; done")
    wait_until(lambda: user.get(ids[1]).stdout, "two are running")
    assert [user.get(run_id).status for run_id in ids] == ["running"] * 2 + ["queued"] * 4
    for run_id in ids:
        user.rows("select runmoat.cancel(%s)", run_id)
