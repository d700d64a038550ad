"""The last release's local stack, after the new binary's "runmoat up"."""

import json

import pytest
from psycopg.errors import InsufficientPrivilege, ObjectNotInPrerequisiteState, ProgramLimitExceeded, UniqueViolation

from tests.support.api import Api
from tests.support.stack import IMAGE, ROOT, wait_until
from tests.upgrade.catalogue import USERS_SCHEMA, assert_same_catalogue
from tests.upgrade.contents import QUERIES
from tests.upgrade.release import EVERY_BYTE, FULL_SOURCE, IDENTITY, TASK_PROGRAM


def bridge(old, secret):
    return Api(old.stack.status["bridge_url"], secret)


def test_the_schema_and_the_worker_are_the_new_ones(old, upgraded):
    (worker,) = old.owner.rows("select * from runmoat.workers where status = 'running'")
    assert str(worker.id) != upgraded.old_worker
    assert worker.image == (IMAGE / "digest").read_text().strip()
    assert old.owner.value("select runmoat.schema_version()") == len(list(ROOT.glob("schema/*.sql")))
    assert old.stack.json("migrate", database_url=old.stack.url)["changed"] is False


def test_views_and_functions_give_what_they_gave(old, released, upgraded):
    assert [name for name in QUERIES if not released.contents.rows[old.owner.name, name]] == []
    released.contents.assert_kept(upgraded.rows)


def test_the_catalogue_is_that_of_a_fresh_installation(old, stack):
    assert_same_catalogue(stack.url, old.stack.url)


def test_the_old_worker_finishes_the_run_that_it_held(old, upgraded):
    run = old.bob.wait(old.running)
    assert (run.status, run.stdout) == ("succeeded", "before\nafter\n")
    assert old.bob.changes(old.running)["made.txt"].after == b"made"
    ran = old.bob.row("select attempts, worker_id::text from runmoat.executions where run_id = %s", old.running)
    assert ran == (1, upgraded.old_worker)


def test_queued_runs_finish(old):
    full, plain = old.alice.wait(old.queued), old.bob.wait(old.queued_plain)
    assert (full.status, full.passed, full.reason) == ("succeeded", True, None)
    assert (plain.status, plain.stdout, plain.reason) == ("succeeded", "42\n", None)


def test_a_task_is_approved_and_finishes(old):
    assert old.alice.get(old.task).status == "awaiting_approval"
    old.alice.rows("select runmoat.approve(%s)", old.task)
    run = old.alice.wait(old.task)
    assert (run.status, run.source, run.stdout) == ("succeeded", f"{TASK_PROGRAM}\n", "fine\n")


def test_a_retry_with_an_old_idempotency_key_gives_the_old_run(old):
    assert old.alice.submit("python", FULL_SOURCE, **old.full_request, idempotency_key="full") == old.with_key
    assert old.bob.submit("bash", "echo plain", idempotency_key="plain") == old.plain_with_key
    with pytest.raises(UniqueViolation):
        old.bob.submit("bash", "echo another", idempotency_key="plain")


def test_an_old_run_is_replayed_and_passes_its_files_on(old):
    replay = old.alice.wait(old.alice.value("select runmoat.replay(%s)", old.with_files))
    assert (replay.status, replay.stdout_raw) == ("succeeded", EVERY_BYTE)
    assert old.alice.run("bash", "cat copy.bin", files_from=old.with_files).stdout_raw == b"\0\xff\r\n\xc3"


def test_the_policy_the_hold_and_the_suspension_still_apply(old):
    with pytest.raises(InsufficientPrivilege):
        old.alice.submit("javascript", "1")
    with pytest.raises(ProgramLimitExceeded):
        old.alice.submit("bash", "true", memory_mb=201)
    with pytest.raises(ObjectNotInPrerequisiteState):
        old.alice.rows("select runmoat.erase(%s)", old.held)
    with pytest.raises(InsufficientPrivilege):
        old.mallory.submit("bash", "true")


def test_a_key_works_and_a_revoked_one_does_not(old):
    run = bridge(old, old.key).post("/v1/runs", language="bash", source="echo keyed", wait=True)
    assert (run["principal"], run["stdout"]) == ("alice", "keyed\n")
    assert bridge(old, old.revoked_key).status("GET", "/v1/me") == 401


