"""Sessions under faults: no cell runs twice, and none hangs."""

import signal
import time

from tests.chaos.checks import check_audit, check_leaks
from tests.chaos.fleet import Fleet
from tests.chaos.load import poll
from tests.support.sessions import Session
from tests.support.stack import launches_of

# Each cell leaves its mark both in a variable and in a file.
MARK = "marks.append({0}); print({0}, file=open('marks', 'a')); print({0}); import time; time.sleep({1})"


def open_marked(user, **named):
    session = Session(user, **named)
    session.value("marks = []")
    return session


def ending(user, run_id):
    run = user.wait(run_id)
    return run.status, run.reason_code


def check(fleet):
    starts = "select max(n) from (select count(*) as n from runmoat.audit_events where kind = 'execution.started' group by run_id) as s"
    assert fleet.auditor.value(starts) == 1
    assert fleet.auditor.rows("select id from runmoat.runs where finished_at is null") == []
    check_audit(fleet)
    check_leaks(fleet)


def test_sessions_outlive_a_failover_that_takes_longer_than_a_workers_lease(cleanup):
    fleet = Fleet(cleanup, standby=True)
    fleet.start_workers(2)
    user = fleet.user()
    sessions = [open_marked(user) for _ in range(3)]
    typed = sessions[2].start("print(0); marks.append(int(input()))", interactive=True)
    cells = [typed, sessions[0].start(MARK.format(1, 3)), *(sessions[0].submit(MARK.format(n, 0)) for n in (2, 3))]
    fleet.server.crash()
    time.sleep(20)
    fleet.standby.promote()
    user.rows("select runmoat.send(%s, %s)", typed, "7\n")
    assert [ending(user, cell) for cell in cells] == [("succeeded", None)] * 4
    assert [session.value("marks") for session in sessions] == ["[1, 2, 3]", "[]", "[7]"]
    assert sessions[0].files() == {"marks": b"1\n2\n3\n"}
    assert [session.close().reason_code for session in sessions] == ["closed"] * 3
    check(fleet)


def test_a_cell_whose_record_a_failover_has_lost_does_not_run_again(cleanup):
    fleet = Fleet(cleanup, standby=True)
    fleet.start_worker()
    user, superuser = fleet.user(), fleet.connect(fleet.server.url)
    session = open_marked(user)
    session.start("import time; print(0); time.sleep(4)")
    lost, after = session.submit(MARK.format(1, 0)), session.submit(MARK.format(2, 0))
    fleet.standby.host.cut()
    superuser.rows("alter system set synchronous_standby_names = ''")
    superuser.rows("select pg_reload_conf()")
    assert user.wait(lost).stdout == "1\n"
    fleet.server.crash()
    fleet.standby.host.heal()
    fleet.standby.promote()
    assert ending(user, session.id) == ("sandbox_error", "worker_lost")
    assert [(run.status, run.stdout) for run in map(user.wait, (lost, after))] == [("cancelled", "")] * 2
    check(fleet)


def test_a_killed_or_frozen_workers_sessions_end_with_their_own_lease_and_say_so(fleet):
    user = fleet.user(session_lease_ms=25000)
    killed = fleet.start_worker()
    first = open_marked(user)
    first.output(MARK.format(1, 0))
    cells = [first.start(MARK.format(2, 100), timeout="110 s"), first.submit("1")]
    killed.kill()
    frozen = fleet.start_worker()
    second = open_marked(user)
    frozen.process.send_signal(signal.SIGSTOP)
    cells.append(second.submit(MARK.format(3, 0)))
    fleet.start_worker()
    time.sleep(18)
    assert [user.get(run).reason_code for run in (first.id, second.id, *cells)] == ["worker_silent"] * 5
    assert [ending(user, session.id) for session in (first, second)] == [("sandbox_error", "worker_lost")] * 2
    assert [ending(user, cell)[1] for cell in cells] == ["worker_lost", "session_ended", "session_ended"]
    before = launches_of(frozen.id, "container")
    poll(lambda: launches_of(frozen.id, "container") < before, "the launcher ends the frozen worker's session", 60)
    frozen.process.send_signal(signal.SIGCONT)
    with Session(user, files_from=first.id) as again:
        assert again.output("cat marks", "bash") == "1\n"
    check(fleet)


def test_a_worker_that_is_out_of_touch_ends_its_sessions_before_the_database_does(fleet):
    user, worker = fleet.user(session_lease_ms=20000), fleet.start_worker(pool_size=0)
    session = open_marked(user)
    cell = session.start(MARK.format(1, 100), timeout="110 s")
    worker.host.cut()
    poll(lambda: worker.said("the lease could not be renewed"), "the worker gives the session up", 40)
    assert session.get().status == "running"
    worker.host.heal()
    assert [ending(user, run) for run in (session.id, cell)] == [("sandbox_error", "worker_lost")] * 2
    check(fleet)


def test_lost_replies_repeat_neither_a_cell_nor_input(fleet, proxy):
    fleet.start_worker(database_url=proxy.url(fleet.worker_url))
    user = fleet.user()
    session = open_marked(user)
    trap = proxy.lose_reply(rb"runmoat_worker\.claim", rb"SELECT [1-9]")
    assert (
        ending(user, session.submit(MARK.format(1, 0))) == ("sandbox_error", "worker_lost") and trap.answered.is_set()
    )
    trap = proxy.lose_reply(rb'runmoat_worker\.store.*"result"', rb"SELECT 1")
    assert session.output(MARK.format(2, 0)) == "2\n" and trap.answered.wait(60)
    typed = session.start("import sys; print(0); marks.append(sys.stdin.read())", interactive=True)
    trap = proxy.lose_reply(rb"runmoat_worker\.take_input", rb"SELECT [1-9]")
    user.rows("select runmoat.send(%s, 'once')", typed)
    assert trap.answered.wait(60)
    user.rows("select runmoat.end_input(%s)", typed)
    assert session.value("marks") == "[2, 'once']"
    session.close()
    check(fleet)


def test_a_pause_a_suspension_a_drain_and_erasure_among_busy_sessions(fleet):
    leaving, users = fleet.start_worker(), [fleet.user() for _ in range(3)]
    sessions = [open_marked(user) for user in users[:2]]
    fleet.start_worker()
    cells = [[session.submit(MARK.format(n, 0.05)) for n in range(150)] for session in sessions]
    users[1].wait(cells[1][5])
    fleet.owner.rows("select runmoat.pause()")
    poll(lambda: users[0].get(cells[0][-1]).reason_code == "paused", "the cells wait")
    fleet.owner.rows("select runmoat.suspend(%s)", users[1].name)
    poll(lambda: fleet.auditor.get(sessions[1].id).status == "cancelled", "the suspension ends a session")
    fleet.owner.rows("select runmoat.resume() and runmoat.reinstate(%s)", users[1].name)
    users[0].wait(cells[0][40])
    leaving.stop()
    assert ending(users[0], sessions[0].id) == ("cancelled", "worker_drained")
    for user, session, own in zip(users, sessions, cells, strict=False):
        done = [n for n, cell in enumerate(own) if user.wait(cell).status == "succeeded"]
        assert done == list(range(len(done))) and 5 < len(done) < 150
        assert session.files()["marks"].split() == [b"%d" % n for n in done]
        assert user.value("select runmoat.erase(%s)", session.id)
    assert fleet.internals.tables_with("marks") == []
    open_marked(users[2]).close()
    check(fleet)
