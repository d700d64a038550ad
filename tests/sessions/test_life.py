"""How sessions are counted, how they end, and what they prove."""

import copy
import json
import threading
import time

from tests.support.sessions import Session, refusal
from tests.support.stack import launches_of, wait_until

SLEEP = "print(1); import time; time.sleep(%s)"


def ending(user, run_id):
    run = user.wait(run_id)
    return run.status, run.reason_code


def test_the_number_that_are_open_is_limited_exactly(db):
    user = db.user(max_sessions=2)
    first, other, codes = Session(user), db.connect(user.url), []
    with user.connection.transaction():
        second = Session(user)
        rival = threading.Thread(target=lambda: codes.append(refusal(Session, other)))
        rival.start()
        time.sleep(0.3)
    rival.join()
    assert codes == ["over_max_sessions"]
    first.close()
    Session(user).close()
    second.close()
    assert "You may have 2 sessions open" in user.value("select runmoat.explain_policy()")


def test_bad_arguments_are_refused(db):
    user = db.user(languages=["python"], session_cells=2)
    for code, named in {
        "unknown_language": {"language": "cobol"},
        "language_not_allowed": {"language": "bash"},
        "bad_idle_timeout": {"idle_timeout": "0"},
        "over_session_idle_ms": {"idle_timeout": "2 days"},
        "over_memory_mb": {"memory_mb": 100000},
        "bad_path": {"files": {"../a": ""}},
        "package_not_allowed": {"packages": ["rich"]},
        "bad_env": {"env": {"1": ""}},
    }.items():
        assert refusal(Session, user, **named) == code
    with Session(user) as session:
        assert refusal(session.submit, "ls", "bash") == "language_not_allowed"
        assert [session.value(source) for source in "12"] == ["1", "2"]
        assert refusal(session.submit, "3") == "over_session_cells"


def test_it_ends_when_it_is_idle_or_old_but_not_while_it_works(db):
    user = db.user(session_life_ms=7000)
    idle, busy = Session(user, idle_timeout="1.5 s"), Session(user, idle_timeout="1.5 s")
    first, cut, never = busy.submit(SLEEP % 3), busy.submit(SLEEP % 60, timeout="90 s"), busy.submit("1")
    assert ending(user, idle.id) == ("timed_out", "over_session_idle_ms")
    assert ending(user, busy.id) == ("timed_out", "over_session_life_ms")
    assert [ending(user, cell) for cell in (first, cut, never)] == [
        ("succeeded", None),
        *[("cancelled", "session_ended")] * 2,
    ]
    assert (user.get(cut).stdout, "session_life_ms" in user.get(never).reason) == ("1\n", True)
    assert [event.kind for event in user.events(busy.id)][-3:] == ["sandbox_session.cell"] * 2 + ["execution.finished"]


def test_a_close_a_cancel_and_a_suspension_end_its_cells(db):
    for end, expected in [
        ("close", ("succeeded", "closed")),
        ("cancel", ("cancelled", "cancelled")),
        ("suspend", ("cancelled", "cancelled")),
    ]:
        user = db.user()
        session = Session(user)
        session.value("open('f', 'w').write('kept')")
        cells = [session.start(SLEEP % 60, timeout="90 s"), session.submit("1")]
        if end == "suspend":
            db.owner.rows("select runmoat.suspend(%s)", user.name)
            db.owner.rows("call runmoat.wait(%s)", session.id)
            db.owner.rows("select runmoat.reinstate(%s)", user.name)
        else:
            user.rows(f"select runmoat.{end}(%s)", session.id)
        assert ending(user, session.id) == expected
        assert [user.wait(cell).status for cell in cells] == ["cancelled"] * 2
        assert session.files() == {"f": b"kept"}


def test_a_cell_whose_submit_commits_after_the_end_does_not_hang(db, alice):
    session, other = Session(alice), db.connect(alice.url)
    with other.connection.transaction():
        late = other.submit("python", "'a-late-cell'", session=session.id)
        assert session.value("1") == "1"
        session.close()
        alice.rows("select runmoat.erase(%s)", session.id)
    assert ending(alice, late) == ("cancelled", "session_ended")
    assert alice.value("select runmoat.erase(%s)", late)


def test_a_session_takes_no_place_under_max_running(db):
    user = db.user(max_running=1)
    with Session(user) as first, Session(user) as second:
        assert (first.value("1"), second.value("2"), user.output("bash", "echo 3")) == ("1", "2", "3\n")
        running, waiting = first.start(SLEEP % 1), second.submit("1")
        assert user.wait(waiting).started_at >= user.get(running).finished_at


def test_a_pause_holds_cells_and_a_drain_ends_sessions_after_their_cell(own_db):
    user = own_db.user()
    session = Session(user, idle_timeout="2 s")
    assert user.get(early := session.submit("x = 1")).reason_code == "no_worker"
    worker = own_db.start_worker()
    user.wait(early)
    own_db.owner.rows("select runmoat.pause()")
    held = session.submit("print(x)")
    time.sleep(3.5)
    assert user.get(held).reason_code == "paused"
    own_db.owner.rows("select runmoat.resume()")
    assert user.wait(held).stdout == "1\n"

    idle = Session(user)
    idle.wait_until_running()
    running, queued = session.start(SLEEP % 2 + "; open('f', 'w').close()"), session.submit("1")
    own_db.owner.rows("select runmoat.drain(%s)", worker.id)
    assert worker.process.wait(40) == 0
    assert [ending(user, run) for run in (idle.id, session.id)] == [("cancelled", "worker_drained")] * 2
    assert [ending(user, cell) for cell in (running, queued)] == [("succeeded", None), ("cancelled", "session_ended")]
    assert list(session.files()) == ["f"]
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


