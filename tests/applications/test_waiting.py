"""Runs that wait for another, or for a time."""

import datetime
import json

from tests.support.bare_worker import BareWorker, report
from tests.support.registry import ANY, Registry
from tests.support.sessions import Session, refusal
from tests.support.stack import wait_until


def from_now(**time):
    return datetime.datetime.now(datetime.UTC) + datetime.timedelta(**time)


def codes(user, ids):
    return [(run.status, run.reason_code) for run in map(user.get, ids)]


def pair(user, first, second, language="bash", **named):
    """Runs the second after the first and with its files. The first cannot have ended when the second is submitted."""
    with user.connection.transaction():
        earlier = user.submit("bash", first)
        later = user.submit(language, second, after=earlier, files_from=earlier, **named)
    return user.wait(later)


def test_a_run_starts_no_sooner_than_its_time_or_the_end_of_the_one_before(alice):
    slow, time = alice.submit("bash", "sleep 1"), from_now(seconds=3)
    ids = [
        alice.submit("bash", "true", **named)
        for named in ({"after": slow}, {"start_at": time}, {"after": slow, "start_at": time})
    ]
    assert [code for _, code in codes(alice, ids)] == ["awaiting_run", "awaiting_time", "awaiting_run"]
    following, timed, both = map(alice.wait, ids)
    assert alice.get(slow).finished_at <= following.started_at and time <= min(timed.started_at, both.started_at)
    assert (both.after, both.start_at, both.status) == (slow, time, "succeeded")
    at_once = alice.run("bash", "true", after=slow, start_at=time)
    assert [event.kind for event in alice.events(at_once.id)][1] == "execution.started"


def test_a_cancel_or_a_failure_reaches_all_that_follow_and_nothing_else(own_db):
    user, worker = own_db.user(), BareWorker(own_db)
    failing, head = user.submit("bash", "false"), user.submit("bash", "true", start_at=from_now(days=1))
    chain = [head]
    for _ in range(30):
        chain.append(user.submit("bash", "true", after=chain[-1], start_at=from_now(days=2)))
    fan = user.value(
        "select array_agg(runmoat.submit('bash', 'true', after => %s)) from generate_series(1, 500)", failing
    )
    worker.announce()
    user.rows("select runmoat.cancel(%s) and runmoat.cancel(%s)", chain[10], fan[0])
    (claim,) = worker.claim(10)
    worker.store([report(claim, [0, 0], result={"status": "failed", "exit_code": 1})])
    wait_until(lambda: not worker.heartbeat()["again"] and user.get(chain[-1]).finished_at, "all is settled")
    assert (
        codes(user, chain[9:])
        == [("queued", "awaiting_run"), ("cancelled", "cancelled")] + [("cancelled", "after_failed")] * 20
    )
    assert set(codes(user, fan[1:])) == {("cancelled", "after_failed")}
    assert user.get(fan[1]).reason == f"Cancelled, because it was to follow run {failing}, which ended as failed."
    assert "runmoat_backlog 0\n" in own_db.owner.value("select runmoat.metrics()")
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


def test_a_follower_whose_submit_commits_after_the_end_was_announced_still_runs(own_db):
    user, worker = own_db.user(), BareWorker(own_db)
    first = user.submit("bash", "true")
    worker.client.rows("set lock_timeout = '5 s'")
    with user.connection.transaction():
        second = user.submit("bash", "true", after=first)
        worker.finish(worker.claim(1))
        worker.announce()
    worker.heartbeat()
    assert [claim.run_id for claim in worker.claim(5)] == [second]


