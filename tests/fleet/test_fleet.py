"""Sharing workers: caps, fairness, admission, draining and metrics."""

import concurrent.futures
import json

import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.bare_worker import BareWorker
from tests.support.stack import wait_until


def most_at_once(user):
    return user.value("""select max((select count(*) from runmoat.executions as other
                                      where other.started_at <= e.started_at and other.finished_at > e.started_at))
                           from runmoat.executions as e""")


def test_a_concurrency_cap_is_exact_however_many_claim_at_once(own_db):
    user, workers = own_db.user(max_running=3), [BareWorker(own_db) for _ in range(6)]
    user.submit_many(90)
    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        for _ in range(30):
            claimed = list(threads.map(lambda worker: worker.claim(2), workers))
            while sum(map(len, claimed)) < 3:
                claimed[0] += workers[0].claim(1)
            assert (sum(map(len, claimed)), workers[0].claim(5)) == (3, [])
            list(threads.map(BareWorker.finish, workers, claimed))
    assert most_at_once(user) == 3


def test_a_capped_principal_says_why_it_waits_and_holds_up_no_other(own_db):
    own_db.start_worker()
    capped = own_db.user(max_running=1)
    first = capped.start("echo up; sleep 90", "bash", timeout="100 s")
    second = capped.submit("bash", "true")
    assert own_db.user().output("bash", "echo other") == "other\n"
    assert "max_running" in capped.get(second).reason
    capped.rows("select runmoat.cancel(%s)", first)
    assert capped.wait(second).status == "succeeded"


def test_a_rate_cap_counts_the_last_minutes_admitted_runs(own_db):
    user = own_db.user(max_per_minute=4)
    admitted = user.submit_many(4)
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded, match="4 runs a minute"):
        user.submit("bash", "true")
    assert user.get(user.submit("bash", "true", on_refusal="record")).status == "refused"
    for run_id in admitted[:3]:
        own_db.internals.backdate_submission(run_id, "61 s")
    user.submit_many(3)
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded):
        user.submit("bash", "true")


def test_another_principals_run_takes_the_next_slot(own_db):
    busy, other, worker = own_db.user(), own_db.user(), BareWorker(own_db)
    busy.submit_many(500)
    worker.finish(worker.claim(4))
    run_id = other.submit("bash", "true")
    assert [claim.run_id for claim in worker.claim(1)] == [run_id]


def test_a_bookmark_delays_what_is_behind_it_and_loses_nothing(own_db):
    user, worker = own_db.user(), BareWorker(own_db)
    early, *later = user.submit_many(3)
    principal = own_db.owner.value("select id from runmoat.principals where name = %s", user.name)

    def bookmark(look_at):
        mark = f'(4,,{look_at},"{{""({principal},container,0,2,{"f" * 32})""}}")'
        worker.client.rows("select set_config('runmoat.bookmark', %s, false)", mark)

    bookmark("infinity")
    assert [claim.run_id for claim in worker.claim(5)] == later
    bookmark("-infinity")
    assert [claim.run_id for claim in worker.claim(5)] == [early]


def test_programs_wait_for_memory(own_db):
    own_db.start_worker(memory_total_mb=700, busy_slots=8)
    user = own_db.user()
    user.submit_many(3, "block = b'x' * (400 << 20); import time; time.sleep(0.3)", "python")
    assert user.row("call runmoat.wait_all('{}')") == (3, 3, 3)
    assert user.value("select max(attempts) from runmoat.executions") == 1


def test_one_that_is_killed_for_the_workers_memory_runs_again(own_db):
    own_db.start_worker(memory_total_mb=600)
    user = own_db.user()
    source = "import time; print('up'); time.sleep(max(0, {} - time.time())); b = b'x' * (400 << 20); time.sleep(1)"
    moment = user.value("select extract(epoch from now()) + 3")
    runs = [user.start(source.format(moment), timeout="60 s") for _ in range(2)]
    assert [user.wait(run).status for run in runs] == ["succeeded"] * 2
    lost = user.rows("select detail ->> 'why' as why from runmoat.audit_events where kind = 'attempt.lost'")
    assert set(lost) == {("its worker ran short of memory",)}


def test_workers_are_listed_and_drained(stack, own_db):
    leaving = own_db.start_worker()
    user, admin = own_db.user(), own_db.login("runmoat_admin")
    running = user.start("echo up; sleep 3", "bash")
    staying = own_db.start_worker()
    assert str(leaving.id) in stack.cli("workers", database_url=admin).out
    left = stack.json("workers", "drain", str(leaving.id)[:8], "--wait", database_url=admin)
    assert [(w["id"], w["status"]) for w in left] == [(str(staying.id), "running")]
    assert (leaving.process.wait(30), user.get(running).status) == (0, "succeeded")
    assert "no live worker" in stack.cli("workers", "drain", "nobody", database_url=admin, check=False).err
    for line in map(json.loads, leaving.log.read_text().splitlines()):
        assert (line["process"], line["id"], line["level"]) == ("worker", str(leaving.id), "info")


def test_a_worker_leaves_a_schema_that_has_moved_on(own_db):
    worker = own_db.start_worker()
    own_db.internals.record_migration(999)
    assert worker.process.wait(30) == 1
    assert "schema version 999, and this runmoat is too old" in worker.log.read_text()


def test_a_worker_that_the_database_has_forgotten_registers_again(own_db):
    own_db.start_worker()
    own_db.internals.forget_workers()
    assert own_db.user().output("bash", "echo known") == "known\n"


def test_metrics(stack, own_db):
    def scrape():
        families = text_string_to_metric_families(stack.cli("metrics", database_url=monitor).out)
        return {(s.name[8:], *s.labels.values()): s.value for family in families for s in family.samples}

    monitor, user = own_db.login("runmoat_monitor"), own_db.user()
    for source in ("true", "true", "false"):
        user.submit("bash", source)
    before = scrape()
    assert (before[("backlog",)], before[("workers",)], before[("backlog_age_seconds",)] > 0) == (3, 0, True)

    with user.connection.transaction():
        user.rows("set transaction isolation level repeatable read")
        user.rows("select count(*) from runmoat.runs")
        worker = own_db.start_worker(slots=7)
        own_db.start_notary().settle()
        wait_until(lambda: scrape().get(("pool_misses_total", str(worker.id))) == 3, "the worker reports")
        wait_until(lambda: scrape()[("slots_used",)] == 0, "all have ended")
        fresh = scrape()
    wait_until(lambda: not own_db.internals.untallied_endings(), "the endings are tallied")
    for seen in (fresh, scrape()):
        assert [seen[("executions_total", status)] for status in ("succeeded", "failed", "timed_out")] == [2, 1, 0]
        assert (seen[("backlog",)], seen[("slots",)], seen[("run_seconds_count",)]) == (0, 7, 3)
        assert seen[("wait_seconds_bucket", "0.005")] == 0 < seen[("wait_seconds_bucket", "600")] == 3
        assert seen[("anchor_age_seconds",)] >= 0
    assert fresh[("oldest_snapshot_transactions",)] > 5
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        own_db.connect(monitor).rows("select * from runmoat.runs")
