"""From a question to containment: search, export, replay, suspend, pause, hold and erase."""

import hashlib
import json
import subprocess

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege, ObjectNotInPrerequisiteState

from tests.support.registry import Registry
from tests.support.stack import IMAGE, wait_until

SLEEPER = "print('up'); import time; time.sleep(90)"


def test_events_are_found_by_each_filter(stack, own_db):
    alice, bob, auditor = own_db.user(packages={"python": "any"}), own_db.user(), own_db.user("runmoat_auditor")
    with Registry() as registry:
        registry.wheel("top", "1.0", requires=["deep-dep"])
        registry.wheel("deep-dep", "6.6")
        first = own_db.start_worker(**registry.settings)
        suspect = alice.run("python", "import top", packages=["top"])
    first.stop()
    own_db.start_worker()
    other, queued = bob.run("bash", "true"), bob.submit("cobol", "x", on_refusal="record")

    def runs(*words, client=auditor):
        events = stack.json("audit", "search", *words, database_url=client.url)
        return {event["run_id"] for event in events} - {None}

    suspect_only = [
        ("--principal", alice.name),
        ("--principal", suspect.principal_id),
        ("--credential", alice.name),
        ("--worker", first.id),
        ("--package", "top"),
        ("--package", "Deep_Dep==6.6"),
        ("--run", suspect.id),
        ("--source-sha256", hashlib.sha256(b"import top").hexdigest()),
        ("--until", other.queued_at),
    ]
    for words in suspect_only:
        assert runs(*words) == {str(suspect.id)}, words
        assert words[0] == "--run" or runs(*words, client=bob) == set()
    assert runs("--since", other.queued_at) == {str(other.id), str(queued)}
    assert runs("--image", (IMAGE / "digest").read_text()[7:19]) == {str(suspect.id), str(other.id)}
    assert len(runs("--client", "127.0.0.0/8")) == 3
    for words in [("--client", "192.0.2.1"), ("--package", "deep-dep==1"), ("--image", "none"), ("--principal", "'")]:
        assert runs(*words) == set()
    assert "execution.started" in stack.cli("audit", "search", database_url=auditor.url).out


def test_an_export_from_a_cursor_misses_no_late_commit_and_repeats_nothing(stack, own_db):
    notary = own_db.start_notary()
    late, prompt = own_db.user(), own_db.user()

    def export(*words):
        notary.settle()
        return [
            json.loads(line)
            for line in stack.cli("audit", "export", *words, database_url=notary.auditor.url).out.splitlines()
        ]

    with late.connection.transaction():
        late_id = late.submit("bash", "true")
        prompt.submit("bash", "true")
        first = export()
    second = export("--after", first[-1]["cursor"])
    assert str(late_id) in {event["run_id"] for event in second}
    assert [event["cursor"] for event in first + second] == list(range(notary.status().sealed))


def test_replay_repeats_the_job_and_compares(db, alice, cli):
    source = 'cat - data >out; echo "$1"; ./tool'
    files = {"data": {"base64": "AP8="}, "tool": {"text": "#!/bin/sh\necho t", "executable": True}}
    original = alice.run(
        "bash", source, stdin="in", args=["x"], files=files, timeout="7 s", memory_mb=77, expected_stdout="x\nt"
    )
    compared = json.loads(cli("replay", original.id, "--json").out)
    assert (compared["same"], compared["results_differ"], compared["settings_differ"]) == (True, [], [])
    again = alice.get(compared["replay"])
    assert (again.passed, again.labels, alice.changes(again.id)["out"].after) == (
        True,
        {"replay_of": str(original.id)},
        b"in\0\xff",
    )

    done = cli("replay", alice.run("bash", "cat /proc/sys/kernel/random/uuid | tee f").id, check=False)
    assert (done.returncode, "The results differ: stdout, changes." in done.out) == (1, True), done.out
    assert db.user("runmoat_auditor", "runmoat_user").value("select runmoat.replay(%s)", original.id)
    with pytest.raises(psycopg.Error, match="run's memory_mb is 77"):
        db.user("runmoat_auditor", "runmoat_user", memory_mb=50).rows("select runmoat.replay(%s)", original.id)


