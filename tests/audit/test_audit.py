"""The hash chains, inside the database."""

import psycopg
import pytest

from tests.support import formats
from tests.support.internals import FORBIDDEN_WRITES, Internals
from tests.support.stack import IMAGE, Database


def test_a_runs_chain_says_what_ran_and_is_recomputed_outside(alice):
    source = "print(open('d').read(), '\\\\é'); open('out', 'w').write('x')"
    source += "; import os; os.utime('out', ns=(0, 7)); os.utime('.', ns=(0, 8))"
    run = alice.run("python", source, stdin="in", args=["a"], files={"d": "1"}, labels={"note": "private"})
    events = alice.events(run.id)
    assert [event.kind for event in events] == ["run.submitted", "execution.started", "execution.finished"]

    previous = bytes(32)
    for number, e in enumerate(events, 1):
        previous = formats.event_hash(run.id, number, formats.microseconds(e.at), e.kind, e.actor, e.body, previous)
        assert previous == e.hash
        assert "private" not in e.body and "print" not in e.body

    submitted, started, finished = (event.detail for event in events)
    salt = events[0].salt
    job = formats.fields(
        *[("language", "python"), ("mode", "run"), ("profile", "default"), ("entry", "main.py"), ("source", source)],
        *[("stdin", "in"), ("arg", "a"), ("file", "d"), ("content", "1")],
    )
    assert submitted["digests"] == {"job": formats.salted(salt, job), "source": formats.salted(salt, source)}
    assert started["image"] == (IMAGE / "digest").read_text().strip()
    assert (started["engine"].split()[0], started["limits"]["memory_mb"]) == ("oci/crun", 512)
    assert finished["digests"]["stdout"] == formats.salted(salt, "1 \\é\n")
    changes = formats.fields(
        *[
            ("modified", "."),
            ("content", ""),
            ("attributes", '{"mode": "755", "type": "folder", "mtime": "8", "origin": "."}'),
        ],
        *[("added", "out"), ("content", "x"), ("attributes", '{"mode": "644", "mtime": "7"}')],
    )
    assert finished["digests"]["changes"] == formats.salted(salt, changes)


def test_the_documented_vectors_hold_here_and_in_the_database(db):
    for name in ("First event", "Second event"):
        v = formats.vector(name)
        parts = [
            v["chain"],
            int(v["number"]),
            int(v["time"]),
            v["kind"],
            v["actor"],
            v["body"],
            bytes.fromhex(v["previous"]),
        ]
        assert formats.event_hash(*parts).hex() == v["hash"]
        assert db.internals.event_hash(*parts).hex() == v["hash"]
    v = formats.vector("A job")
    job = formats.fields(*((name, v[name]) for name in ("language", "mode", "profile", "entry", "source", "stdin")))
    assert formats.salted(bytes.fromhex(v["salt"]), job) == v["job digest"]
    assert formats.salted(bytes.fromhex(v["salt"]), v["source"]) == v["source digest"]


def test_the_start_is_on_record_while_the_code_runs(alice):
    run_id = alice.start("print(1); import time; time.sleep(60)")
    assert [event.kind for event in alice.events(run_id)] == ["run.submitted", "execution.started"]
    alice.rows("select runmoat.cancel(%s)", run_id)
    alice.wait(run_id)
    assert alice.rows("select * from runmoat.verify_audit()") == []


@pytest.mark.parametrize("statement", FORBIDDEN_WRITES.values(), ids=FORBIDDEN_WRITES)
def test_triggers_stop_even_a_superuser_in_replica_mode(stack, db, statement):
    superuser = db.connect(stack.as_superuser())
    superuser.rows("set session_replication_role = replica")
    with pytest.raises(psycopg.errors.InsufficientPrivilege), superuser.connection.transaction(force_rollback=True):
        superuser.rows(statement)


