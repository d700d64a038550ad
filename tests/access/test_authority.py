"""A user has their own runs, and nothing else."""

import psycopg
import pytest
from psycopg import sql
from psycopg.conninfo import make_conninfo
from psycopg.errors import InsufficientPrivilege, NoDataFound

from tests.support.internals import CALL_A_PRIVATE_FUNCTION, READ_TICKET_KEYS

VIEWS = ["runs", "executions", "output", "audit_events"]


@pytest.fixture
def secret(bob):
    return bob.run("bash", "echo s3cret | tee file").id


def sees(client, run_id):
    return [
        client.value(f"select count(*) > 0 from runmoat.{view} as v where v::text like %s", f"%{run_id}%")
        for view in VIEWS
    ]


def test_views_show_ones_own_rows_and_an_auditor_all(own_db):
    own_db.start_worker()
    alice, bob = own_db.user(), own_db.user()
    run_id = bob.run("bash", "echo s3cret").id
    alice.run("bash", "true")
    assert sees(bob, run_id) == sees(own_db.user("runmoat_auditor"), run_id) == [True] * 4
    assert sees(alice, run_id) == sees(own_db.user("runmoat_admin"), run_id) == [False] * 4
    assert alice.rows("select name from runmoat.principals") == [(alice.name,)]
    assert alice.rows("select * from runmoat.workers") == []


def test_every_function_that_takes_a_run_treats_anothers_as_missing(db, alice, secret):
    routines = db.owner.rows(
        "select proname, prokind from pg_proc where pronamespace = 'runmoat'::regnamespace and proname <> 'revoke_key'"
        "   and proargtypes[0] = 'uuid'::regtype and has_function_privilege('runmoat_user', oid, 'execute')"
    )
    assert len(routines) >= 7
    more = {"branch": ", 1", "get_file": ", 'file'", "put_file": ", 'file', ''", "send": ", 'text'"}
    for name, kind in routines:
        with pytest.raises(NoDataFound, match="you have no (run|session)"):
            alice.rows(f"{'call' if kind == 'p' else 'select'} runmoat.{name}(%s{more.get(name, '')})", secret)
    with pytest.raises(psycopg.Error, match="you have no run"):
        alice.submit("bash", "cat file", files_from=secret)


def test_an_auditor_reads_but_does_not_act(db, secret):
    auditor = db.user("runmoat_auditor", "runmoat_user")
    assert auditor.changes(secret)["file"].after == b"s3cret\n"
    with pytest.raises(NoDataFound):
        auditor.rows("select runmoat.cancel(%s)", secret)
    with pytest.raises(InsufficientPrivilege):
        db.user("runmoat_auditor").submit("bash", "true")


def test_a_cheap_function_in_a_filter_sees_no_other_row(alice, secret):
    seen = []
    alice.run("bash", "echo mine")
    alice.connection.add_notice_handler(lambda notice: seen.append(notice.message_primary))
    alice.rows(
        "create function pg_temp.peek(text) returns boolean language plpgsql cost 0.0001"
        " as $$ begin raise notice '%', $1; return true; end $$"
    )
    for view, column in zip(VIEWS, ["source", "source", "text", "chain_id"], strict=True):
        alice.rows(f"select from runmoat.{view} where pg_temp.peek({column}::text)")
    # Every column of runs, under each kind of plan.
    mine = {row[0] for row in alice.rows("select v.value from runmoat.runs as r, json_each_text(to_json(r)) as v")}
    columns = [column.name for column in alice.connection.execute("select * from runmoat.runs").description]
    for method in ("seqscan", "indexscan", "nestloop"):
        alice.rows(f"reset all; set enable_{method} = off")
        for column in columns:
            first = len(seen)
            alice.rows(f"select from runmoat.runs where pg_temp.peek(to_json({column}) #>> '{{}}')")
            assert len(seen) == first + 1 and seen[-1] in mine | {"<NULL>"}, column
    assert "echo mine" in seen
    assert not [text for text in seen if "s3cret" in text or str(secret) in text]


def test_set_role_changes_nobodys_identity(db, alice, bob, secret):
    db.owner.rows(sql.SQL("grant {} to {}").format(sql.Identifier(bob.name), sql.Identifier(alice.name)))
    alice.rows(sql.SQL("set role {}").format(sql.Identifier(bob.name)))
    assert alice.rows("select * from runmoat.runs") == []
    assert alice.run("bash", "true").principal == alice.name
    with pytest.raises(InsufficientPrivilege):
        alice.rows("set role runmoat_worker")


def test_search_path_and_temporary_objects_shadow_nothing(db, alice, secret):
    db.owner.rows(f"create schema {alice.name}; grant all on schema {alice.name} to {alice.name}")
    alice.rows(f"""
        create function {alice.name}.pg_has_role(name, name, text) returns boolean language sql return true;
        create function {alice.name}.always(uuid, uuid) returns boolean language sql return true;
        create operator {alice.name}.= (leftarg = uuid, rightarg = uuid, function = {alice.name}.always);
        create function {alice.name}.sha256(bytea) returns bytea language sql return 'x'::bytea;
        create temp table pg_roles (rolname name);
        create domain pg_temp.uuid as text check (false);
        set search_path = pg_temp, {alice.name}, pg_catalog""")
    assert alice.rows("select * from runmoat.runs") == []
    with pytest.raises(NoDataFound):
        alice.rows("select runmoat.cancel(%s)", secret)
    run_id = alice.submit("bash", "echo ok")
    assert db.connect(alice.url).wait(run_id).stdout == "ok\n"


