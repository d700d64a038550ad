"""Many executions in one claim, report or cancel."""

import pytest

from tests.support.bare_worker import BareWorker, report
from tests.support.internals import Internals

FAILED = {"status": "failed", "exit_code": 3, "reason": "It exited with 3."}


def kinds(user, run_id):
    return [event.kind for event in user.events(run_id)]


def test_each_report_of_a_batch_has_its_own_outcome_and_counts_once(own_db):
    user, worker, stranger = own_db.user(), BareWorker(own_db), BareWorker(own_db)
    runs = user.submit_many(7)
    good, bad, lost, printing, cancelled, twice = worker.claim(6)
    (foreign,) = stranger.claim(1)
    user.rows("select runmoat.cancel(%s)", cancelled.run_id)
    changes = [{"path": "out", "content": [0, 3], "executable": False}]
    reports = [
        report(foreign, [6, 1], result=FAILED),
        report(twice, [5, 1], lost="its disk was full"),
        report(cancelled, [4, 1], result={"status": "cancelled"}),
        report(printing, [3, 1]),
        report(lost, [2, 1], lost="its disk was full", result=FAILED),
        report(bad, [1, 1], result=FAILED),
        report(good, [0, 1], result={"status": "succeeded", "exit_code": 0}, changes=changes),
        report(twice, [5, 1], result=FAILED),
    ]
    for _ in range(2):
        worker.store(reports, b"abcdefg")
        assert [(run.status, run.exit_code) for run in map(user.get, runs)] == [
            *[("succeeded", 0), ("failed", 3), ("queued", None), ("running", None)],
            *[("cancelled", None), ("queued", None), ("running", None)],
        ]
        assert [user.get(claim.run_id).stdout for claim in (good, bad, printing, cancelled, foreign)] == [*"abde", ""]
        assert [list(user.changes(claim.run_id)) for claim in (good, bad)] == [["out"], []]
        assert user.get(bad.run_id).reason == FAILED["reason"]
        assert kinds(user, cancelled.run_id)[2:] == ["run.cancel_requested", "execution.finished"]
        assert kinds(user, twice.run_id)[2:] == ["attempt.lost"]
    assert {claim.run_id for claim in worker.claim(5)} == {lost.run_id, twice.run_id}
    assert user.rows("select * from runmoat.verify_audit()") == []


def test_a_heartbeat_ends_cancelled_runs_in_batches(own_db):
    user, worker = own_db.user(), BareWorker(own_db)
    kept, *_ = user.submit_many(251)
    user.rows("select runmoat.cancel(id) from runmoat.runs where id <> %s", kept)
    assert [worker.heartbeat()["again"] for _ in range(2)] == [True, False]
    assert user.value("select count(*) from runmoat.runs where status = 'cancelled'") == 250
    assert own_db.internals.pending_cancels() == []
    assert [claim.run_id for claim in worker.claim(5)] == [kept]
    assert user.rows("select * from runmoat.verify_audit()") == []


@pytest.mark.parametrize("analyzed_with", [None, 0, 1])
def test_plans_made_on_nearly_empty_tables_read_no_history(own_db, analyzed_with):
    user, worker, other = own_db.user(), BareWorker(own_db), BareWorker(own_db)
    own_db.internals.stop_autovacuum()
    own_db.internals.stop_tallying()
    if analyzed_with is not None:
        user.submit_many(analyzed_with)
        other.finish(other.claim(1))
        own_db.owner.rows("vacuum analyze")

    def rows_read():
        with user.connection.transaction():
            before = Internals(user).rows_read()
            run_id = user.submit_many(2)[-1]
            user.rows("select runmoat.result(%s), runmoat.progress('{\"a\": 1}')", run_id)
            for path in ("", "/output", "/changes", "/files"):
                assert user.value("select status from runmoat.request('GET', %s)", f"/v1/runs/{run_id}{path}") == 200
            by_user = Internals(user).rows_read() - before
        with worker.client.connection.transaction():
            before = Internals(worker.client).rows_read()
            worker.finish(worker.claim(2))
            worker.heartbeat()
            return by_user + Internals(worker.client).rows_read() - before

    for _ in range(6):  # after which PostgreSQL keeps a query's plan
        rows_read()
    first = rows_read()
    user.submit_many(1000)
    other.finish(other.claim(1000))
    other.announce()
    rows_read()  # which steps over what the other left dead in the indexes
    assert 0 < rows_read() < first + 100


@pytest.mark.parametrize("history", [0, 1000])
def test_under_an_old_snapshot_a_heartbeat_passes_over_old_attempts(own_db, history):
    user, worker = own_db.user(), BareWorker(own_db)
    user.submit_many(history + 1002)
    worker.finish(worker.claim(history))
    own_db.owner.rows("vacuum analyze")
    with user.connection.transaction():
        user.rows("set transaction isolation level repeatable read")
        user.rows("select count(*) from runmoat.runs")
        worker.heartbeat()
        worker.finish(worker.claim(1000))
        own_db.internals.put_old_attempts_behind_workers()
        held = worker.claim(2)
        with worker.client.connection.transaction():
            before = Internals(worker.client).attempts_read()
            assert worker.heartbeat(held)["gone"] == []
            assert 0 < Internals(worker.client).attempts_read() - before < 20


def test_counting_a_principals_attempts_passes_over_those_that_have_ended(own_db):
    user, worker = own_db.user(max_running=2000), BareWorker(own_db)
    own_db.internals.stop_autovacuum()
    user.submit_many(1003)
    worker.finish(worker.claim(1000))
    worker.finish(worker.claim(1))  # which marks their entries in the index
    with worker.client.connection.transaction():
        before = Internals(worker.client).attempts_read()
        assert len(worker.claim(1)) == 1
        assert Internals(worker.client).attempts_read() - before < 20
