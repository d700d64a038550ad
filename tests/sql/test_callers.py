"""Calling the procedures that commit from a DO block, a function or another procedure."""

import psycopg
import pytest

from tests.support.manual import example
from tests.support.stack import ROOT

VARIABLES = "declare i uuid; s text; r text; c int; o text; e text;"
RUN = (
    "call runmoat.run('bash', 'true', run_id => i, status => s, reason => r, exit_code => c, stdout => o, stderr => e)"
)
BODY = f"$$ {VARIABLES} begin {RUN}; end $$"
PLAIN = "call runmoat.run('bash', 'true')"
CANNOT_COMMIT = {
    "BEGIN": ["begin", PLAIN],
    "several statements": [f"select 1; {PLAIN}"],
    "DO in BEGIN": ["begin", f"do {BODY}"],
    "function": [f"create function pg_temp.f() returns void language plpgsql as {BODY}", "select pg_temp.f()"],
    "trigger": [
        f"create temp table t (); create function pg_temp.f() returns trigger language plpgsql as {BODY}",
        "create trigger f after insert on t execute function pg_temp.f()",
        "insert into t default values",
    ],
    "EXECUTE": [f"do $$ begin execute $q${PLAIN}$q$; end $$"],
    "EXCEPTION": [f"do $$ {VARIABLES} begin {RUN}; exception when division_by_zero then null; end $$"],
    "definer": [f"create procedure pg_temp.p() language plpgsql security definer as {BODY}", "call pg_temp.p()"],
    "SET": [f"create procedure pg_temp.p() language plpgsql set jit = off as {BODY}", "call pg_temp.p()"],
    "wait": ["begin", "call runmoat.wait(gen_random_uuid())"],
    "wait_all": ["begin", """call runmoat.wait_all('{"a": 1}')"""],
}


def error_of(client, statements):
    for statement in statements[:-1]:
        client.rows(statement)
    with pytest.raises(psycopg.Error) as raised:
        client.rows(statements[-1])
    client.connection.rollback()
    assert client.value("select count(*) from runmoat.runs") == 0
    return raised.value.diag


@pytest.mark.parametrize("place", CANNOT_COMMIT)
def test_where_nothing_can_commit_the_error_has_the_remedy(alice, place):
    error = error_of(alice, CANNOT_COMMIT[place])
    assert (error.sqlstate, error.message_primary) == ("2D000", "invalid transaction termination")
    assert error.constraint_name == "cannot_commit" and "use runmoat.submit" in error.message_detail
    assert "autocommit" in error.message_hint


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"do $$ begin {PLAIN}; end $$", "is an output parameter but corresponding argument is not writable"),
        ("do $$ begin perform runmoat.run('bash', 'true'); end $$", "is a procedure"),
        ("select * from runmoat.run('bash', 'true')", "is a procedure"),
        (
            f"create function pg_temp.f() returns void language sql as $$ {PLAIN} $$; select pg_temp.f()",
            "calling procedures with output arguments is not supported in SQL functions",
        ),
    ],
)
def test_the_manual_explains_each_error_of_postgresqls_own(alice, statement, message):
    assert message in error_of(alice, [statement]).message_primary
    assert message in (ROOT / "docs/sql.md").read_text()


def test_the_manuals_do_block_runs(alice):
    notices = []
    alice.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    alice.rows(example("sql.md", "do $$"))
    assert notices == ["succeeded: 42\n"]


def test_a_procedure_may_run_a_program_and_its_earlier_work_is_committed(alice):
    body = f"$$ {VARIABLES} begin insert into t values ('before'); {RUN}; insert into t values (s); end $$"
    alice.rows(f"create temp table t (said text); create procedure pg_temp.p() language plpgsql as {body}")
    alice.rows("call pg_temp.p()")
    assert alice.rows("select said from t order by said") == [("before",), ("succeeded",)]
