"""The local stack's ordinary user: its tables, and its URL."""

import subprocess

import pytest
import sqlalchemy
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.support.manual import example
from tests.support.servers import OWNER_PASSWORD, ask
from tests.support.stack import ROOT, Stack

NODE = """
    import pg from "pg";
    const client = new pg.Client(process.env.URL);
    await client.connect();
    console.log((await client.query("select current_user")).rows[0].current_user);
    await client.end();"""


def test_it_makes_the_table_of_the_manuals_batch_and_backups_still_work():
    with Stack(pool_size=0) as stack:
        ask(stack.url, "drop schema runmoat_local; revoke runmoat_local from runmoat_owner")  # as release 0.1.0 left it
        stack.cli("up")
        url = stack.cli("url").out.strip()
        ask(url, "select runmoat.set_problem('add', %s::jsonb)", (ROOT / "examples/add.json").read_text())
        ask(url, "create table solutions as select 1 as id, %s::text as code", (ROOT / "examples/add.py").read_text())
        batch = example("sql.md", "from solutions;")
        assert "1|accepted|" in stack.cli("psql", "-At", "-v", "ON_ERROR_STOP=1", input=batch).out
        assert ask(url, "select has_schema_privilege('public', 'create')") == [(False,)]
        assert ask(stack.restore(stack.url), "select id from runmoat_local.solutions") == [(1,)]


def test_drivers_take_the_printed_url(stack, app_server):
    assert conninfo_to_dict(stack.cli("url", "--admin").out.strip())["user"] == "runmoat_owner"
    for url, role in [(stack.cli("url"), "runmoat_local"), (stack.cli("url", database_url=app_server.url), "owner")]:
        url = url.out.strip()
        assert ask(url, "select current_user") == [(role,)]
        psql = [stack.program("psql"), "-XAtc", "select current_user", url]
        assert subprocess.check_output(psql, text=True) == f"{role}\n"
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            assert connection.scalar(sqlalchemy.text("select current_user")) == role
        # The private server has TLS only under make test-postgres18, and node-postgres uses it only if told to.
        node = ["node", "--input-type=module", "-e", NODE]
        tls = {"PGSSLMODE": "no-verify"} if ask(url, "show ssl") == [("on",)] else {}
        environment = stack.environment(URL=url, **tls)
        assert subprocess.check_output(node, cwd=ROOT / "tests/clients", env=environment, text=True) == f"{role}\n"


@pytest.mark.parametrize(
    "options",
    [
        {"host": "::1", "port": "5433", "dbname": "a b/c?"},
        {"host": "/run/postgresql", "port": "5433", "options": "-c a=b&c"},
        {"host": "one,two", "port": ",5433", "target_session_attrs": "primary"},
        {"hostaddr": "127.0.0.1", "sslrootcert": "/a b/ca.crt"},
    ],
)
def test_the_url_means_what_the_connection_string_did(stack, options):
    options = options | {"user": "a@b", "password": OWNER_PASSWORD}
    url = stack.cli("url", database_url=make_conninfo(**options)).out.strip()
    assert url.startswith("postgresql://") and conninfo_to_dict(url) == options


def test_jdbc_has_a_form_of_its_own(stack):
    given = "postgresql://me:a%26b@one:1,two:2/app?channel_binding=require&sslcrl=/list"
    done = stack.cli("url", "--jdbc", database_url=given)
    query = "user=me&password=a%26b&channelBinding=require&targetServerType=primary"
    assert done.out == f"jdbc:postgresql://one:1,two:2/app?{query}\n" and "leaves out sslcrl" in done.err
