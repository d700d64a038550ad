"""A user who leaves a transaction open stalls nobody, not even their own other sessions."""

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll
from tests.support.stack import Client


def test_open_transactions_hold_up_no_run_no_retry_and_no_sealing(fleet):
    leaving, notary, admin = fleet.start_worker(), fleet.start_notary(), fleet.user("runmoat_admin")
    with Load(fleet) as load:

        def begin(isolation="read committed"):
            client = fleet.connect(load.user.url, Client)
            client.rows(f"begin isolation level {isolation}")
            return client

        submitter, canceller, reader = begin(), begin(), begin("repeatable read")
        running = load.occupy(leaving, 6)
        admin.rows("select runmoat.pause()")
        queued, unseen = load.submit(), load.submit(submitter)
        assert all(canceller.value("select runmoat.cancel(%s)", run_id) for run_id in (running, queued))
        for view in ("runs", "executions", "output", "audit_events"):
            assert reader.rows(f"select * from runmoat.{view}")
        admin.rows("select runmoat.resume()")
        admin.rows("select runmoat.rotate_ticket_key()")

        leaving.kill()
        fleet.internals.expire_lease(leaving.id)
        fleet.start_workers(2)
        load.goes_on(40)
        assert "cancelled" not in (load.user.wait(running).status, load.user.wait(queued).status)
        assert running in [attempt.run_id for attempt in fleet.internals.lost_attempts()]
        assert fleet.user().output("bash", "echo free") == "free\n"
        events = fleet.internals.event_count()
        poll(lambda: notary.status().anchored >= events, "all so far is anchored")

        assert (reader.get(running).status, submitter.get(unseen).status) == ("running", "queued")
        for client in (submitter, canceller, reader):
            client.rows("commit")
    check_all(fleet, load)
