"""One bad row holds up none of the good ones around it."""

from tests.chaos.checks import check_all, check_leaks, check_records, lost_attempts
from tests.chaos.load import Load


def test_reports_that_the_database_refuses_cost_their_neighbours_nothing(fleet):
    fleet.owner.rows("alter table runmoat_private.output add check (data <> 'poison')")
    fleet.owner.rows("alter table runmoat_private.changes add check (path <> 'poison')")
    fleet.start_worker()
    user = fleet.user()
    with Load(fleet) as load:
        load.goes_on(5)
        bad = [user.submit("bash", source) for source in ("printf poison", "touch poison")]
        assert [user.wait(run_id).status for run_id in bad] == ["sandbox_error"] * 2
    check_all(fleet, load)
    assert sorted(attempt.run_id for attempt in lost_attempts(fleet)) == sorted(bad * 3)


def test_damaged_rows_at_the_front_of_the_queue_are_passed(fleet):
    load, user, owner = Load(fleet), fleet.user(), fleet.owner
    damages = ["update {} set source = 'echo changed'", "update {} set ticket = ''", "delete from {}"]
    bad = [user.submit("bash", "echo ran") for _ in damages]
    for run_id, damage in zip(bad, damages, strict=True):
        execution_id = user.value("select id from runmoat.executions where run_id = %s", run_id)
        owner.rows(damage.format("runmoat_private.jobs") + " where execution_id = %s", execution_id)
    for _ in range(30):
        load.submit()
    owner.rows("""insert into runmoat_private.queue
                  select distinct on (principal_id) gen_random_uuid(), gen_random_uuid(), principal_id, -1, 0,
                         language, lane
                    from runmoat_private.queue""")
    fleet.start_workers(2)
    assert [(run.status, run.stdout) for run in map(user.wait, bad)] == [("refused", "")] * 3
    assert load.wrong_results() == []
    assert lost_attempts(fleet) == []
    check_records(fleet)
    check_leaks(fleet)
