"""A large file is stored once for its principal, sent once to a worker, and destroyed with the last run that holds it."""

import base64
import hashlib
import random

import pytest
from psycopg.errors import InvalidParameterValue

from tests.support import formats
from tests.support.bare_worker import BareWorker
from tests.support.stack import wait_until

SIZE = 300_000
DATA = random.Random(1).randbytes(SIZE)
FILES = {"data": {"base64": base64.b64encode(DATA).decode()}}
SUM = f"{hashlib.sha256(DATA).hexdigest()}  data\n"


def finished_with(db, user, count=1):
    """The ids of runs that were given the large file, and have ended with no container."""
    worker = BareWorker(db)
    ids = [user.submit("bash", "true", files=FILES) for _ in range(count)]
    worker.finish(worker.claim(count))
    return ids


def erase(user, run_id):
    assert user.value("select runmoat.erase(%s)", run_id)


def test_it_is_stored_once_however_it_is_passed_on(own_db):
    own_db.start_worker()
    user = own_db.user()
    first = user.run("bash", "cp data copy; cat copy >same; cat same >data; rm same", files=FILES)
    assert list(user.changes(first.id)) == ["copy"]
    second = user.run("bash", "sha256sum data", files_from=first.id)
    again = user.run("bash", "sha256sum data", files=FILES)
    replay = user.wait(user.value("select runmoat.replay(%s)", second.id))
    assert [run.stdout for run in (second, again, replay)] == [SUM] * 3
    assert own_db.internals.large_files() == [SIZE]

    grown = user.run("bash", "echo >>data", files_from=second.id)
    assert (user.changes(grown.id)["data"].before, user.changes(grown.id)["data"].after) == (DATA, DATA + b"\n")
    assert dict(user.rows("select path, content from runmoat.files(%s)", grown.id))["copy"] == DATA
    assert own_db.internals.large_files() == [SIZE, SIZE + 1]
    assert user.rows("select * from runmoat.verify_audit()") == []


