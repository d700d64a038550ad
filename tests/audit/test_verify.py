"""runmoat audit verify, against an owner who has turned the triggers off."""

import concurrent.futures
import select
import shutil
import socket

import pytest
from psycopg.conninfo import make_conninfo

from tests.support import formats
from tests.support.stack import Database, wait_until


@pytest.fixture(scope="module")
def sealed(stack):
    """An installation at rest, all of it anchored, and the run that each test goes for."""
    database = stack.new_database()
    notary = database.start_notary()
    worker = database.start_worker()
    user = database.user(memory_mb=100)
    user.submit("cobol", "x", on_refusal="record")
    user.rows("select runmoat.erase(%s)", user.run("bash", "echo gone | tee f").id)
    user.run("bash", None, files={"main.sh": "true"})
    user.run("bash", None, files={"a.bats": "@test a {\n true\n}"}, mode="test")
    notary.settle()
    victim = user.run(
        "bash",
        "echo truth | tee out; printf '\\xff' >&2; rm in",
        files={"in": "1"},
        args=["a", "b"],
        stdin="i",
        expected_stdout="truth",
    )
    user.run("bash", "exit 3")
    worker.stop()
    user.submit("bash", "still queued")
    notary.settle()
    notary.stop()
    yield database, notary, victim.id
    database.close()


@pytest.fixture
def owner(stack, sealed):
    """The owner of a restored copy, with every trigger off."""
    copy = Database(stack, stack.restore(sealed[0].url))
    copy.owner.rows("set search_path = runmoat_private")
    for table in ("events", "chains", "leaves", "checkpoints", "policy_versions"):
        copy.owner.rows(f"alter table {table} disable trigger user")
    yield copy.owner
    copy.close()


def test_an_untouched_log_verifies_after_dump_and_restore_in_another_time_zone(sealed, owner):
    report = sealed[1].verify(owner.url, PGTZ="Pacific/Chatham", PGDATESTYLE="German")
    assert report["faults"] == []
    assert report["events"] == report["sealed"] == report["anchored"] == owner.value("select count(*) from events")
    assert report["runs"] == 7


def test_of_several_hosts_a_silent_one_is_tried_once(sealed):
    notary = sealed[1]
    live = notary.auditor.connection.info
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = {"host": f"127.0.0.1,{live.host}", "port": f"{silent.getsockname()[1]},{live.port}"}
        assert notary.verify(make_conninfo(notary.auditor.url, connect_timeout=2, **hosts))["faults"] == []
        tries = 0
        while select.select([silent], [], [], 0)[0]:
            silent.accept()[0].close()
            tries += 1
    assert tries == 1


def test_the_twelve_connections_that_the_manual_asks_for_are_enough(sealed):
    database, notary, _ = sealed
    url = database.login("runmoat_auditor", name="limited_auditor")
    database.owner.rows("alter role limited_auditor connection limit 12")
    assert notary.verify(url)["faults"] == []


OF_RUN = "execution_id = (select execution_id from runs where id = @)"
DROP_RUN = "; ".join(
    [f"delete from {table} where {OF_RUN}" for table in ("output", "changes", "files", "jobs", "attempts")]
    + ["delete from executions where run_id = @", "delete from runs where id = @"]
)
APPEND = (
    "insert into events select chain_id, 4, at, 'run.erased', actor, '{}', hash, hash from events where chain_id = @ and number = 3;"
    "update events as e set hash = event_hash(e) where chain_id = @ and number = 4"
)
REHASH = "".join(
    f"; update events as e set previous_hash = (select hash from events where chain_id = @ and number = {n - 1})"
    f" where chain_id = @ and number = {n}; update events as e set hash = event_hash(e) where chain_id = @ and number = {n}"
    for n in (2, 3)
)
EDIT = "update events set body = replace(body, '100', '1') where chain_id = @ and number = 2"