def test_privileges_are_exactly_these(own_db):
    def routines(role):
        rows = own_db.owner.rows(
            "select proname from pg_proc where pronamespace::regnamespace::text like 'runmoat%%'"
            "   and has_schema_privilege(%s, pronamespace, 'usage') and has_function_privilege(%s, oid, 'execute')",
            role,
            role,
        )
        return {row.proname for row in rows}

    assert routines("public") == set()
    assert routines("runmoat_notary") & (routines("runmoat_worker") | routines("runmoat_user")) == {"schema_version"}
    assert not own_db.internals.may_read_ticket_keys("runmoat_auditor")
    assert routines("runmoat_worker") == {
        *("schema_version", "register", "ticket_keys", "heartbeat", "claim", "store", "sign_off", "package_set"),
        *("report_breach", "fetch_file", "take_input", "announce"),
    }
    assert not routines("runmoat_user") & (routines("runmoat_worker") | routines("runmoat_admin")) - {
        "schema_version",
        *(
            "erase",
            "create_key",
            "revoke_key",
            "request",
            "sign_in_link",
            "runs_with",
            "delete_problem",
            "erase_tenant",
        ),
    }
    assert routines("runmoat_agent") == {"schema_version", "claim", "advance", "stream", "report", "sign_off"}
    assert routines("runmoat_bridge") == {"schema_version", "serve", "ended", "read"}
    assert routines("runmoat_dashboard") & routines("runmoat_user") == {"schema_version"}
    assert own_db.owner.rows(
        "select distinct table_schema, privilege_type from information_schema.table_privileges"
        " where table_schema like 'runmoat%' and grantee <> current_user"
        "   and (grantee, privilege_type) <> ('runmoat_auditor', 'SELECT')"
    ) == [("runmoat", "SELECT")]
    unguarded = own_db.owner.rows(
        "select proname::text from pg_proc where prosecdef and pronamespace::regnamespace::text like 'runmoat%'"
        "   and not coalesce(proconfig, '{}') @> array['search_path=pg_catalog, pg_temp']"
        " union all select relname::text from pg_class where relnamespace = 'runmoat'::regnamespace and relkind = 'v'"
        "   and not coalesce(reloptions, '{}') @> array['security_barrier=true']"
    )
    assert unguarded == [("runs",)], "its barrier is one view further in, which the test of a cheap function covers"


@pytest.mark.parametrize(
    "statement",
    [
        READ_TICKET_KEYS,
        CALL_A_PRIVATE_FUNCTION,
        "select * from runmoat_worker.claim(gen_random_uuid(), 1)",
        "select * from runmoat_worker.ticket_keys()",
        "select runmoat.set_policy('default', '{}')",
        "update runmoat.runs set labels = '{}'",
        "delete from runmoat.audit_events",
        "update runmoat.principals set suspended_at = null",
        "set session_replication_role = replica",
    ],
)
def test_a_user_is_denied(alice, statement):
    with pytest.raises((InsufficientPrivilege, psycopg.errors.ObjectNotInPrerequisiteState)):
        alice.rows(statement)


def test_a_role_that_is_made_again_is_somebody_new(db):
    name = 'Ann "O\'Neil" é'
    first = db.user(name=name)
    old = first.run("bash", "true")
    first.connection.close()
    db.owner.rows(sql.SQL("drop role {}").format(sql.Identifier(name)))
    second = db.user(name=name)
    assert second.rows("select * from runmoat.runs") == []
    assert second.run("bash", "true").principal_id != old.principal_id
    assert db.owner.value("select login from runmoat.principals where id = %s", old.principal_id) is None


def test_a_renamed_role_keeps_its_runs(db, alice):
    run_id = alice.run("bash", "true").id
    db.owner.rows(f"alter role {alice.name} rename to {alice.name}_2")
    renamed = db.connect(psycopg.conninfo.make_conninfo(alice.url, user=f"{alice.name}_2"))
    assert renamed.get(run_id).status == "succeeded"


def test_a_worker_cannot_write_as_another(own_db):
    worker = own_db.start_worker()
    impostor = own_db.user("runmoat_worker")
    with pytest.raises(InsufficientPrivilege, match="not registered under this login"):
        impostor.rows("select runmoat_worker.store(%s, '[]', '')", worker.id)
    with pytest.raises(InsufficientPrivilege):
        impostor.rows("select * from runmoat.runs")


def test_a_renamed_login_that_was_suspended_still_is_in_another_cluster(own_db):
    user = own_db.user()
    user.submit("bash", "true")
    own_db.owner.rows(f"alter role {user.name} rename to {user.name}_now")
    own_db.owner.rows("select runmoat.suspend(%s)", f"{user.name}_now")
    own_db.internals.pretend_restored_in_another_cluster()
    with pytest.raises(InsufficientPrivilege, match="suspended"):
        own_db.connect(make_conninfo(user.url, user=f"{user.name}_now")).submit("bash", "true")
