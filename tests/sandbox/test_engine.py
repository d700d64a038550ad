"""What a worker does with the engine under test, beyond running programs."""

import contextlib
import os
import signal

import pytest

from tests.support.dockerd import Dockerd
from tests.support.registry import Registry
from tests.support.stack import DOCKER, ENGINE, GVISOR, cgroups_of, processes_of, wait_until


def test_the_audit_log_names_the_engine(alice):
    run = alice.run("bash", "echo new >made; rm given", files={"given": "x"})
    assert alice.events(run.id)[1].detail["engine"].startswith(f"{ENGINE} ")
    assert {path: row.change for path, row in alice.changes(run.id).items()} == {"made": "added", "given": "deleted"}


def test_every_probe_of_the_canary_holds(stack, own_db):
    own_db.start_worker(pool_size=1)
    (report,) = stack.json("canary", database_url=own_db.login("runmoat_admin"))
    assert report["findings"] == {probe: {"outcome": "held"} for probe in report["findings"]}
    assert len(report["findings"]) == 20


def test_packages(own_db):
    with Registry() as registry:
        registry.wheel("lib", "1.0")
        own_db.start_worker(**registry.settings, layer_dir=own_db.stack.folder / "engine-layers")
        run = own_db.user(packages={"python": "any"}).run("python", "import lib; print(lib.version)", packages=["lib"])
    if DOCKER and GVISOR:
        assert (run.status, "under Docker with gVisor" in run.reason) == ("refused", True)
    else:
        assert run.stdout == "1.0\n", run.reason


def test_the_reaper_removes_what_a_killed_worker_and_launcher_left(stack, own_db, dockerd):
    worker = own_db.start_worker(pool_size=1)
    own_db.user().start("echo up; sleep 90", "bash", timeout="100 s")
    # Stopped processes do not notice that their worker has gone.
    for pid in processes_of(worker.id):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
    worker.kill_with_launcher()
    stack.cli("reap")
    assert not cgroups_of(worker.id)
    wait_until(lambda: not processes_of(worker.id), "its processes are collected")
    if dockerd:
        assert [c for c in dockerd.containers() if c["Labels"]["runmoat.worker"] == str(worker.id)] == []


@pytest.mark.skipif(ENGINE != "docker/runc", reason="it is about Docker: make test-engines")
class TestDocker:
    def refusal(self, stack, own_db, **settings):
        done = stack.cli("worker", check=False, database_url=own_db.login("runmoat_worker"), **settings)
        assert done.returncode == 1
        return done.err

    def test_one_that_does_not_remap_users_is_refused(self, stack, own_db):
        with Dockerd(remap=False) as plain:
            assert "userns-remap" in self.refusal(stack, own_db, docker_socket=plain.socket)

    def test_a_missing_image_or_runtime_is_named(self, stack, own_db):
        with Dockerd() as empty:
            assert "runmoat image load" in self.refusal(stack, own_db, docker_socket=empty.socket)
            assert '"kata" is not installed' in self.refusal(stack, own_db, docker_socket=empty.socket, runtime="kata")

    def test_the_reaper_removes_a_container_that_never_started_and_no_other(self, stack, dockerd):
        image = dockerd.call("GET", "/images/json")[0]["Id"]

        def create(**labels):
            return dockerd.call("POST", "/containers/create", {"Image": image, "Cmd": ["true"], "Labels": labels})["Id"]

        gone = {"runmoat.cgroup": str(stack.folder / "gone"), "runmoat.worker": "lost"}
        stray = create(**gone, **{"runmoat.run_dir": "/run/runmoat"})
        others = [create(), create(**gone, **{"runmoat.run_dir": "/run/another"})]
        stack.cli("reap")
        left = {container["Id"] for container in dockerd.containers()}
        for other in others:
            dockerd.call("DELETE", f"/containers/{other}")
        assert stray not in left and left >= set(others)
