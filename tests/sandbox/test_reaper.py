"""The reaper removes strays, and nothing else."""

import os
import signal
import subprocess
import uuid
from pathlib import Path

from tests.support.stack import cgroups_of, processes_of, wait_until


def containers_of(worker):
    return {c.name for tree in cgroups_of(worker.id) for c in tree.glob("container-*")}


def test_it_keeps_the_deadline_of_a_frozen_worker(stack, own_db):
    worker = own_db.start_worker(pool_size=1)
    user = own_db.user()
    patient = user.start("echo up; sleep 90", "bash", timeout="100 s")
    late = user.start("print('up'); import time; time.sleep(90)", timeout="2 s")
    wait_until(lambda: len(containers_of(worker)) == 6, "the pool is full")
    worker.process.send_signal(signal.SIGSTOP)
    before = containers_of(worker)
    wait_until(lambda: stack.cli("reap") and containers_of(worker) != before, "a container is reaped")
    (reaped,) = before - containers_of(worker)
    bundles = {bundle.name for bundle in Path(f"/proc/{worker.process.pid}/root/run/runmoat/private").iterdir()}
    assert reaped not in bundles and bundles > containers_of(worker)
    worker.process.send_signal(signal.SIGCONT)
    assert (user.wait(late).status, user.get(patient).status) == ("timed_out", "running")


def test_it_removes_a_container_that_never_started(stack, own_db):
    worker = own_db.start_worker()
    for tree in cgroups_of(worker.id):
        (tree / "container-unstarted").mkdir()
        os.setxattr(tree / "container-unstarted", "trusted.runmoat.deadline", b"1")
    stack.cli("reap")
    assert "container-unstarted" not in containers_of(worker)
    assert own_db.user().output("bash", "echo alive") == "alive\n"


def test_it_touches_nothing_that_no_worker_recorded(stack, own_db):
    worker = own_db.start_worker()
    lookalike = cgroups_of(worker.id)[0].with_name(f"runmoat-{uuid.uuid4()}") / "container-1"
    lookalike.mkdir(parents=True)
    bystander = subprocess.Popen(["sleep", "90"])
    try:
        (lookalike / "cgroup.procs").write_text(str(bystander.pid))
        os.setxattr(lookalike, "trusted.runmoat.deadline", b"1")
        worker.process.kill()
        worker.process.wait()
        stack.cli("reap")
        assert (bystander.poll(), cgroups_of(worker.id), processes_of(worker.id)) == (None, [], [])
        assert not Path(f"/run/runmoat/workers/{worker.id}").exists()
    finally:
        bystander.kill()
        bystander.wait()
        lookalike.rmdir()
        lookalike.parent.rmdir()