def test_a_follower_takes_the_files_with_its_own_changes_to_them(alice):
    large = "x" * 70000
    first = "echo -n 1 >kept; echo 2 >gone; echo 3 >over; head -c 80000 /dev/zero >big; echo 'print(42)' >main.py"
    files = {"gone": None, "over": "4", "large": large, "tool": {"text": "echo -n 5", "executable": True}}
    run = pair(
        alice,
        first,
        'cat kept over -; ./tool; echo " $1 $A"; ls; wc -c <big',
        files=files,
        stdin="6",
        args=["a"],
        env={"A": "b"},
    )
    assert run.stdout.split() == [
        "1465",
        "a",
        "b",
        "big",
        "kept",
        "large",
        "main.py",
        "main.sh",
        "over",
        "tool",
        "80000",
    ]
    assert pair(alice, first, None, "python").stdout == "42\n"
    assert pair(alice, first, None, "python", grade={"cases": [{"expected_stdout": "42"}]}).verdict == "accepted"
    missing = pair(alice, first, None, "python", entry="nothing.py", files={"large": large})
    assert (missing.status, missing.reason_code) == ("refused", "no_entry")
    assert pair(alice, "exit 1", "true").reason_code == "after_failed"
    assert alice.rows("select * from runmoat.verify_audit()") == []


def test_a_follower_inherits_only_so_many_paths(alice):
    assert pair(alice, "seq 9000 | xargs mkdir", "ls | wc -l", timeout="60 s").stdout == "9001\n"
    assert "at most 10000" in pair(alice, "seq 10001 | xargs mkdir", "true").reason


def test_a_followers_receipt_proves_the_source_that_it_inherited(alice, cli, stack, tmp_path):
    run = pair(alice, "printf 'print(42)' >main.py", None, "python")
    (tmp_path / "main.py").write_text("print(42)")
    receipt = wait_until(lambda: alice.value("select runmoat.receipt(%s)::text", run.id), "it is sealed")
    (tmp_path / "receipt.json").write_text(receipt)
    stack.cli("audit", "check", tmp_path / "receipt.json", "--source", tmp_path / "main.py")


def test_a_follower_reads_a_manifest_that_the_first_run_wrote(own_db, tmp_path):
    with Registry() as registry:
        registry.wheel("tool", "1.0")
        own_db.start_worker(layer_dir=tmp_path / "layers", **registry.settings)
        user, bound = own_db.user(packages=ANY), own_db.user()
        steps = "echo tool >requirements.txt", "import tool; print(tool.version)", "python"
        assert pair(user, *steps, packages=["requirements.txt"]).stdout == "1.0\n"
        assert pair(bound, *steps, packages=["requirements.txt"]).reason_code == "package_not_allowed"
        assert refusal(pair, bound, *steps, packages=["tool"]) == "package_not_allowed"
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


def test_what_cannot_wait_is_refused(db, bob):
    user = db.user(max_queued=2)
    theirs = bob.submit("bash", "true")
    assert refusal(user.submit, "bash", "true", after=theirs) == "bad_after"
    for time in "infinity", "-infinity", from_now(days=400):
        assert refusal(user.submit, "bash", "true", start_at=time) == "bad_start_at"
    with Session(bob) as session:
        assert refusal(session.submit, "1", after=theirs) == "bad_cell"
    ids = [user.submit("bash", "true", start_at=from_now(days=1)) for _ in range(2)]
    assert refusal(user.submit, "bash", "true", start_at=from_now(days=1)) == "over_max_queued"
    db.owner.rows("select runmoat.suspend(%s)", user.name)
    assert [db.owner.wait(run_id).status for run_id in ids] == ["cancelled"] * 2


def test_waiting_over_http_and_from_the_command_line(api, cli):
    first = api.post("/v1/runs", language="bash", source="echo hi >f", start_at=from_now(seconds=1).isoformat())
    assert first["reason_code"] == "awaiting_time"
    following = cli("run", "-l", "bash", "--after", first["id"], "--files-from", first["id"], "-", input="cat f")
    assert following.out == "hi\n"
    past = json.loads(cli("run", "-l", "bash", "--start-at", "2020-01-01 12:00", "--json", input="true").out)
    assert past["start_at"] == "2020-01-01T12:00:00+00:00"
    assert api.status("POST", "/v1/runs", {"language": "bash", "source": "true", "start_at": "soon"}) == 400