TAMPERING = {
    "edit a field": (EDIT, 2, "does not match its hash"),
    "edit a time": (
        "update events set at = at - '1 us'::interval where chain_id = @ and number = 3",
        3,
        "does not match its hash",
    ),
    "delete an event": ("delete from events where chain_id = @ and number = 2", 2, "has been deleted"),
    "cut a chain's tail": ("delete from events where chain_id = @ and number = 3", 3, "has been deleted"),
    "reorder": (
        "update events set number = -number where chain_id = @ and number > 1; update events set number = 5 + number where number < 0",
        2,
        "does not match its hash",
    ),
    "insert": (APPEND, 4, "not in the log"),
    "recompute the chain": (EDIT + REHASH, 2, "differs from the one that was sealed"),
    "drop a run's rows": (DROP_RUN, 1, "has been deleted"),
    "drop a whole run": (
        DROP_RUN + "; delete from events where chain_id = @; delete from chains where id = @",
        1,
        "has been deleted",
    ),
    "swap the source": (f"update jobs set source = 'true' where {OF_RUN}", 1, "stored source"),
    "swap an argument": (f"update jobs set args = '{{ab}}' where {OF_RUN}", 1, "stored source"),
    "swap a file": (f"update files set content = '2' where {OF_RUN}", 1, "stored source"),
    "hide from a search by source": ("update executions set source_sha256 = null where run_id = @", 1, "stored source"),
    "swap the output": (f"update output set data = 'lie' where stream = 'stdout' and {OF_RUN}", 3, "stored output"),
    "swap the shown text": (f"update output set repaired = 'lie' where {OF_RUN}", 3, "stored output"),
    "drop a change": (f"delete from changes where path = 'in' and {OF_RUN}", 3, "stored output"),
    "add output under another attempt": (
        "alter table output drop constraint output_execution_id_attempt_fkey;"
        f"insert into output select execution_id, 2, number, stream, 'lie' from output where {OF_RUN}",
        3,
        "stored output",
    ),
    "hide a stream": (
        f"alter table output drop constraint output_stream_check; update output set stream = 'x' where stream = 'stderr' and {OF_RUN}",
        3,
        "stored output",
    ),
    "move output to a second execution": (
        "alter table output drop constraint output_execution_id_attempt_fkey;"
        "insert into executions select n.* from executions as e, jsonb_populate_record(e, jsonb_build_object('id', run_id, 'number', 2)) as n where e.run_id = @;"
        f"update output set execution_id = @ where {OF_RUN}",
        3,
        "differ from those recorded",
    ),
    "hide it from a search by principal": (
        "update chains set owner_id = null where id = @",
        1,
        "not stored under the principal",
    ),
    "change the grade": ("update executions set passed = false where run_id = @", 3, "stored result"),
    "change the status": ("update runs set status = 'failed' where id = @", 3, "stored result"),
    "blame another": (
        "update runs set principal_id = (select id from principals where id <> runs.principal_id limit 1) where id = @",
        1,
        "stored principal",
    ),
    "erase quietly": (
        f"update runs set salt = null where id = @; delete from jobs where {OF_RUN}",
        None,
        "no erasure is on record",
    ),
    "replace the database's own checks": (
        "create or replace function event_hash(p_event events) returns bytea language sql return p_event.hash;" + EDIT,
        2,
        "does not match its hash",
    ),
}


@pytest.mark.parametrize(("statements", "number", "message"), TAMPERING.values(), ids=TAMPERING)
def test_tampering_is_caught_and_its_event_named(sealed, owner, statements, number, message):
    _, notary, victim = sealed
    owner.rows(statements.replace("@", f"'{victim}'"))
    first = notary.verify(owner.url)["faults"][0]
    assert (first.get("chain_id"), first.get("number"), message in first["fault"]) == (str(victim), number, True), first


def rebuild_tree(owner):
    """What a thorough owner does after an edit: all is consistent again, but for what the notary signed."""
    rows = owner.rows(
        "select e.chain_id, e.number, e.hash from leaves as l join events as e using (chain_id, number) order by l.index"
    )
    leaves = [formats.leaf(row.hash) for row in rows]
    owner.rows("delete from leaves; delete from checkpoints")
    for index, row in enumerate(rows):
        widths = [1 << level for level in range(20) if (index + 1) % (1 << level) == 0]
        nodes = b"".join(formats.root_of(leaves[index + 1 - width : index + 1]) for width in widths)
        owner.rows("insert into leaves values (%s, %s, %s, %s)", index, row.chain_id, row.number, nodes)
    owner.rows(
        "update chains as c set (length, head) = (select number, hash from events where chain_id = c.id order by 1 desc limit 1)"
    )


def test_rebuilding_the_tree_unchanged_is_no_fault(sealed, owner):
    rebuild_tree(owner)
    assert sealed[1].verify(owner.url)["faults"] == []