def test_nothing_that_has_state_is_run_again_when_its_worker_stops(own_db):
    user, worker = own_db.user(), own_db.start_worker()
    session = Session(user)
    session.value("open('f', 'w').write('1')")
    cell = session.start("open('g', 'w').close();" + SLEEP % 60, timeout="90 s")
    queued, typed = session.submit("1"), user.start("print(1); input()", interactive=True)
    worker.stop()
    assert [ending(user, run) for run in (session.id, cell, typed)] == [("sandbox_error", "worker_lost")] * 3
    assert (ending(user, queued), user.get(cell).stdout) == (("cancelled", "session_ended"), "1\n")
    own_db.start_worker()
    assert user.output("bash", "ls f g 2>/dev/null; true", files_from=session.id) == "f\n"
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


def test_sessions_count_against_a_workers_memory_and_slots_and_their_cells_still_run(own_db):
    user, worker = own_db.user(), own_db.start_worker(memory_total_mb=700, slots=3, template_memory_mb=0)
    first, second = Session(user), Session(user)
    assert second.value("1") == "1"
    third = Session(user)
    assert user.output("bash", "echo a slot is kept") and third.get().status == "queued"
    first.value("held = b'x' * 300_000_000")
    waiting = user.submit("bash", "true")
    assert (first.value("len(held)"), second.value("2")) == ("300000000", "2")
    time.sleep(1.5)
    assert user.get(waiting).status == "queued"
    first.close()
    assert (user.wait(waiting).status, third.value("3")) == ("succeeded", "3")
    second.close(), third.close()
    wait_until(
        lambda: not launches_of(worker.id, "sandbox") and len(launches_of(worker.id, "container")) <= 1,
        "their containers go",
    )


def test_a_session_and_its_cells_are_erased_and_held_together(db, alice):
    session = Session(alice, files={"f": "secret-given"}, env={"A": "secret-env"})
    cell = session.run("open('g', 'w').write('secret-' + 'made'); print('secret-' + 'out'); 'secret-' + 'shown'")
    erase = "select runmoat.erase(%s)"
    assert refusal(alice.rows, erase, session.id) == "not_finished"
    session.close()
    assert refusal(alice.rows, erase, cell.id) == "part_of_session"
    db.owner.rows("select runmoat.hold(%s)", cell.id)
    assert refusal(alice.rows, erase, session.id) == "on_hold"
    db.owner.rows("select runmoat.release(%s)", cell.id)
    assert db.internals.tables_with("secret-shown") and alice.value(erase, session.id)
    assert (db.internals.tables_with("secret-"), alice.get(cell.id).erased, session.files()) == ([], True, {})


def test_retention_counts_from_the_sessions_end(db):
    user = db.user(retention="1 second")
    session = Session(user)
    cell = session.run("open('f', 'w').write('1')")
    plain = user.run("bash", "true")
    wait_until(lambda: user.get(plain.id).erased, "retention erases a later run", 120)
    assert session.files() == {"f": b"1"}
    session.close()
    wait_until(lambda: session.get().erased, "retention erases the session", 120)
    assert user.get(cell.id).erased


def test_a_receipt_proves_the_cells_and_their_order(stack, cli, alice, tmp_path):
    with Session(alice) as session:
        cells = [
            session.run(source, language).id
            for language, source in [("python", "x = 1"), ("bash", "false"), ("python", "x")]
        ]
    receipt = json.loads(cli("audit", "receipt", session.id).out)
    key = (stack.settings["state_dir"] / "notary/public.key").read_text().strip()

    def check(receipt, *words):
        return cli("audit", "check", "-", "--key", key, "--json", *words, input=json.dumps(receipt), check=False)

    (tmp_path / "ran").write_text("false")
    (tmp_path / "other").write_text("true")
    proved = json.loads(check(receipt, "--source", "ran").out)["cells"]
    assert [(c["cell"], c["run"], c["status"], "ran_this_source" in c) for c in proved] == [
        (1, str(cells[0]), "succeeded", False), (2, str(cells[1]), "failed", True), (3, str(cells[2]), "succeeded", False)]  # fmt: skip
    assert "none of the session's cells" in check(receipt, "--source", "other").err
    edited = copy.deepcopy(receipt["cells"])
    edited[1]["events"][-1]["body"] = edited[1]["events"][-1]["body"].replace("failed", "succeeded")
    given = receipt["cells"]
    for forged in given[::-1], given[:2], given[1:], given + given[:1], edited, [], None:
        assert "does not hold" in check(receipt | {"cells": forged}).err
    one = json.loads(check(json.loads(cli("audit", "receipt", cells[2]).out)).out)
    assert (one["session"], one["cell"]) == (str(session.id), 3)
