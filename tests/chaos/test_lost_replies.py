"""A commit whose sender never hears of it, and one that arrives too late."""

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll

SOME_ROWS = rb"SELECT [1-9]"


def test_a_claim_whose_reply_is_lost_runs_again(fleet, proxy):
    fleet.start_worker(database_url=proxy.url(fleet.worker_url))
    with Load(fleet) as load:
        trap = proxy.lose_reply(rb"runmoat_worker\.claim", SOME_ROWS)
        assert trap.answered.wait(60)
        load.goes_on()
    check_all(fleet, load)
    lost = fleet.internals.lost_attempts()
    assert {(attempt.why, attempt.run_id.bytes in trap.answer) for attempt in lost} == {("its worker gave it up", True)}


def test_what_else_loses_its_reply_counts_once(fleet, proxy):
    fleet.start_worker(database_url=proxy.url(fleet.worker_url))
    fleet.start_notary(database_url=proxy.url(fleet.login("runmoat_notary")))
    requests = {
        "output": rb'\A(?!.*"result").*runmoat_worker\.store',
        "a result": rb'runmoat_worker\.store.*"result"',
        "a heartbeat": rb"runmoat_worker\.heartbeat",
        "a checkpoint": rb"runmoat_notary\.add_checkpoint",
    }
    with Load(fleet) as load:
        for name, request in requests.items():
            assert proxy.lose_reply(request, SOME_ROWS).answered.wait(60), name
            load.goes_on(5)
        assert proxy.lose_reply(rb"commit\0", b"COMMIT").answered.wait(60), "the notary's sealing"
        submitter = fleet.connect(proxy.url(load.user.url))
        trap = proxy.lose_reply(rb"runmoat\.submit", SOME_ROWS)
        assert str(load.submit(submitter)).encode() in trap.answer
    check_all(fleet, load)
    assert fleet.internals.lost_attempts() == []


def test_a_stale_result_that_arrives_during_the_next_attempt_changes_nothing(fleet, proxy):
    stale, load = fleet.start_worker(database_url=proxy.url(fleet.worker_url)), Load(fleet)
    trap = proxy.delay(rb'runmoat_worker\.store.*"result"')
    run_id = load.submit(pause_ms=3000)
    assert trap.caught.wait(60)
    stale.kill()
    fleet.internals.expire_lease(stale.id)
    fleet.start_worker()
    poll(lambda: load.user.rows("select 1 from runmoat.output where attempt = 2"), "the next attempt prints")
    trap.released.set()
    assert trap.answered.wait(60) and b"SELECT 1" in trap.answer
    assert load.user.get(run_id).status == "running"
    check_all(fleet, load)
