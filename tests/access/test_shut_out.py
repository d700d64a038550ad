"""Whoever has lost their key, their login, their role or their standing is out, by every way in."""

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege, InvalidAuthorizationSpecification

from tests.support.api import Api
from tests.support.internals import Internals
from tests.support.stack import wait_until

HELLO = {"language": "bash", "source": "echo hello"}


def revoke(db, user, key):
    user.rows("select runmoat.revoke_key(id) from runmoat.keys where name = %s", key)


ENDINGS = {
    "the key is revoked": lambda db, user: revoke(db, user, "child"),
    "the key's parent is revoked": lambda db, user: revoke(db, user, "parent"),
    "the login is past its VALID UNTIL": lambda db, user: db.owner.rows(
        f"alter role {user.name} valid until '2020-1-1'"
    ),
    "the login is disabled": lambda db, user: db.owner.rows(f"alter role {user.name} nologin"),
    "the role is revoked": lambda db, user: db.owner.rows(f"revoke runmoat_user from {user.name}"),
}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
def test_a_key_and_its_tokens_end_together(stack, db, alice, end):
    url = stack.status["bridge_url"]
    parent = Api(url, alice.value("select runmoat.create_key('parent')"))
    key = Api(url, parent.post("/v1/keys", name="child")["key"])
    opened = key.post("/v1/tokens")
    tokens = [Api(url, opened["token"]), Api(url, key.post(f"/v1/runs/{opened['run_id']}/renew")["token"])]
    assert [token.post("/v1/execute", **HELLO)["stdout"] for token in tokens] == ["hello\n"] * 2
    end(db, alice)
    assert key.status("GET", "/v1/runs") in (401, 403)
    assert [(t.status("POST", "/v1/execute", HELLO), t.status("GET", "/v1/token")) for t in tokens] == [(401, 401)] * 2
    assert db.owner.value("select count(*) from runmoat.executions where run_id = %s", opened["run_id"]) == 2


def test_a_token_expires_with_its_key_and_says_so(stack, alice):
    key = Api(stack.status["bridge_url"], alice.value("select runmoat.create_key(lifetime => '3 s')"))
    expires_at = key.get("/v1/keys")[0]["expires_at"]
    opened = key.post("/v1/tokens")
    assert opened["expires_at"] == expires_at
    wait_until(lambda: key.status("GET", "/v1/me") == 401, "the key expires")
    assert Api(key.url, opened["token"]).status("POST", "/v1/execute", HELLO) == 401


def test_a_token_that_a_login_made_ends_with_the_login_and_not_with_its_keys(stack, db, alice):
    alice.rows("select runmoat.create_key('other')")
    token = Api(stack.status["bridge_url"], alice.value("select token from runmoat.delegate()"))
    revoke(db, alice, "other")
    assert token.status("POST", "/v1/execute", HELLO) == 200
    db.owner.rows(f"alter role {alice.name} valid until '2020-1-1'")
    assert token.status("POST", "/v1/execute", HELLO) == 401


def test_an_expired_logins_key_is_no_use_in_sql_either(db, alice, bob):
    alice.run("bash", "true")
    bob.rows("select set_config('runmoat.secret', %s, false)", alice.value("select runmoat.create_key()"))
    assert len(bob.rows("select from runmoat.runs")) == 1
    db.owner.rows(f"alter role {alice.name} valid until '2020-1-1'")
    assert bob.rows("select from runmoat.runs") == []
    with pytest.raises(InvalidAuthorizationSpecification):
        bob.submit("bash", "true")


def test_a_key_that_is_being_made_does_not_escape_its_parents_revocation(stack, db, alice):
    holder = db.connect(alice.url)
    holder.rows("select set_config('runmoat.secret', %s, false)", alice.value("select runmoat.create_key('parent')"))
    with holder.connection.transaction():
        child = holder.value("select runmoat.create_key()")
        revoke(db, alice, "parent")
    assert Api(stack.status["bridge_url"], child).status("GET", "/v1/me") == 401


def test_unlinking_an_identity_ends_the_keys_that_it_made(stack, db, alice):
    kept = Api.of(stack.status["bridge_url"], alice)
    db.owner.rows("select runmoat.link_identity('https://idp.test', %s, %s)", alice.name, alice.name)
    signed_in = db.user("runmoat_dashboard").row(
        "select * from runmoat_dashboard.sign_in('https://idp.test', %s, 'a', false, null)", alice.name
    )
    page = db.connect(alice.url)
    page.rows("select set_config('runmoat.secret', %s, false)", signed_in.secret)
    page.rows("select set_config('runmoat.write_secret', %s, false)", signed_in.write_secret)
    made = Api.of(kept.url, page)
    assert made.status("GET", "/v1/me") == 200
    db.owner.rows("select runmoat.unlink_identity('https://idp.test', %s)", alice.name)
    assert (made.status("GET", "/v1/me"), kept.status("GET", "/v1/me")) == (401, 200)


def test_a_suspended_auditor_reads_no_table_and_no_metric(stack, db, bob):
    bob.run("bash", "echo s3cret | tee file", files={"given": "s3cret"})
    auditor = db.user("runmoat_auditor")
    internals = Internals(auditor)
    tables = internals.readable_tables()
    assert len(tables) > 10 and internals.stores_output()
    db.owner.rows("select runmoat.suspend(%s)", auditor.name)
    for secret in ("", "unknown"):
        auditor.rows("select set_config('runmoat.secret', %s, false)", secret)
        for table in tables:
            try:
                assert auditor.rows(f"select from {table}") == [], table  # an empty table may not get as far as asking
            except InsufficientPrivilege as refusal:
                assert "suspended" in str(refusal)
        with pytest.raises(psycopg.Error):
            auditor.rows("select runmoat.metrics()")
    assert internals.visible_statistics() == []
    done = stack.cli("audit", "verify", database_url=auditor.url, check=False)
    assert (done.returncode, "suspended" in done.err) == (2, True)
    db.owner.rows("select runmoat.reinstate(%s)", auditor.name)
    stack.cli("audit", "verify", database_url=auditor.url)
