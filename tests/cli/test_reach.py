"""Commands go to the bridge that RUNMOAT_URL names, and not to the local stack."""

import json

import pytest

from tests.support.api import Api


@pytest.fixture
def remote(stack, own_db):
    """Runs a command as a client of another installation, through its bridge."""
    bridge = own_db.start_bridge()

    def call(client, *words, **options):
        return stack.cli(*words, url=bridge.url, api_key=Api.of(bridge.url, client).secret, **options)

    return call


def test_workers_are_listed_and_drained(own_db, remote):
    admin = own_db.user("runmoat_admin")
    assert "No worker is running" in remote(admin, "workers").out
    worker = own_db.start_worker()
    assert [row["id"] for row in json.loads(remote(admin, "workers", "--json").out)] == [str(worker.id)]
    assert json.loads(remote(admin, "workers", "drain", str(worker.id)[:8], "--wait", "--json").out) == []
    assert "stopped" in remote(admin, "workers", "--all").out
    assert remote(own_db.user(), "workers", check=False).returncode == 1


def test_metrics_are_that_installations(own_db, remote):
    own_db.user().submit_many(7)
    assert "runmoat_backlog 7\n" in remote(own_db.user("runmoat_monitor"), "metrics").out


def test_the_audit_log_is_searched_and_exported_across_pages(own_db, remote):
    alice, auditor = own_db.user(max_queued=20000), own_db.user("runmoat_auditor")
    (first, *_) = alice.submit_many(10050)
    own_db.start_notary().settle()
    found = json.loads(remote(auditor, "audit", "search", "--run", first, "--json").out)
    assert [(event["kind"], type(event["cursor"])) for event in found] == [("run.submitted", int)]
    cursors = [json.loads(line)["cursor"] for line in remote(auditor, "audit", "export").out.splitlines()]
    assert len(cursors) > 10050 and cursors == list(range(len(cursors)))
    table = remote(auditor, "audit", "search", "--limit", 10020)
    assert (len(table.out.splitlines()), "there may be more" in table.err) == (10021, True)


@pytest.mark.parametrize("action", ["search", "export"])
def test_a_suspended_auditor_is_refused_and_not_shown_an_empty_log(stack, own_db, action):
    auditor = own_db.user("runmoat_auditor")
    auditor.rows("select runmoat.create_key()")
    own_db.user("runmoat_admin").rows("select runmoat.suspend(%s)", auditor.name)
    done = stack.cli("audit", action, database_url=auditor.url, check=False)
    assert (done.returncode, "suspended" in done.err) == (1, True)


def test_a_command_that_needs_the_database_does_not_use_the_local_one_for_another_bridge(stack, own_db, remote):
    done = remote(own_db.user("runmoat_auditor"), "audit", "verify", check=False)
    assert (done.returncode != 0, "RUNMOAT_DATABASE_URL" in done.err) == (True, True)
    assert stack.cli("psql", "-Atc", "select 42", url=stack.status["bridge_url"]).out == "42\n"


def test_an_ordinary_key_is_told_what_it_does_not_get(own_db, remote):
    assert "only your own events" in remote(own_db.user(), "audit", "export").err
    assert remote(own_db.user("runmoat_auditor"), "audit", "export").err == ""
    done = remote(own_db.user(), "key", "create", "--admin", check=False)
    assert (done.returncode, done.out, "--admin" in done.err) == (1, "", True)
