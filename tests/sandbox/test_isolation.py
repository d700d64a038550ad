"""Choosing runtimes and images: a policy that requires gVisor, and a worker that moves to a new image."""

import fcntl
import os
import subprocess

import psycopg
import pytest

from tests.support.stack import IMAGE, wait_until


def started(user, run_id):
    return next(event.detail for event in user.events(run_id) if event.kind == "execution.started")


def test_a_policy_that_requires_gvisor_waits_for_a_worker_that_has_it(own_db):
    own_db.start_worker(runtime="runc")
    strict, plain = own_db.user(isolation="gvisor"), own_db.user()
    run_id = strict.submit("bash", "cat /proc/version")
    assert started(plain, plain.run("bash", "true").id)["engine"].startswith("oci/runc")
    waiting = strict.get(run_id)
    assert (waiting.status, "requires gVisor" in waiting.reason) == ("queued", True)
    own_db.start_worker(runtime="runsc")
    run = strict.wait(run_id)
    assert (run.status, os.uname().release in run.stdout) == ("succeeded", False)
    assert started(strict, run_id)["engine"].startswith("oci/runsc")
    assert "under gVisor" in strict.value("select runmoat.explain_policy(%s)", run_id)


def test_the_ticket_holds_even_if_the_queue_is_changed(own_db):
    user = own_db.user(isolation="gvisor")
    run_id = user.submit("bash", "echo ran")
    own_db.internals.replace_queued_isolation(run_id, "container")
    own_db.start_worker()
    run = user.wait(run_id)
    assert (run.status, run.stdout, "requires gVisor" in run.reason) == ("refused", "", True)


def test_an_unknown_isolation_is_refused(db):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="sandbox.*container.* or .*gvisor"):
        db.user(isolation="none")


def test_a_runtime_that_only_calls_itself_gvisor_is_refused(stack, own_db):
    runtime = stack.folder / "impostor"
    runtime.write_text(
        '#!/bin/bash\n[ $1 = --version ] && exec echo runsc version 1\nexec crun --cgroup-manager=disabled "${@:3}"\n'
    )
    runtime.chmod(0o755)
    done = stack.cli("worker", check=False, database_url=own_db.login("runmoat_worker"), runtime=runtime)
    assert (done.returncode, "on the host's kernel" in done.err) == (1, True), done.err


def variant(folder, digest, rootfs=IMAGE / "rootfs"):
    """An image that has the real one's roots, and another digest."""
    folder.mkdir()
    (folder / "digest").write_text(f"sha256:{digest * 64}\n")
    (folder / "rootfs").symlink_to(rootfs)
    (folder / "installer").symlink_to(IMAGE / "installer")
    return folder


def is_in_use(folder):
    fd = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(fd)
    return False


def test_a_worker_moves_to_a_new_image_without_dropping_work(own_db, tmp_path):
    old, new, current = variant(tmp_path / "old", "a"), variant(tmp_path / "new", "b"), tmp_path / "current"
    current.symlink_to(old)
    own_db.start_worker(image=current, pool_size=1)
    user = own_db.user()
    long = user.start("echo up; sleep 90", "bash", timeout="100 s")
    subprocess.run(["ln", "-sfn", new, current], check=True)
    wait_until(lambda: started(user, user.run("python", "1").id)["image"].endswith("b"), "runs use the new image")
    assert (user.get(long).status, started(user, long)["image"][-1], is_in_use(old)) == ("running", "a", True)
    assert user.rows("select distinct status, attempts from runmoat.executions where run_id <> %s", long) == [
        ("succeeded", 1)
    ]
    user.rows("select runmoat.cancel(%s)", long)
    wait_until(lambda: not is_in_use(old), "the old image is let go")
    assert is_in_use(new)


def test_a_worker_keeps_its_image_if_the_new_one_does_not_work(own_db, tmp_path):
    (tmp_path / "hollow/opt/runmoat/languages").mkdir(parents=True)
    current = tmp_path / "current"
    current.symlink_to(IMAGE)
    worker = own_db.start_worker(image=current)
    subprocess.run(["ln", "-sfn", variant(tmp_path / "broken", "c", tmp_path / "hollow"), current], check=True)
    wait_until(lambda: "will not do" in worker.log.read_text(), "the worker refuses it")
    assert own_db.user().output("bash", "echo still") == "still\n"