def test_a_token_keeps_its_run_its_files_and_its_budget(old):
    api, run_id = bridge(old, old.token.token), str(old.token.run_id)
    result = api.post("/v1/execute", language="bash", source="cat carried", files_from=run_id)
    assert (result["run_id"], result["stdout"], result["remaining"]["executions"]) == (run_id, "first\n", 1)
    assert api.status("POST", "/v1/execute", {"language": "python", "source": "1"}) == 403
    old.alice.rows("select runmoat.close(%s)", run_id)
    assert old.alice.wait(run_id).status == "succeeded"


def test_an_old_token_ends_with_the_key_that_made_it(old):
    assert bridge(old, old.token_of_key).status("GET", "/v1/token") == 200
    old.bob.rows("select runmoat.revoke_key(id) from runmoat.keys where name = 'makes a token'")
    assert bridge(old, old.token_of_key).status("GET", "/v1/token") == 401


def test_an_old_key_ends_with_the_identity_that_made_it(old):
    assert bridge(old, old.key_of_identity).get("/v1/me")["principal"]["name"] == "bob"
    assert old.owner.value("select runmoat.unlink_identity(%s, %s)", *IDENTITY)
    assert bridge(old, old.key_of_identity).status("GET", "/v1/me") == 401


def test_a_dashboard_sign_in_still_reads_and_writes(old):
    dashboard = old.db.connect((old.stack.settings["state_dir"] / "dashboard.url").read_text().strip())

    def ask(method, path, **secrets):
        request = {"method": method, "path": path, "secret": old.cookie, **secrets}
        return dashboard.row("select status, body from runmoat_dashboard.serve(%s, '')", request)

    assert json.loads(ask("GET", "/v1/me").body)["principal"]["name"] == "alice"
    assert ask("POST", "/v1/keys").status == 403
    assert ask("POST", "/v1/keys", write_secret=old.write_secret).status == 201


def test_the_local_user_can_now_make_tables(old):
    made = old.stack.cli("psql", "-qAt", "-c", "create table mine as select 7", "-c", "table mine")
    assert made.out == "7\n"


def test_a_dry_run_is_applied_by_its_id_to_the_folder_that_it_was_given(old, tmp_path):
    assert (old.project / "old.log").exists()
    old.stack.cli("apply", old.dry_run, "--yes", cwd=tmp_path)
    files = {path.name: path.read_bytes() for path in old.project.iterdir() if path.name != "clean.sh"}
    assert files == {"notes.txt": b"one\ntwo\n", "new.bin": b"\xff\0"}


def test_a_users_own_views_and_function_still_work(old):
    assert old.owner.rows(f"select * from {USERS_SCHEMA}.changed") == [("found",)]
    assert old.owner.rows(f"select * from {USERS_SCHEMA}.held") == [(old.held, "evidence\n")]
    assert old.owner.wait(old.owner.value(f"select {USERS_SCHEMA}.greet()")).stdout == "hello\n"


def test_the_old_receipt_holds_and_so_does_a_new_one_for_the_same_run(old, tmp_path):
    (tmp_path / "start.py").write_text(FULL_SOURCE)
    check = ["audit", "check", "-", "--key", old.backup / "public.key", "--source", tmp_path / "start.py"]
    new_receipt = old.stack.cli("audit", "receipt", old.with_key, database_url=old.alice.url).out
    for receipt in old.receipt, new_receipt:
        assert old.stack.json(*check, input=receipt)["status"] == "succeeded"
    assert json.loads(new_receipt)["digests"].items() >= json.loads(old.receipt)["digests"].items()


def test_the_audit_log_goes_on_and_verifies_with_the_old_key_and_anchors(old):
    for client, run_id in (old.alice, old.queued), (old.bob, old.queued_plain):
        client.wait(run_id)
    anchored = "select unsealed = 0 and anchored = sealed from runmoat.audit_status"
    wait_until(lambda: old.owner.value(anchored), "the new events are anchored")

    def anchors(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before, now = anchors(old.backup / "anchors"), anchors(old.stack.settings["state_dir"] / "anchors")
    assert before and before.items() < now.items()
    assert old.stack.json("audit", "verify", "--key", old.backup / "public.key")["faults"] == []
    assert old.owner.rows("select * from runmoat.verify_audit()") == []