@pytest.mark.parametrize("size", [65535, 65536])
def test_on_either_side_of_the_size_every_form_of_file_arrives_and_is_hashed_as_documented(alice, size):
    script = ("wc -c <text; wc -c <object; ./object; #".ljust(size - 1, "x") + "\n").encode()
    tool = b"#!/bin/sh\necho ran #".ljust(size, b"x")
    text = "é" * (size // 2) + "x" * (size % 2)
    files = {
        "main.sh": {"base64": base64.b64encode(script).decode()},
        "object": {"text": tool.decode(), "executable": True},
        "text": text,
    }
    run = alice.run("bash", None, files=files)
    assert (run.stdout, run.source) == (f"{size}\n{size}\nran\n", script.decode())

    def content(data):
        return ("content_sha256", hashlib.sha256(data).digest()) if size >= 65536 else ("content", data)

    job = formats.fields(
        *[("language", "bash"), ("mode", "run"), ("profile", "default"), ("entry", "main.sh"), ("source", script)],
        *[("stdin", ""), ("file", "main.sh"), content(script), ("executable", "object"), content(tool)],
        *[("file", "text"), content(text.encode())],
    )
    first = alice.events(run.id)[0]
    assert first.detail["digests"] == {
        "job": formats.salted(first.salt, job),
        "source": formats.salted(first.salt, script),
    }
    with pytest.raises(InvalidParameterValue, match="different contents"):
        alice.submit("bash", "true", files=files)


def test_a_worker_is_not_sent_a_file_that_it_holds_but_is_sent_another_principals_equal_one(own_db):
    own_db.start_worker()
    alice, bob = own_db.user(), own_db.user()
    given = alice.run("bash", "tac data >made", files=FILES)
    alice_again = alice.submit("bash", "sha256sum data", files_from=given.id)
    assert alice.wait(alice_again).stdout == SUM

    # From here on, whatever the database sends is wrong, so a run succeeds only with what the worker already holds.
    own_db.owner.rows("select runmoat.pause()")
    cached, fetched = (
        alice.submit("bash", "sha256sum data", files_from=given.id),
        bob.submit("bash", "true", files=FILES),
    )
    assert len(own_db.internals.large_files()) == 3
    own_db.internals.replace_large_files(b"lie")
    own_db.owner.rows("select runmoat.resume()")
    assert alice.wait(cached).stdout == SUM
    assert (bob.wait(fetched).reason_code, bob.get(fetched).wall_ms) == ("refused_by_worker", None)


def test_files_that_are_together_larger_than_the_workers_cache_all_arrive(own_db):
    own_db.start_worker(file_cache_mb=1)
    user = own_db.user()
    files = {name: name * 700_000 for name in "abc"}
    runs = [user.submit("bash", "cat a b c | tr -s abc", files=files) for _ in range(4)]
    assert [user.wait(run_id).stdout for run_id in runs] == ["abc"] * 4


def test_a_file_that_cannot_be_fetched_is_our_failure_and_holds_nothing_up(own_db):
    own_db.internals.refuse_to_send_files()
    own_db.start_worker()
    user = own_db.user()
    stuck = user.submit("bash", "true", files=FILES)
    assert user.output("bash", "echo fine") == "fine\n"
    assert user.wait(stuck).status == "sandbox_error"


def test_a_worker_can_fetch_only_the_files_of_an_attempt_that_it_holds(own_db):
    user, worker, other = own_db.user(), BareWorker(own_db), BareWorker(own_db)
    user.submit("bash", "true", files=FILES)
    user.submit("bash", "true")
    holding, plain = worker.claim(2)
    assert len(holding.job) < 1000

    def fetch(by, claim):
        query = "select runmoat_worker.fetch_file(%s, %s, %s)"
        return by.client.value(query, by.id, claim.attempt_id, hashlib.sha256(DATA).digest())

    assert (fetch(worker, holding), fetch(worker, plain), fetch(other, holding)) == (DATA, None, None)
    worker.finish([holding])
    assert fetch(worker, holding) is None


def test_erasure_destroys_it_with_its_last_run_and_leaves_another_principals(own_db):
    alice, bob = own_db.user(), own_db.user()
    first, second = finished_with(own_db, alice, 2)
    finished_with(own_db, bob)
    erase(alice, first)
    assert own_db.internals.large_files() == [SIZE, SIZE]
    assert alice.value("select content from runmoat.files(%s) where path = 'data'", second) == DATA
    erase(alice, second)
    assert own_db.internals.large_files() == [SIZE]
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_two_erasures_that_do_not_see_each_other_leave_nothing(own_db, isolation):
    user = own_db.user()
    runs, clients = finished_with(own_db, user, 2), [user, own_db.connect(user.url)]
    for client, run_id in zip(clients, runs, strict=True):
        client.rows(f"begin isolation level {isolation}")
        erase(client, run_id)
    for client in clients:
        client.rows("commit")
    notary = own_db.start_notary()
    wait_until(lambda: own_db.internals.large_files() == [], "the notary has deleted it")
    notary.settle()
    assert notary.verify()["faults"] == []


@pytest.mark.parametrize("ending", ["commit", "rollback"])
@pytest.mark.parametrize("first", ["submit", "erase"])
def test_an_erasure_and_a_run_that_takes_the_file_wait_for_nothing_and_lose_nothing(own_db, first, ending):
    user = own_db.user()
    (old,) = finished_with(own_db, user)
    left_open, taken = own_db.connect(user.url), []
    actions = {
        "submit": lambda c: taken.append(c.submit("bash", "true", files_from=old)),
        "erase": lambda c: erase(c, old),
    }
    user.rows("set lock_timeout = '5 s'")
    left_open.rows("begin")
    actions.pop(first)(left_open)
    actions.popitem()[1](user)
    left_open.rows(ending)

    own_db.start_notary()
    kept = [
        run_id for run_id in [old, *taken] if user.rows("select from runmoat.runs where id = %s and not erased", run_id)
    ]
    wait_until(lambda: bool(own_db.internals.large_files()) == bool(kept), "it is stored only if a run holds it")
    for run_id in kept:
        assert user.value("select content from runmoat.files(%s) where path = 'data'", run_id) == DATA
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


def test_a_worker_does_not_wait_for_a_user_who_is_storing_the_same_bytes(own_db):
    own_db.start_worker()
    user = own_db.user()
    user.run("bash", "true")
    left_open = own_db.connect(user.url)
    with left_open.connection.transaction():
        left_open.submit("bash", "true", files={"zeros": "0" * SIZE})
        assert user.run("python", f"open('zeros', 'w').write('0' * {SIZE})").status == "succeeded"


def test_a_runs_first_event_names_the_run_that_its_files_came_from(alice):
    first = alice.run("bash", "echo 1 >f").id
    heir, replay = alice.run("bash", "cat f", files_from=first).id, alice.value("select runmoat.replay(%s)", first)
    named = [alice.events(run_id)[0].detail.get("files_from") for run_id in (first, heir, replay)]
    assert named == [None, str(first), str(first)]
