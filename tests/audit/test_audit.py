"""The hash chains, inside the database."""

import psycopg
import pytest

from tests.support import formats
from tests.support.stack import IMAGE, Database


def test_a_runs_chain_says_what_ran_and_is_recomputed_outside(alice):
    source = "print(open('d').read(), '\\\\é'); open('out', 'w').write('x')"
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
    assert finished["digests"]["changes"] == formats.salted(salt, formats.fields(("added", "out"), ("content", "x")))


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
        in_database = db.owner.value(
            "select runmoat_private.event_hash((%s::uuid, %s::int, 'epoch'::timestamptz + (%s || ' us')::interval,"
            " %s, %s, %s, %s, null)::runmoat_private.events)",
            *parts,
        )
        assert in_database.hex() == v["hash"]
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


@pytest.mark.parametrize(
    "statement",
    [
        "update runmoat_private.events set kind = 'x'",
        "delete from runmoat_private.events",
        "truncate runmoat_private.events",
        "update runmoat_private.chains set length = 0",
        "delete from runmoat_private.chains",
        "update runmoat_private.policy_versions set rules = '{}'",
        "insert into runmoat_private.events (chain_id, at, kind, actor, body)"
        " select id, now(), 'x', 'x', '{}' from runmoat_private.chains",
    ],
)
def test_triggers_stop_even_a_superuser_in_replica_mode(stack, db, statement):
    superuser = db.connect(stack.as_superuser())
    superuser.rows("set session_replication_role = replica")
    with pytest.raises(psycopg.errors.InsufficientPrivilege), superuser.connection.transaction(force_rollback=True):
        superuser.rows(statement)


TAMPERING = {
    "update runmoat_private.events set body = '{}' where number = 2": "does not match its hash",
    "update runmoat_private.events set at = at + '1 us' where number = 3": "does not match its hash",
    "delete from runmoat_private.events where number = 2": "is missing",
    "delete from runmoat_private.events where number = 3": "does not end at its recorded head",
    "delete from runmoat_private.chains where length = 3": "has no chain",
    "update runmoat_private.jobs set source = 'true'": "stored source",
    "update runmoat_private.output set data = 'lie'": "stored result",
    "update runmoat_private.output set repaired = 'lie'": "stored result",
    "update runmoat_private.executions set exit_code = 9": "stored result",
    "update runmoat_private.runs set status = 'failed'": "stored result",
    "update runmoat_private.changes set content = 'lie'": "stored result",
    "update runmoat_private.runs set labels = '{\"a\": 1}'": "labels differ",
}


def test_verify_audit_finds_what_the_owner_changes(own_db):
    own_db.start_worker()
    owner = own_db.owner
    run_id = own_db.user().run("bash", "echo truth | tee file").id
    owner.rows("grant runmoat_auditor to current_user; set timezone = 'Asia/Kathmandu'; set datestyle = 'ISO, DMY'")
    assert owner.rows("select * from runmoat.verify_audit()") == []
    for statement, fault in TAMPERING.items():
        with owner.connection.transaction(force_rollback=True):
            owner.rows("alter table runmoat_private.events disable trigger user")
            owner.rows("alter table runmoat_private.chains disable trigger user")
            owner.rows(statement)
            faults = owner.rows("select * from runmoat.verify_audit() where run_id = %s", run_id)
            assert [f for f in faults if fault in f.fault], (statement, faults)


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


def test_two_events_in_one_statement_cannot_fork_a_chain(own_db):
    run_id = own_db.user().submit("bash", "true")
    with pytest.raises(psycopg.errors.UniqueViolation):
        own_db.owner.rows(
            "insert into runmoat_private.events (chain_id, kind, actor, body)"
            " select %s, 'x', 'x', '{}' from generate_series(1, 2)",
            run_id,
        )
