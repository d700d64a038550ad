"""The storm's faults. Each returns once it is over, and asserts that it really struck."""

import signal
import time

from tests.chaos.checks import containers_with_runs
from tests.chaos.load import poll

LEASE_S = 15
IN_FLIGHT = 30


def all_leases_renewed(fleet):
    since = fleet.now()
    renewed = f"select id from runmoat.workers where lease_expires_at > %s + interval '{LEASE_S} s'"
    live = {worker.id for worker in fleet.live_workers()}
    poll(lambda: live <= {row.id for row in fleet.auditor.rows(renewed, since)}, "every worker is back", 60)


def given_up(fleet, worker, since):
    """Waits until the worker's attempts are lost and have begun again."""
    held = "select executions from runmoat.workers where id = %s"
    waiting = "select 1 from runmoat.executions where status = 'queued' and attempts > 0"
    poll(lambda: fleet.auditor.value(held, worker.id) == 0, "its attempts are given up")
    poll(lambda: not fleet.auditor.rows(waiting), "they begin again")
    return [attempt for attempt in fleet.internals.lost_attempts(since) if attempt.worker_id == worker.id]


def kill(fleet, load, victim):
    """Returns the longest that one of its executions took to start on another worker, in seconds."""
    run_id = load.occupy(victim, 4)
    killed_at = fleet.now()
    victim.kill()
    fleet.start_worker(victim.host)
    lost = given_up(fleet, victim, killed_at)
    assert run_id in [attempt.run_id for attempt in lost]
    return (max(attempt.retried_at for attempt in lost) - killed_at).total_seconds()


def leave_and_return(fleet, load, victim, leave, come_back):
    """One of its programs ends while it is away, so it comes back with a result that is no longer wanted."""

    def everything_about(attempts):
        runs = [attempt.run_id for attempt in attempts]
        tables = {"runs": "id", "executions": "run_id", "output": "run_id", "audit_events": "run_id"}
        query = "select t::text from runmoat.{} as t where {} = any (%s) order by 1"
        return [load.user.rows(query.format(*pair), runs) for pair in tables.items()]

    run_id = load.occupy(victim, 4)
    left_at = fleet.now()
    leave()
    lost = given_up(fleet, victim, left_at)
    assert run_id in [attempt.run_id for attempt in lost]
    for attempt in lost:
        load.user.wait(attempt.run_id)
    before = everything_about(lost)
    assert str(run_id).encode() in containers_with_runs(victim)
    come_back()
    poll(lambda: str(run_id).encode() not in containers_with_runs(victim), "it lets go of the run")
    all_leases_renewed(fleet)
    load.user.wait(load.occupy(victim, 0))
    assert everything_about(lost) == before


def freeze(fleet, load, victim):
    send = victim.process.send_signal
    leave_and_return(fleet, load, victim, lambda: send(signal.SIGSTOP), lambda: send(signal.SIGCONT))


def partition(fleet, load, victim):
    leave_and_return(fleet, load, victim, victim.host.cut, victim.host.heal)


def partition_one_way(fleet, load, victim):
    """What it sends still commits, so only a run that outlasts the lease is sure to be lost."""
    run_id = load.occupy(victim, LEASE_S + 5)
    began_at = fleet.now()
    victim.host.cut(still_sends=True)
    assert run_id in [attempt.run_id for attempt in given_up(fleet, victim, began_at)]
    assert str(run_id).encode() not in containers_with_runs(victim), "it runs in two places"
    victim.host.heal()


def outage(fleet, load, victim, crash, outlasts_lease):
    def recoveries():
        return fleet.server.log.read_text().count("automatic recovery in progress")

    def lapses():
        return victim.log.read_text().count("the lease could not be renewed")

    run_id = load.occupy(victim, LEASE_S + 5 if outlasts_lease else 3)
    began_at, earlier_recoveries, earlier_lapses = fleet.now(), recoveries(), lapses()
    (fleet.server.crash if crash else fleet.server.stop)()
    if outlasts_lease:
        poll(lambda: lapses() > earlier_lapses, "the worker kills its containers")
    fleet.server.start()
    all_leases_renewed(fleet)
    assert fleet.owner.value("select pg_postmaster_start_time()") > began_at
    assert recoveries() == earlier_recoveries + crash
    load.user.wait(run_id)
    assert (run_id in [attempt.run_id for attempt in fleet.internals.lost_attempts(began_at)]) == outlasts_lease


def restart(fleet, load, victim):
    outage(fleet, load, victim, crash=False, outlasts_lease=False)


def long_restart(fleet, load, victim):
    outage(fleet, load, victim, crash=False, outlasts_lease=True)


def crash(fleet, load, victim):
    outage(fleet, load, victim, crash=True, outlasts_lease=False)


def long_crash(fleet, load, victim):
    outage(fleet, load, victim, crash=True, outlasts_lease=True)


def kill_and_crash(fleet, load, victim):
    run_id = load.occupy(victim, 4)
    began_at = fleet.now()
    victim.kill()
    fleet.server.crash()
    fleet.server.start()
    fleet.start_worker(victim.host)
    assert run_id in [attempt.run_id for attempt in given_up(fleet, victim, began_at)]


def strike(fleet, load, fault, victim):
    """Afterwards, waits for all that lost an attempt to end: a third loss would rightly be a sandbox_error."""
    began_at, began = fleet.now(), time.monotonic()
    for _ in range(IN_FLIGHT):
        load.submit(lines=30, until=int(time.time()) + 6, priority=1)
    result = fault(fleet, load, victim)
    all_leases_renewed(fleet)
    lost = fleet.internals.lost_attempts(began_at)
    for attempt in lost:
        load.user.wait(attempt.run_id)
    print(f"{fault.__name__}: {len(lost)} attempts lost, {time.monotonic() - began:.0f} s")
    return lost, result