# What is done to a run, and the fault that it must give.
TAMPERING = {
    "edit a body": (lambda internals, run: internals.replace_event_body(run, 2, "{}"), "does not match its hash"),
    "edit a time": (lambda internals, run: internals.shift_event_time(run, 3, "1 us"), "does not match its hash"),
    "delete an event": (lambda internals, run: internals.delete_event(run, 2), "is missing"),
    "cut the chain's tail": (lambda internals, run: internals.delete_event(run, 3), "has been deleted"),
    "swap the source": (lambda internals, run: internals.replace_source(run, "true"), "stored source"),
    "swap the output": (lambda internals, run: internals.replace_output(run, b"lie"), "stored output"),
    "swap the shown text": (lambda internals, run: internals.replace_shown_output(run, "lie"), "stored output"),
    "change the exit code": (lambda internals, run: internals.replace_exit_code(run, 9), "stored result"),
    "change the status": (lambda internals, run: internals.replace_status(run, "failed"), "stored result"),
    "swap a changed file": (lambda internals, run: internals.replace_changed_files(run, b"lie"), "stored output"),
    "change the labels": (lambda internals, run: internals.replace_labels(run, {"a": 1}), "labels differ"),
}


def test_verify_audit_finds_what_the_owner_changes(own_db):
    own_db.start_worker()
    owner = own_db.owner
    run_id = own_db.user().run("bash", "echo truth | tee file").id
    owner.rows("grant runmoat_auditor to current_user; set timezone = 'Asia/Kathmandu'; set datestyle = 'ISO, DMY'")
    assert owner.rows("select * from runmoat.verify_audit()") == []
    for name, (tamper, fault) in TAMPERING.items():
        with owner.connection.transaction(force_rollback=True):
            own_db.internals.disable_triggers()
            tamper(own_db.internals, run_id)
            faults = owner.rows("select * from runmoat.verify_audit() where run_id = %s", run_id)
            assert [f for f in faults if fault in f.fault], (name, faults)


def test_a_dump_restores_whole_with_its_principals(stack, own_db):
    worker = own_db.start_worker()
    user = own_db.user()
    finished = user.run("bash", "printf '\\0\\xff'")
    worker.stop()
    queued = user.submit("bash", "echo later")

    restored = Database(stack, stack.restore(own_db.url))
    try:
        again = restored.connect(psycopg.conninfo.make_conninfo(user.url, dbname=restored.owner.connection.info.dbname))
        assert again.get(finished.id) == finished
        restored.start_worker()
        assert again.wait(queued).stdout == "later\n"
        assert restored.owner.rows("select * from runmoat.verify_audit()") == []
    finally:
        restored.close()


def test_no_writer_can_fork_a_chain(own_db):
    run_id = own_db.user().submit("bash", "true")
    with pytest.raises(psycopg.errors.UniqueViolation):
        own_db.internals.begin_chain_again(run_id)

    own_db.internals.append_two_events_in_one_statement(run_id)
    with own_db.owner.connection.transaction(force_rollback=True):
        own_db.owner.rows("set transaction isolation level repeatable read; select count(*) from runmoat.runs")
        Internals(own_db.connect(own_db.url)).append_event(run_id, "first")
        with pytest.raises(psycopg.errors.UniqueViolation):
            own_db.internals.append_event(run_id, "second")
    auditor = own_db.user("runmoat_auditor")
    assert [event.kind for event in auditor.events(run_id)] == ["run.submitted", "x", "x", "first"]
    assert auditor.rows("select * from runmoat.verify_audit()") == []


def test_layout_and_refusals_are_as_documented(alice, api):
    run = alice.run(
        "bash", "printf '\\xff'; head -c 70000 /dev/zero >a; rm b; mkfifo c; echo >d; chmod +x d", files={"b": ""}
    )
    (chunk,) = alice.rows("select * from runmoat.output where run_id = %s", run.id)
    (refused,) = (change for change in api.get(f"/v1/runs/{run.id}/changes") if change["reason"])
    layout = (
        "changes 1 content 0 \nchanges 2 content  \nchanges 3 content  \nchanges 4 content  \nchanges 5 executable 1 \n"
        f"refusals 4 not_a_file {len(refused['reason'])} \nrepaired 1 1 3 \nstdout 1  1 {formats.microseconds(chunk.stored_at)}\n"
    )
    first, *_, last = alice.events(run.id)
    assert last.detail["digests"]["layout"] == formats.salted(first.salt, layout)
    assert last.detail["digests"]["refusals"] == formats.salted(
        first.salt, formats.fields(("not_a_file", refused["reason"]))
    )