@pytest.mark.parametrize("statements", [EDIT + REHASH, TAMPERING["drop a whole run"][0]], ids=["edit", "drop"])
def test_recomputing_every_hash_fools_the_database_but_not_the_anchors(sealed, owner, statements):
    _, notary, victim = sealed
    owner.rows(statements.replace("@", f"'{victim}'"))
    rebuild_tree(owner)
    assert owner.rows("select * from runmoat.verify_audit()") == []
    (fault,) = notary.verify(owner.url)["faults"]
    assert "an anchor" in fault["fault"]


def test_cutting_the_logs_tail_is_caught(sealed, owner):
    last = owner.value("select chain_id from leaves order by index desc limit 1")
    owner.rows(
        f"delete from queue; {TAMPERING['drop a whole run'][0]}; delete from leaves where chain_id = @; delete from checkpoints".replace(
            "@", f"'{last}'"
        )
    )
    assert "tail was cut" in sealed[1].verify(owner.url)["faults"][0]["fault"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("update log set epoch = 2", "anchors are in epoch 1"),
        ("update log set installation = gen_random_uuid()", "not the installation"),
        ("update checkpoints set note = replace(note, e'/1\\n', e'/2\\n')", "not signed"),
        (
            "update policy_versions set document = replace(document, '100', '1'), rules = replace(document, '100', '1')::jsonb",
            "policy",
        ),
        ("update principals set name = 'mallory'", "another name"),
        ("create policy hide on output as restrictive using (stream = 'stdout' or true)", "may hide rows"),
        ("alter policy readers on tasks using (false)", "may hide rows"),
        ("delete from leaves where index = 3", "the tree was altered"),
    ],
)
def test_tampering_with_the_log_itself_is_caught(sealed, owner, statement, message):
    owner.rows(statement)
    assert message in sealed[1].verify(owner.url)["faults"][0]["fault"]


def test_bad_anchors_and_wrong_keys_are_faults(stack, sealed, tmp_path):
    notary = sealed[1]
    oldest, *_, newest = sorted(shutil.copytree(notary.anchors, tmp_path / "anchors").iterdir())
    for content, message in [(oldest.read_text(), "another checkpoint"), ("x" * 9999, "overwritten or forged")]:
        newest.write_text(content)
        assert message in notary.verify(anchor_url=newest.parent)["faults"][0]["fault"]
    assert "no anchor" in notary.verify(anchor_url=tmp_path)["faults"][0]["fault"]
    assert "not signed" in notary.verify(notary_dir=stack.settings["state_dir"] / "notary")["faults"][0]["fault"]
    unreadable = stack.cli("audit", "verify", anchor_url=tmp_path / "none", check=False)
    assert (unreadable.returncode, "could not read the anchors" in unreadable.err) == (2, True)


def test_no_false_alarm_from_concurrent_writers_late_commits_and_retention(own_db):
    notary = own_db.start_notary()
    own_db.start_worker()
    late = own_db.user()

    def write(level):
        user = users[level]
        user.rows(f"set default_transaction_isolation = '{level}'")
        for n in range(25):
            run_id = user.submit("bash", f"echo {n}")
            if n % 5 == 0:
                user.rows("select runmoat.cancel(%s)", run_id)
        user.rows("call runmoat.wait_all('{}')")

    users = {
        level: own_db.user(retention="1 second") for level in ("read committed", "repeatable read", "serializable")
    }
    with late.connection.transaction(), concurrent.futures.ThreadPoolExecutor(3) as pool:
        early_id = late.submit("bash", "echo late")
        writers = [pool.submit(write, level) for level in users]
        notary.settle()
        while not all(writer.done() for writer in writers):
            assert notary.verify()["faults"] == []
        assert [writer.result() for writer in writers] == [None] * 3
        notary.settle()
    late.wait(early_id)
    wait_until(
        lambda: notary.auditor.value("select count(*) from runmoat.runs where erased") == 75, "retention has run"
    )
    notary.settle()
    report = notary.verify()
    assert (report["faults"], report["runs"], report["anchored"]) == ([], 76, report["events"])
    assert notary.auditor.rows("select * from runmoat.verify_audit()") == []


def test_the_output_of_a_lost_attempt_is_evidence_too(own_db):
    notary, user = own_db.start_notary(), own_db.user()
    lost = own_db.start_worker()
    run_id = user.start("print('first'); import time; time.sleep(1)")
    lost.stop()
    notary.settle()
    assert notary.verify()["faults"] == []
    own_db.start_worker()
    assert user.wait(run_id).status == "succeeded"
    assert notary.verify()["faults"] == []
    own_db.owner.rows("update runmoat_private.output set data = 'lie' where attempt = 1")
    assert "stored output" in notary.verify()["faults"][0]["fault"]
