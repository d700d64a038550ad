"""runmoat in a database that is an application's, with that application's settings."""

import pytest
from psycopg.errors import InvalidParameterValue

from tests.support.api import Api
from tests.support.models import fenced
from tests.support.stack import Database

UNUSUAL = {
    "standard_conforming_strings": "off",
    "backslash_quote": "off",
    "array_nulls": "off",
    "transform_null_equals": "on",
    "quote_all_identifiers": "on",
    "bytea_output": "escape",
    "intervalstyle": "sql_standard",
    "extra_float_digits": "-15",
    "timezone": "'Asia/Kolkata'",
    "search_path": "''",
    "row_security": "off",
    "default_transaction_isolation": "serializable",
    "check_function_bodies": "off",
}


@pytest.fixture
def empty(stack):
    database = Database(stack, stack.empty_database())
    yield database
    database.close()


def exercise(stack, database, model):
    """Uses every process, and most of the rules that read text."""
    database.start_worker()
    database.start_agent(**model(fenced("x = 'a\\n'  # note\nassert x.strip() == 'a'")).as_local())
    notary, bridge, user = database.start_notary(), database.start_bridge(), database.user()
    run = user.run("python", "print(open('ab/c.txt').read())\n1/0", files={"ab/c.txt": "é\\n"}, idempotency_key="k")
    assert (run.status, run.stdout) == ("failed", "é\\n\n")
    assert user.value("select line from runmoat.diagnostics(%s)", run.id) == 2
    with pytest.raises(InvalidParameterValue, match="leaves the workspace"):
        user.submit("bash", "true", files={"a/../../b": ""})
    sleeper = user.start("print(1); import time; time.sleep(60)", timeout="100 s")
    user.rows("select runmoat.cancel(%s)", sleeper)
    assert user.wait(sleeper).status == "cancelled"
    task = user.solve("anything", approve=True)
    user.rows("call runmoat.wait(%s)", task)
    user.rows("select runmoat.approve(%s)", task)
    assert user.wait(task).status == "succeeded"
    api = Api.of(bridge.url, user)
    assert api.post("/v1/runs", language="bash", source="echo hi", timeout_ms=1500, wait=True)["stdout"] == "hi\n"
    token = Api(bridge.url, api.post("/v1/tokens")["token"])
    assert token.post("/v1/execute", language="bash", source="echo hi")["stdout"] == "hi\n"
    assert [api.status("GET", "/healthz"), len(api.get("/v1/runs", limit=2)["runs"])] == [200, 2]
    assert "1/0" in stack.cli("show", run.id, database_url=user.url).out
    assert user.value("select runmoat.erase(%s)", run.id)
    notary.settle()
    assert notary.verify()["faults"] == [] == user.rows("select * from runmoat.verify_audit()")
    assert stack.json("migrate", database_url=database.url)["changed"] is False
    logs = "".join(service.log.read_text() for service in database.workers + database.notaries + database.others)
    assert '"level":"error"' not in logs


def test_it_works_under_a_publication_for_all_tables(stack, empty, model):
    empty.connect(stack.as_superuser(empty.url)).rows("create publication everything for all tables")
    stack.cli("migrate", database_url=empty.url)
    assert empty.internals.tables_without_replica_identity() == []
    exercise(stack, empty, model)


def test_it_works_whatever_the_databases_settings(stack, empty, model):
    name = empty.owner.connection.info.dbname
    empty.owner.rows("".join(f"alter database {name} set {key} = {value};" for key, value in UNUSUAL.items()))
    stack.cli("migrate", database_url=empty.url)
    exercise(stack, empty, model)


def test_the_application_can_use_pgcrypto(stack, own_db):
    own_db.owner.rows("create extension if not exists pgcrypto")
    assert len(own_db.connect(own_db.login()).value("select digest('a', 'sha256')")) == 32


@pytest.mark.parametrize(
    "setup", ["create schema extensions; create extension pgcrypto schema extensions", "drop schema public"]
)
def test_pgcrypto_may_be_elsewhere_and_public_may_be_gone(stack, empty, setup):
    empty.owner.rows(setup)
    stack.cli("migrate", database_url=empty.url)
    empty.start_worker()
    assert empty.user().output("bash", "echo signed") == "signed\n"
