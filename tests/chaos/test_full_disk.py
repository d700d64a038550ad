"""A worker whose layers and log are on a disk that is full."""

import os
import subprocess

import pytest

from tests.chaos.checks import check_all
from tests.chaos.fleet import Worker
from tests.chaos.load import Load, poll
from tests.support.registry import Registry

NEEDS_PACKAGE = {"language": "python", "source": "import lib; print(lib.version)", "packages": ["lib"]}


@pytest.fixture
def registry():
    with Registry() as registry:
        registry.wheel("lib", "1.0")
        yield registry


@pytest.fixture
def disk(fleet, tmp_path):
    """Its worker must be gone, and its log shown, before it is unmounted: so that is left to the namespace's end."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", tmp_path], check=True)
    return tmp_path


def start_on_full_disk(fleet, disk, registry):
    worker = Worker(fleet, None, log=disk / "worker.log", layer_dir=disk / "layers", **registry.settings)
    # The log's last page would still take a few lines.
    with worker.log.open("ab") as log:
        log.write(b"\n" * (-log.tell() % os.statvfs(disk).f_bsize))
    with pytest.raises(OSError, match="No space left"):
        (disk / "filler").write_bytes(bytes(2 << 20))
    return worker


def test_ordinary_runs_go_on_and_one_with_packages_is_our_failure(fleet, disk, registry):
    worker = start_on_full_disk(fleet, disk, registry)
    user = fleet.user(packages={"python": "any"})
    with Load(fleet) as load:
        run = user.run(**NEEDS_PACKAGE)
        assert (run.status, "No space left" in run.reason) == ("sandbox_error", True), run.reason
        assert [attempt.run_id for attempt in fleet.internals.lost_attempts()] == [run.id] * 3
        load.goes_on()
        assert not worker.said("giving up")
        assert list((disk / "layers").iterdir()) == []

        (disk / "filler").unlink()
        assert user.output(**NEEDS_PACKAGE) == "1.0\n"
        assert worker.said("installed the layer")
    check_all(fleet, load)


def test_a_run_with_packages_is_retried_on_a_worker_with_room(fleet, disk, registry):
    full = start_on_full_disk(fleet, disk, registry)
    user = fleet.user(packages={"python": "any"})
    with Load(fleet) as load:
        registry.gate.clear()
        run_id = user.submit(**NEEDS_PACKAGE)
        poll(lambda: registry.requests, "the worker is installing")
        roomy = Worker(fleet, None, **registry.settings)
        registry.gate.set()
        run = user.wait(run_id)
        assert (run.status, run.stdout) == ("succeeded", "1.0\n"), run.reason
    assert user.value("select worker_id from runmoat.executions") == roomy.id
    assert {(a.worker_id, "No space left" in a.why) for a in fleet.internals.lost_attempts()} == {(full.id, True)}
    check_all(fleet, load)
