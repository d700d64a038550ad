"""The reaper removes strays, and nothing else."""

import os
import signal
import subprocess
import uuid
from pathlib import Path

from tests.support.stack import cgroups_of, launches_of, processes_of, wait_until


def test_it_keeps_the_deadline_of_a_frozen_worker_and_launcher(stack, own_db):
    worker = own_db.start_worker()
    user = own_db.user()
    patient = user.start("echo up; sleep 90", "bash", timeout="100 s")
    late = user.start("print('up'); import time; time.sleep(90)", timeout="2 s")
    for pid in (worker.process.pid, worker.launcher):
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: stack.cli("reap") and len(launches_of(worker.id, "sandbox")) == 1, "a sandbox is reaped")
    for pid in (worker.process.pid, worker.launcher):
        os.kill(pid, signal.SIGCONT)
    assert (user.wait(late).status, user.get(patient).status) == ("timed_out", "running")


def test_it_removes_a_container_that_never_started(stack, own_db):
    worker = own_db.start_worker()
    for tree in cgroups_of(worker.id):
        (tree / "container-never-started").mkdir()
        os.setxattr(tree / "container-never-started", "trusted.runmoat.deadline", b"1")
    stack.cli("reap")
    assert "container-never-started" not in launches_of(worker.id)
    assert own_db.user().output("bash", "echo alive") == "alive\n"


def test_it_touches_nothing_that_no_worker_recorded(stack, own_db):
    worker = own_db.start_worker()
    lookalike = cgroups_of(worker.id)[0].with_name(f"runmoat-{uuid.uuid4()}") / "container-1"
    lookalike.mkdir(parents=True)
    bystander = subprocess.Popen(["sleep", "90"])
    try:
        (lookalike / "cgroup.procs").write_text(str(bystander.pid))
        os.setxattr(lookalike, "trusted.runmoat.deadline", b"1")
        worker.kill_with_launcher()
        stack.cli("reap")
        assert (bystander.poll(), cgroups_of(worker.id), processes_of(worker.id)) == (None, [], [])
        assert not Path(f"/run/runmoat/workers/{worker.id}").exists()
    finally:
        bystander.kill()
        bystander.wait()
        lookalike.rmdir()
        lookalike.parent.rmdir()