def test_replay_says_when_the_image_differs(stack, own_db):
    user = own_db.user()
    worker = own_db.start_worker()
    original = user.run("bash", "echo same")
    worker.stop()
    (other := stack.folder / "other-image").mkdir()
    (other / "digest").write_text("sha256:other\n")
    for root in ("rootfs", "installer"):
        (other / root).symlink_to(IMAGE / root)
    own_db.start_worker(image=other)
    assert "Different: image.\nThe results are the same." in stack.cli("replay", original.id, database_url=user.url).out


def test_suspending_cancels_and_shuts_out_until_reinstated(stack, db, bob):
    suspect = db.user("runmoat_user", "runmoat_auditor", "runmoat_admin")
    running = suspect.start(SLEEPER, timeout="100 s")
    straggler = db.connect(suspect.url)
    with straggler.connection.transaction():
        unseen = straggler.submit("bash", "echo ran")
        assert "Suspended" in stack.cli("suspend", suspect.name, "--reason", "leaked").out
    assert [db.owner.wait(run).status for run in (running, unseen)] == ["cancelled"] * 2
    assert db.owner.get(unseen).started_at is None

    assert suspect.rows("select * from runmoat.runs") == suspect.rows("select * from runmoat.search_audit()") == []
    for call in [
        "submit('bash', 'true', on_refusal => 'record')",
        "reinstate(session_user)",
        "pause()",
        f"erase('{running}')",
        "set_policy('x', '{}')",
    ]:
        with pytest.raises(InsufficientPrivilege, match="suspended"):
            suspect.rows(f"select runmoat.{call}")
    assert bob.output("bash", "echo fine") == "fine\n"
    assert stack.json("suspend", suspect.name) == {"changed": False}
    stack.cli("reinstate", suspect.name)
    assert suspect.output("bash", "echo back") == "back\n"
    kinds = [
        e.kind
        for e in db.owner.rows("select * from runmoat.search_audit(principal => %s) where run_id is null", suspect.name)
    ]
    assert kinds == ["principal.created", "principal.suspended", "principal.reinstated"]
    assert "yourself" in stack.cli("suspend", "runmoat_owner", check=False).err


def test_pausing_stops_claims_and_loses_nothing(stack, own_db):
    own_db.start_worker()
    user, admin = own_db.user(), own_db.user("runmoat_admin")
    running = user.start("print('up'); import time; time.sleep(1.5)")
    stack.cli("pause", database_url=admin.url)
    waiting = user.submit("bash", "echo later")
    assert user.wait(running).status == "succeeded"
    assert (user.get(waiting).status, "paused" in user.get(waiting).reason) == ("queued", True)
    with pytest.raises(InsufficientPrivilege):
        user.rows("select runmoat.resume()")
    stack.cli("resume", database_url=admin.url)
    assert user.wait(waiting).stdout == "later\n"
    assert admin.value("select array_agg(kind order by at) from runmoat.audit_events where kind like 'claims.%'") == [
        "claims.paused",
        "claims.resumed",
    ]


def test_erasing_leaves_no_content_anywhere(stack, own_db):
    own_db.start_worker()
    user = own_db.user()
    secret = "needle-in-every-place"
    run = user.run(
        "bash",
        f"cat {secret} - | tee made-{secret} # {secret}",
        files={secret: secret},
        stdin=secret,
        args=[secret],
        labels={secret: secret},
        idempotency_key=secret,
        expected_stdout=secret,
        entry=f"{secret}.sh",
    )
    refused = user.submit(secret, secret, on_refusal="record")

    def traces():
        dump = subprocess.run([stack.program("pg_dump"), own_db.url], check=True, capture_output=True, text=True).stdout
        return sum(
            dump.count(form)
            for form in (secret, secret.encode().hex(), hashlib.sha256(run.source.encode()).hexdigest())
        )

    assert traces() > 10
    assert [user.value("select runmoat.erase(%s)", r) for r in (run.id, refused, run.id)] == [True, True, False]
    assert traces() == 0
    erased = user.get(run.id)
    assert (erased.erased, erased.status, erased.source, erased.stdout) == (True, "succeeded", None, "")
    assert user.rows("select * from runmoat.verify_audit()") == []
    for call in ("replay(%s)", "submit('bash', 'true', files_from => %s)"):
        with pytest.raises(psycopg.Error, match="erased|that has files"):
            user.rows(f"select runmoat.{call}", run.id)


