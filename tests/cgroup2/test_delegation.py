"""Where a worker starts on cgroup v2, where it refuses to, and what it leaves behind."""

import os
import secrets
import signal
import subprocess
from pathlib import Path

import pytest

from tests.cgroup2.workers import CGROUPS, CgroupWorker, ServiceWorker, cgroup_of, children_of, command_in
from tests.support.stack import cgroups_of, kill_with_launcher, processes_of, wait_until

CONTROLLERS = ("memory", "cpu", "pids")
SERVICE = ("Delegate=yes", "TasksMax=infinity", "KillMode=mixed")
HINT = "hint: Start the worker alone in a cgroup that has the memory, cpu and pids controllers."
FORKS = """
import os, signal
for done in range(100):
    try: os.fork() or signal.pause()
    except BlockingIOError: break
print(done)
"""


@pytest.fixture(scope="module", autouse=True)
def in_the_guest():
    assert "runmoat.guest=1" in Path("/proc/cmdline").read_text(), "these change the root cgroup: run make test-cgroup2"


def make_cgroup(controllers=CONTROLLERS):
    """An empty cgroup that has these controllers and no others."""
    parent = CGROUPS / f"by-hand-{secrets.token_hex(4)}"
    (parent / "worker").mkdir(parents=True)
    for cgroup in (CGROUPS, parent):
        (cgroup / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
    return parent / "worker"


def assert_limits_hold(database):
    user = database.user(memory_mb=32, processes=5, cpu_millicores=200)
    assert user.run("python", "b'x' * (64 << 20)").status == "out_of_memory"
    assert user.output("python", FORKS) == "4\n"
    busy = user.run("bash", "while :; do :; done", timeout="1 s")
    assert 0 < busy.cpu_ms <= 0.2 * busy.wall_ms + 100


def test_the_guest_has_only_cgroup_v2_and_has_swap():
    assert Path("/proc/self/cgroup").read_text() == "0::/system.slice/tests.service\n"
    assert "/dev/vda" in Path("/proc/swaps").read_text()


def test_a_worker_started_from_a_shell_moves_into_a_scope(own_db):
    worker = own_db.start_worker()
    scope = cgroup_of(worker.process.pid).parent
    assert scope.suffix == ".scope"
    assert cgroups_of(worker.id) == [scope / f"runmoat-{worker.id}"]
    assert (scope / "pids.max").read_text() == "max\n"
    worker.stop()
    wait_until(lambda: not scope.exists(), "the scope is removed")


def test_a_delegated_service_keeps_its_limits_across_a_reload(own_db):
    worker = ServiceWorker(own_db, *SERVICE).wait_until_ready()
    assert cgroup_of(worker.pid()) == worker.cgroup / "runmoat.self"
    assert cgroups_of(worker.id) == [worker.cgroup / f"runmoat-{worker.id}"]
    # On a reload, systemd takes back the controllers that it has not delegated.
    subprocess.run(["systemctl", "daemon-reload"], check=True)
    assert_limits_hold(own_db)
    assert worker.show("ActiveState") == "active", "a program that runs out of memory must not stop the service"


def test_stopping_a_service_drains_it(own_db):
    worker = ServiceWorker(own_db, *SERVICE).wait_until_ready()
    user = own_db.user()
    run_id = user.start("echo up; sleep 2; echo done", "bash")
    assert user.get(run_id).status == "running"
    worker.stop()
    run = user.get(run_id)
    assert (run.status, run.stdout) == ("succeeded", "up\ndone\n"), run.reason
    assert not worker.cgroup.exists()


def test_a_killed_service_restarts_and_runs_its_program_again(own_db):
    worker = ServiceWorker(own_db, *SERVICE, "Restart=on-failure").wait_until_ready()
    user = own_db.user()
    run_id = user.start("echo once; sleep 2", "bash")
    os.kill(worker.pid(), signal.SIGKILL)
    wait_until(lambda: worker.log.read_text().count("is ready") == 2, "systemd restarts it")
    assert not cgroups_of(worker.id) and not processes_of(worker.id)
    own_db.internals.expire_lease(worker.id)
    run = user.wait(run_id)
    assert (run.status, run.stdout) == ("succeeded", "once\n")
    assert user.value("select attempts from runmoat.executions") == 2


# Under systemd, a worker's cgroups go whether it removes them or not. In the next two, nothing else removes them.
def test_a_worker_leaves_a_delegated_cgroup_as_it_found_it(own_db):
    cgroup = make_cgroup()
    worker = CgroupWorker(own_db, cgroup).wait_until_ready()
    assert children_of(cgroup) == [f"runmoat-{worker.id}", "runmoat.self"]
    assert_limits_hold(own_db)
    wait_until(lambda: not children_of(cgroup / f"runmoat-{worker.id}"), "the containers' cgroups are removed")
    own_db.user().start("echo up; sleep 90", "bash", timeout="100 s")
    worker.process.terminate()
    wait_until(lambda: "draining" in worker.log.read_text(), "the worker drains")
    worker.stop()
    assert worker.exit_code() == 0
    assert children_of(cgroup) == []
    assert (cgroup / "cgroup.subtree_control").read_text().split() == []


def test_the_next_worker_kills_and_removes_what_a_killed_one_left(own_db):
    # Only the root can hold processes and hand down controllers at once, so only there do two workers share a parent.
    killed = CgroupWorker(own_db, CGROUPS).wait_until_ready()
    user = own_db.user()
    run_id = user.start("echo up; sleep 90", "bash", timeout="100 s")
    # A runner that is not stopped exits as soon as its worker dies.
    for pid in processes_of(killed.id):
        os.kill(pid, signal.SIGSTOP)
    kill_with_launcher(killed.process)
    user.rows("select runmoat.cancel(%s)", run_id)
    assert cgroups_of(killed.id) and processes_of(killed.id)
    CgroupWorker(own_db, CGROUPS).wait_until_ready()
    wait_until(lambda: not cgroups_of(killed.id), "its cgroups are removed", seconds=10)


@pytest.mark.parametrize("missing", CONTROLLERS)
def test_a_worker_without_a_controller_refuses_to_start(own_db, missing):
    cgroup = make_cgroup([name for name in CONTROLLERS if name != missing])
    said = CgroupWorker(own_db, cgroup).refusal()
    assert f'the cgroup controller "{missing}" is not delegated' in said
    assert HINT in said and "Delegate=yes" in said
    assert children_of(cgroup) == []


def test_a_service_without_delegation_refuses_to_start(own_db):
    # Beside a delegated unit, as the stack's worker is in system.slice, it would be given the controllers too.
    said = ServiceWorker(own_db, "Slice=plain.slice").refusal()
    assert 'the cgroup controller "cpu" is not delegated' in said
    assert HINT in said


def test_a_worker_that_shares_its_cgroup_without_systemd_refuses_to_start(own_db):
    cgroup = make_cgroup()
    with subprocess.Popen(command_in(cgroup, "cat"), stdin=subprocess.PIPE) as neighbour:
        wait_until(lambda: cgroup_of(neighbour.pid) == cgroup, "the neighbour is in the cgroup")
        assert HINT in CgroupWorker(own_db, cgroup).refusal()
        assert (cgroup_of(neighbour.pid), children_of(cgroup)) == (cgroup, [])
