"""One bad row holds up none of the good ones around it."""

from tests.chaos.checks import check_all, check_leaks, check_records
from tests.chaos.load import Load


def test_reports_that_the_database_refuses_cost_their_neighbours_nothing(fleet):
    fleet.internals.refuse_to_store_output("poison")
    fleet.internals.refuse_to_store_change("poison")
    fleet.start_worker()
    user = fleet.user()
    with Load(fleet) as load:
        load.goes_on(5)
        bad = [user.submit("bash", source) for source in ("printf poison", "touch poison")]
        assert [user.wait(run_id).status for run_id in bad] == ["sandbox_error"] * 2
    check_all(fleet, load)
    assert sorted(attempt.run_id for attempt in fleet.internals.lost_attempts()) == sorted(bad * 3)


def test_damaged_rows_at_the_front_of_the_queue_are_passed(fleet):
    load, user = Load(fleet), fleet.user()
    bad = [user.submit("bash", "echo ran") for _ in range(3)]
    fleet.internals.replace_source(bad[0], "echo changed")
    fleet.internals.replace_ticket(bad[1], "")
    fleet.internals.delete_job(bad[2])
    for _ in range(30):
        load.submit()
    fleet.internals.queue_missing_executions()
    fleet.start_workers(2)
    assert [(run.status, run.stdout) for run in map(user.wait, bad)] == [("refused", "")] * 3
    assert load.wrong_results() == []
    assert fleet.internals.lost_attempts() == []
    check_records(fleet)
    check_leaks(fleet)
