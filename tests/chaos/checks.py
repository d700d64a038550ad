"""What must hold at the end, whatever happened."""

import contextlib
import os

from tests.chaos.load import poll
from tests.support.stack import cgroups_of, processes_of

VIOLATIONS = {
    "not exactly one result": """
        select r.id from runmoat_private.runs as r
         where (select count(*) from runmoat_private.events as e
                 where e.chain_id = r.id and e.kind = 'execution.finished') <> 1""",
    "an attempt that was not lost is not the last": """
        select a.run_id from runmoat_private.attempts as a join runmoat_private.executions as e on e.id = a.execution_id
         where not a.lost and a.number <> e.attempt""",
    "a result from another worker than the last attempt's": """
        select a.run_id from runmoat_private.attempts as a join runmoat_private.events as e on e.chain_id = a.run_id
         where not a.lost and e.kind = 'execution.finished' and e.actor <> 'worker:' || a.worker_id""",
    "two attempts at once": """
        select a.run_id from runmoat_private.attempts as a join runmoat_private.attempts as b using (execution_id)
         where a.number < b.number and a.finished_at > b.started_at""",
    "output after its attempt ended": """
        select a.run_id from runmoat_private.attempts as a
          join runmoat_private.output as o on (o.execution_id, o.attempt) = (a.execution_id, a.number)
         where o.stored_at > a.finished_at""",
    "left in the queue": "select run_id from runmoat_private.queue",
    "left open": "select run_id from runmoat_private.attempts where finished_at is null",
}


def lost_attempts(fleet, since="-infinity"):
    return fleet.owner.rows(
        """select a.*, e.body::jsonb ->> 'why' as why from runmoat_private.attempts as a
             join runmoat_private.events as e on e.chain_id = a.run_id and e.kind = 'attempt.lost'
                                             and (e.body::jsonb -> 'attempt')::int = a.number
            where a.finished_at > %s::timestamptz order by a.id""",
        since,
    )


def check_records(fleet):
    found = {what: rows for what, query in VIOLATIONS.items() if (rows := fleet.owner.rows(query))}
    assert found == {}


def check_audit(fleet):
    (notary,) = fleet.notaries or [fleet.start_notary()]
    assert notary.process.poll() is None, notary.log.read_text()
    notary.settle()
    assert notary.status().sealed == fleet.owner.value("select count(*) from runmoat_private.events")
    assert notary.verify()["faults"] == []
    assert fleet.auditor.rows("select * from runmoat.verify_audit()") == []


def containers_with_runs(worker):
    found = []
    for cgroup in cgroups_of(worker.id):
        for container in cgroup.glob("container-*"):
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
