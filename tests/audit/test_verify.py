"""runmoat audit verify, against an owner who has turned the triggers off."""

import concurrent.futures
import select
import shutil
import socket

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.internals import Internals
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


@pytest.fixture(scope="module")
def restored(stack, sealed):
    return stack.restore(sealed[0].url)


@pytest.fixture
def copy(stack, restored):
    """A restored copy, with every trigger off."""
    copy = Database(stack, stack.copy(restored))
    copy.internals.disable_triggers()
    yield copy
    copy.close()


def test_an_untouched_log_verifies_after_dump_and_restore_in_another_time_zone(sealed, copy):
    report = sealed[1].verify(copy.url, PGTZ="Pacific/Chatham", PGDATESTYLE="German")
    assert report["faults"] == []
    assert report["events"] == report["sealed"] == report["anchored"] == copy.internals.event_count()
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


def test_the_eleven_connections_that_the_manual_asks_for_are_enough(sealed):
    database, notary, _ = sealed
    url = database.login("runmoat_auditor", name="limited_auditor")
    database.owner.rows("alter role limited_auditor connection limit 11")
    assert notary.verify(url)["faults"] == []


def edit(internals, run):
    internals.edit_event_body(run, 2, "100", "1")


def edit_and_rehash(internals, run):
    edit(internals, run)
    internals.rehash_chain(run)


def edit_and_blind_the_database(internals, run):
    internals.make_database_accept_any_hash()
    edit(internals, run)


# What is done to a run, the event that the first fault must name, and what it must say.
TAMPERING = {
    "edit a field": (edit, 2, "does not match its hash"),
    "edit a time": (lambda internals, run: internals.shift_event_time(run, 3, "-1 us"), 3, "does not match its hash"),
    "delete an event": (lambda internals, run: internals.delete_event(run, 2), 2, "has been deleted"),
    "cut a chain's tail": (lambda internals, run: internals.delete_event(run, 3), 3, "has been deleted"),
    "reorder": (lambda internals, run: internals.swap_events(run, 2, 3), 2, "does not match its hash"),
    "insert": (lambda internals, run: internals.forge_event(run, 4, "run.erased"), 4, "not in the log"),
    "recompute the chain": (edit_and_rehash, 2, "differs from the one that was sealed"),
    "drop a run's rows": (Internals.delete_run, 1, "has been deleted"),
    "drop a whole run": (Internals.delete_run_and_events, 1, "has been deleted"),
    "swap the source": (lambda internals, run: internals.replace_source(run, "true"), 1, "stored source"),
    "swap an argument": (lambda internals, run: internals.replace_args(run, ["ab"]), 1, "stored source"),
    "swap a file": (lambda internals, run: internals.replace_files(run, b"2"), 1, "stored source"),
    "hide from a search by source": (Internals.hide_from_search_by_source, 1, "stored source"),
    "swap the output": (lambda internals, run: internals.replace_output(run, b"lie"), 3, "stored output"),
    "swap the shown text": (lambda internals, run: internals.replace_shown_output(run, "lie"), 3, "stored output"),
    "drop a change": (lambda internals, run: internals.delete_change(run, "in"), 3, "stored output"),
    "add output under another attempt": (lambda internals, run: internals.add_output_under_another_attempt(run, b"lie"), None, "no event records"),
    "hide a stream": (lambda internals, run: internals.hide_stream(run, "stderr"), 3, "stored output"),
    "move output to a second execution": (Internals.move_output_to_a_second_execution, None, "differ from those recorded"),
    "disguise the input": (Internals.disguise_stdin, 1, "stored source"),
    "change the grade": (lambda internals, run: internals.replace_grade(run, False), 3, "stored result"),
    "change the status": (lambda internals, run: internals.replace_status(run, "failed"), 3, "stored result"),
    "blame another": (Internals.give_to_another_principal, 1, "stored principal"),
    "erase quietly": (Internals.erase_without_an_event, None, "no erasure is on record"),
    "replace the database's own checks": (edit_and_blind_the_database, 2, "does not match its hash"),
}  # fmt: skip


@pytest.mark.parametrize(("tamper", "number", "message"), TAMPERING.values(), ids=TAMPERING)
def test_tampering_is_caught_and_its_event_named(sealed, copy, tamper, number, message):
    _, notary, victim = sealed
    tamper(copy.internals, victim)
    first = notary.verify(copy.url)["faults"][0]
    assert (first.get("chain_id"), first.get("number"), message in first["fault"]) == (str(victim), number, True), first


def test_rebuilding_the_tree_unchanged_is_no_fault(sealed, copy):
    copy.internals.rebuild_tree()
    assert sealed[1].verify(copy.url)["faults"] == []


@pytest.mark.parametrize("tamper", [edit_and_rehash, Internals.delete_run_and_events], ids=["edit", "drop"])
def test_recomputing_every_hash_fools_the_database_but_not_the_anchors(sealed, copy, tamper):
    _, notary, victim = sealed
    tamper(copy.internals, victim)
    copy.internals.rebuild_tree()
    assert copy.owner.rows("select * from runmoat.verify_audit()") == []
    (fault,) = notary.verify(copy.url)["faults"]
    assert "an anchor" in fault["fault"]


def test_cutting_the_logs_tail_is_caught(sealed, copy):
    copy.internals.cut_tail_of_log()
    assert "tail was cut" in sealed[1].verify(copy.url)["faults"][0]["fault"]


LOG_TAMPERING = {
    "change the epoch": (lambda internals: internals.replace_epoch(2), "anchors are in epoch 1"),
    "change the installation": (Internals.replace_installation_id, "not the installation"),
    "edit the checkpoints": (lambda internals: internals.edit_checkpoints("/1\n", "/2\n"), "not signed"),
    "edit a policy": (lambda internals: internals.edit_policy_versions("100", "1"), "policy"),
    "rename the principals": (
        lambda internals: internals.rename_principals("mallory"),
        "differs from its events in: name",
    ),
    "add a row policy": (Internals.add_row_policy, "may hide rows"),
    "alter a row policy": (Internals.alter_row_policy, "may hide rows"),
    "delete a leaf": (lambda internals: internals.delete_leaf(3), "the tree was altered"),
}


@pytest.mark.parametrize(("tamper", "message"), LOG_TAMPERING.values(), ids=LOG_TAMPERING)
def test_tampering_with_the_log_itself_is_caught(sealed, copy, tamper, message):
    tamper(copy.internals)
    assert message in sealed[1].verify(copy.url)["faults"][0]["fault"]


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
    own_db.internals.replace_output(run_id, b"lie", attempt=1)
    assert "stored output" in notary.verify()["faults"][0]["fault"]