def test_a_hold_stops_erasure_and_retention_until_it_is_released(stack, own_db):
    own_db.start_worker()
    user, admin = own_db.user(retention="1 second"), own_db.user("runmoat_admin")
    held, free = user.run("bash", "echo held").id, user.run("bash", "echo free").id
    running = user.start(SLEEPER, timeout="100 s")
    stack.cli("hold", held, "--reason", "case 7", database_url=admin.url)
    for client, run_id, message in [
        (user, held, "on hold"),
        (admin, held, "on hold"),
        (admin, running, "not finished"),
    ]:
        with pytest.raises(ObjectNotInPrerequisiteState, match=message):
            client.rows("select runmoat.erase(%s)", run_id)
    own_db.start_notary()
    wait_until(lambda: user.get(free).erased, "retention has run")
    assert (user.get(held).stdout, user.get(running).stdout) == ("held\n", "up\n")
    stack.cli("release", held, database_url=admin.url)
    wait_until(lambda: user.get(held).erased, "retention has run again")
    assert user.events(held)[-1].detail == {"why": "retention"}


@pytest.mark.parametrize("when", ["finished", "running"])
def test_an_old_snapshot_does_not_get_past_a_hold(db, alice, when):
    run_id = alice.start("print(1); import time; time.sleep(0.5)")
    admin = db.user("runmoat_admin")
    with admin.connection.transaction():
        if when == "finished":
            alice.wait(run_id)
        admin.rows("select runmoat.hold(%s)", run_id)
        alice.wait(run_id)
        alice.rows("begin isolation level repeatable read; select count(*) from runmoat.runs")
    with pytest.raises(psycopg.Error):
        alice.rows("select runmoat.erase(%s)", run_id)
    alice.rows("rollback")


def test_a_policy_can_keep_erasure_for_administrators(db):
    user = db.user(owners_erase=False)
    run_id = user.run("bash", "true").id
    with pytest.raises(InsufficientPrivilege, match="owners_erase"):
        user.rows("select runmoat.erase(%s)", run_id)
    assert db.user("runmoat_admin").value("select runmoat.erase(%s)", run_id)
    for rules in ({"retention": "0 days"}, {"retention": 30}, {"retention": None}, {"owners_erase": "no"}):
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            db.owner.rows("select runmoat.set_policy('bad', %s)", rules)


def test_last_is_ones_own_run_and_erasing_it_names_it_and_asks(stack, db, bob):
    """On the local stack, erase acts as the administrator, who can read every run."""
    mine = stack.cli("submit", "-l", "bash", input="echo mine").out.strip()
    db.owner.wait(mine)
    theirs = bob.run("bash", "echo theirs").id
    for answer in ("", "n\n"):
        done = stack.cli("erase", "last", input=answer, check=False)
        assert (done.returncode, mine in done.err, "echo mine" in done.err) == (1, True, True)
    assert "not confirmed" in stack.cli("erase", mine[:6], check=False).err
    assert not db.owner.get(mine).erased
    assert stack.json("hold", "last")["id"] == stack.json("release", "last")["id"] == mine
    assert {event["run_id"] for event in stack.json("audit", "search", "--run", "last")} == {mine, None}
    assert stack.cli("erase", "last", input="y\n").out == f"Erased run {mine}.\n"
    assert (db.owner.get(mine).erased, bob.get(theirs).erased) == (True, False)
    assert stack.cli("erase", theirs).out == f"Erased run {theirs}.\n"


def test_an_auditors_last_is_its_own(stack, db, bob):
    auditor = db.user("runmoat_user", "runmoat_auditor", "runmoat_admin")
    bob.run("bash", "true")
    key = auditor.value("select runmoat.create_key()")
    ways = [{"database_url": auditor.url}, {"url": stack.status["bridge_url"], "api_key": key}]
    assert all("you have no run" in stack.cli("erase", "-y", "last", check=False, **way).err for way in ways)
    mine = auditor.run("bash", "true").id
    bob.run("bash", "true")
    assert [stack.json("show", "last", **way)["id"] for way in ways] == [str(mine)] * 2
