"""Draining and stopping a busy worker."""

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll
from tests.support.stack import cgroups_of, processes_of


def drain(worker):
    worker.process.terminate()
    poll(lambda: worker.said("draining"), "the worker drains")


def test_a_first_signal_drains_and_loses_nothing(fleet):
    leaving, _ = fleet.start_workers(2)
    with Load(fleet) as load:
        run_id = load.occupy(leaving, 5)
        drain(leaving)
        later = [load.submit() for _ in range(10)]
        assert load.user.get(run_id).status == "running"
        assert leaving.process.wait(60) == 0
        load.goes_on()
    check_all(fleet, load)
    ran_on = dict(load.user.rows("select run_id, worker_id from runmoat.executions"))
    assert (ran_on[run_id], leaving.id in map(ran_on.get, later)) == (leaving.id, False)
    assert fleet.internals.lost_attempts() == []


def test_a_second_signal_stops_and_hands_the_work_over_at_once(fleet):
    leaving, staying = fleet.start_workers(2)
    with Load(fleet) as load:
        run_id = load.occupy(leaving, 8)
        drain(leaving)
        leaving.process.terminate()
        assert leaving.process.wait(60) == 0
        assert not cgroups_of(leaving.id) and not processes_of(leaving.id)
        lost = fleet.internals.lost_attempts()
        assert run_id in [attempt.run_id for attempt in lost]
        assert {attempt.why for attempt in lost} == {"its worker was stopped"}
        load.goes_on()
    check_all(fleet, load)
    assert load.user.value("select worker_id from runmoat.executions where run_id = %s", run_id) == staying.id
