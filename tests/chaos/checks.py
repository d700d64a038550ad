"""What must hold at the end, whatever happened."""

import contextlib
import os

from tests.chaos.load import poll
from tests.support.stack import cgroups_of, processes_of


def check_records(fleet):
    assert fleet.internals.violations() == {}


def check_audit(fleet):
    (notary,) = fleet.notaries or [fleet.start_notary()]
    assert notary.process.poll() is None, notary.log.read_text()
    notary.settle()
    assert notary.status().sealed == fleet.internals.event_count()
    assert notary.verify()["faults"] == []
    assert fleet.auditor.rows("select * from runmoat.verify_audit()") == []


def containers_with_runs(worker):
    found = []
    for cgroup in cgroups_of(worker.id):
        for container in [*cgroup.glob("container-*"), *cgroup.glob("sandbox-*"), *cgroup.glob("template-*")]:
            with contextlib.suppress(OSError):
                found.append(os.getxattr(container, "trusted.runmoat.run"))
    return found


def check_leaks(fleet):
    """Stops the workers. Stopping removes all of one's containers, so those are looked for first."""
    for worker in fleet.live_workers():
        poll(lambda w=worker: not containers_with_runs(w), "an idle worker has only its pool", 30)
        worker.stop()
    assert [(w.id, left) for w in fleet.workers if (left := cgroups_of(w.id) + processes_of(w.id))] == []
    assert list((fleet.stack.settings["run_dir"] / "workers").iterdir()) == []


def check_all(fleet, load):
    assert load.wrong_results() == []
    check_records(fleet)
    check_audit(fleet)
    check_leaks(fleet)
