"""migrate leaves the functions and privileges of a fresh installation, whatever it finds."""

import subprocess

import pytest
from psycopg.conninfo import make_conninfo
from psycopg.errors import InsufficientPrivilege

from tests.support.internals import PRIVATE_DRIFT
from tests.support.stack import Database

SCHEMAS = "runmoat, runmoat_worker, runmoat_notary, runmoat_bridge, runmoat_agent, runmoat_dashboard"


def schema_of(stack, url):
    dump = subprocess.run([stack.program("pg_dump"), "-s", url], check=True, capture_output=True, text=True).stdout
    return sorted(line for line in dump.splitlines() if not line.startswith("\\"))


@pytest.fixture
def without_privileges(stack, own_db):
    """A copy that was restored without privileges, after the grant that an owner would then try."""
    dump = subprocess.run([stack.program("pg_dump"), "-Fc", own_db.url], check=True, capture_output=True).stdout
    copy = Database(stack, stack.empty_database())
    subprocess.run([stack.program("pg_restore"), "--no-acl", "-1", "-d", copy.url], input=dump, check=True)
    copy.owner.rows(f"grant usage on schema {SCHEMAS} to runmoat_user")
    yield copy
    copy.close()


def test_privileges_come_back_after_a_restore_without_them(stack, own_db, without_privileges):
    assert stack.json("migrate", database_url=without_privileges.url)["changed"] is True
    assert schema_of(stack, without_privileges.url) == schema_of(stack, stack.restore(own_db.url))
    assert stack.json("migrate", database_url=without_privileges.url)["changed"] is False


def test_without_privileges_every_function_that_is_not_a_users_checks_its_caller(own_db, without_privileges):
    user = without_privileges.user()
    calls = own_db.owner.rows(
        "select concat('select ', pronamespace::regnamespace, '.', proname, '(',"
        "              (select string_agg('null::' || t::regtype, ', ') from unnest(proargtypes) as t), ')')"
        "  from pg_proc where pronamespace::regnamespace::text = any (string_to_array(%s, ', '))"
        "   and not has_function_privilege('runmoat_user', oid, 'execute')",
        SCHEMAS,
    )
    assert len(calls) > 40
    for (call,) in calls:
        with pytest.raises(InsufficientPrivilege, match="this needs"):
            pytest.fail(f"{call} gave {user.rows(call)}")


DRIFT = PRIVATE_DRIFT | {
    "a privilege revoked": "revoke execute on function runmoat.submit from runmoat_user",
    "a stale overload": "create function runmoat.submit(language text, source text, gone int) returns uuid return null::uuid",
    "another return type": "drop function runmoat.cancel; create function runmoat.cancel(id uuid) returns int return 1",
}


@pytest.mark.parametrize("change", DRIFT.values(), ids=DRIFT)
def test_what_differs_from_a_fresh_installation_is_put_right(stack, own_db, change):
    fresh = schema_of(stack, own_db.url)
    own_db.owner.rows(change)
    assert schema_of(stack, own_db.url) != fresh
    assert stack.json("migrate", database_url=own_db.url)["changed"] is True
    assert schema_of(stack, own_db.url) == fresh


def test_nothing_of_the_users_is_dropped(stack, own_db):
    own_db.owner.rows("""
        create function runmoat.mine() returns int return 7;
        create view public.findings as select d.* from runmoat.runs as r, runmoat.diagnostics(r.id) as d;
        create function runmoat.cancel(old text) returns int return 1;
        create view public.uses_the_old as select runmoat.cancel('x'::text)""")
    done = stack.cli("migrate", database_url=own_db.url, check=False)
    assert (done.returncode, "view public.uses_the_old depends on function runmoat.cancel(text)" in done.err) == (
        1,
        True,
    )
    own_db.owner.rows("select from public.uses_the_old; drop view public.uses_the_old")
    stack.cli("migrate", database_url=own_db.url)
    assert (own_db.owner.value("select runmoat.mine()"), own_db.owner.rows("select from public.findings")) == (7, [])


def test_a_read_only_role_with_bypassrls_can_make_a_backup(stack, own_db):
    login = own_db.user("runmoat_monitor")
    own_db.connect(stack.as_superuser()).rows(
        f"grant pg_read_all_data to {login.name}; alter role {login.name} bypassrls"
    )
    own_db.user().submit("bash", "echo backed up")
    dump = subprocess.run([stack.program("pg_dump"), make_conninfo(login.url)], check=True, capture_output=True).stdout
    assert b"echo backed up".hex().encode() in dump
