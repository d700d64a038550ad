"""Migrating and rotating keys under load, and processes of another version than the schema."""

import concurrent.futures
import itertools

import pytest

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll
from tests.support.stack import Client

CLAIM_VERSION = "select xmin::text from pg_proc where oid = 'runmoat_worker.claim'::regproc"


def test_migrating_and_rotating_disturb_no_run_and_no_reader(fleet):
    def follow(number):
        done = fleet.stack.cli("run", program, database_url=follower)
        assert done.out == "".join(f"{n}\n" for n in range(1, 101))

    fleet.start_notary()
    fleet.start_workers(2)
    admin, follower, capped = fleet.user("runmoat_admin"), fleet.login("runmoat_user"), fleet.user(max_running=1)
    program = fleet.stack.folder / "count.sh"
    program.write_text("for n in {1..100}; do echo $n; sleep 0.05; done")
    # What is behind this stays queued, with tickets of every key.
    blocker = capped.start("echo up; sleep 120", "bash", timeout="120 s")
    with Load(fleet) as load, concurrent.futures.ThreadPoolExecutor(6) as threads:
        followers = [threads.submit(follow, number) for number in range(6)]
        for turn in itertools.count():
            capped.submit("bash", f"echo {turn}")
            earlier = fleet.owner.value(CLAIM_VERSION)
            fleet.internals.outdate_functions()
            assert fleet.stack.json("migrate", database_url=fleet.url)["changed"]
            assert fleet.owner.value(CLAIM_VERSION) != earlier
            admin.rows("select runmoat.rotate_ticket_key()")
            load.goes_on(2)
            if turn >= 5 and all(future.done() for future in followers):
                break
        for future in followers:
            future.result()
    assert capped.value("select count(*) from runmoat.runs where status = 'queued'") == turn + 1
    capped.rows("select runmoat.cancel(%s)", blocker)
    assert capped.row("call runmoat.wait_all('{}', '60 s')") == (turn + 2, turn + 2, turn + 1)
    check_all(fleet, load)
    assert fleet.internals.lost_attempts() == []


def test_a_migration_that_waits_for_a_reader_stalls_and_deadlocks_nobody(fleet):
    fleet.start_worker()
    superuser = fleet.connect(fleet.server.url)
    waiting = (
        "select 1 from pg_stat_activity where usename = 'runmoat_owner' and wait_event_type in ('Lock', 'Timeout')"
    )
    with Load(fleet) as load, concurrent.futures.ThreadPoolExecutor(1) as thread:
        reader = fleet.connect(load.user.url, Client)
        reader.rows("begin")
        reader.rows("select count(*) from runmoat.output")
        fleet.internals.outdate_functions()
        migrating = thread.submit(fleet.stack.json, "migrate", database_url=fleet.url)
        poll(lambda: superuser.rows(waiting), "the migration waits")
        load.goes_on(3)
        assert reader.value("select count(*) from runmoat.executions") >= 3
        assert not migrating.done(), migrating.result()
        reader.rows("commit")
        assert migrating.result()["changed"]
    check_all(fleet, load)


@pytest.mark.parametrize(("step", "verdict"), [(1, "too old"), (-1, "too new")])
def test_processes_of_another_version_refuse_by_name_and_lose_nothing(fleet, step, verdict):
    workers, notary = fleet.start_workers(2), fleet.start_notary()
    version = fleet.owner.value("select runmoat.schema_version()")
    refusal = f"schema version {version + step}, and this runmoat is {verdict} for it: it has version {version}"
    moved_to = version + 1 if step > 0 else -1
    with Load(fleet) as load:
        running = load.occupy(workers[0], 3)
        fleet.internals.renumber_migration(version, to=moved_to)
        assert [(worker.process.wait(60), worker.said(refusal)) for worker in workers] == [(1, True)] * 2
        assert load.user.get(running).finished_at
        poll(lambda: refusal in notary.log.read_text(), "the notary refuses", 20)
        for command, settings in [
            ("worker", {"database_url": fleet.worker_url}),
            ("notary", notary.settings),
            ("list", {"database_url": load.user.url}),
            ("metrics", {"database_url": fleet.auditor.url}),
        ]:
            done = fleet.stack.cli(command, check=False, **settings)
            assert (command, done.returncode, refusal in done.err) == (command, 1, True), done.err

        fleet.internals.renumber_migration(moved_to, to=version)
        fleet.start_worker()
    check_all(fleet, load)
    assert fleet.internals.lost_attempts() == []
