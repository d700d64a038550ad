"""The manual's commands for backing up and restoring, with no superuser."""

import subprocess
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.errors import FeatureNotSupported

from tests.support.manual import example
from tests.support.servers import Server, ask
from tests.support.stack import BINARY, Client


@pytest.fixture
def shell(stack, tmp_path):
    """Runs a block of operations.md, for the installation that has this state folder."""

    def run(containing, state, url=""):
        script = example("operations.md", containing).replace("sudo ", "").replace("/var/lib/runmoat/local", str(state))
        environment = stack.environment(state_dir=state) | {"url": url}
        environment["PATH"] = f"{Path(BINARY).parent}:{Path(stack.program('pg_dump')).parent}:{environment['PATH']}"
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture
def state(stack, app_server):
    """An installation beside an application, whose role has a table and may use runmoat."""
    state = app_server.folder / "state"
    stack.cli("init", "--database-url", app_server.url, state_dir=state)
    ask(app_server.url, "create role shop login password 'secret' in role runmoat_user; grant shop to owner")
    ask(app_server.url, "create schema authorization shop")
    ask(application(app_server), "create table orders as select runmoat.submit('bash', 'true') as run_id")
    return state


def application(server):
    return make_conninfo(server.url, user="shop", password="secret")


def test_a_backup_is_made_and_restored_on_a_new_server(stack, app_server, state, shell, tmp_path):
    app_server.as_superuser("revoke connect on database postgres, template1 from public")
    stack.cli("submit", "-l", "bash", input="true", state_dir=state)
    shell("pg_dumpall", state)
    with Server(stack) as new:
        subprocess.run([stack.program("psql"), "-f", tmp_path / "roles.sql", new.url], check=True, capture_output=True)
        password = conninfo_to_dict((state / "user.url").read_text().strip())["password"]
        ask(new.url, f"grant shop to owner; alter role runmoat_local login password '{password}'")
        shell("pg_restore", state, new.url)
        assert ask(new.url, "select count(*) from runmoat.runs join shop.orders on id = run_id") == [(1,)]
        assert ask(new.url, "select * from runmoat.verify_audit()") == []
        stack.cli("submit", "-l", "bash", input="true", state_dir=state)
        assert ask((state / "user.url").read_text().strip(), "select count(*) from runmoat.runs") == [(2,)]
        assert ask(new.url, "select count(*) from runmoat.runs") == [(3,)]


def test_the_application_dumps_its_own_schemas(stack, app_server, state, shell, tmp_path):
    shell("--exclude-schema", state, application(app_server))
    listed = subprocess.check_output([stack.program("pg_restore"), "--list", tmp_path / "app.dump"], text=True)
    assert "TABLE DATA shop orders" in listed and "runmoat" not in listed


def test_submit_cannot_be_in_a_prepared_transaction(app_server, state):
    shop = Client(application(app_server))
    shop.rows("begin")
    shop.submit("bash", "true")
    with pytest.raises(FeatureNotSupported, match="cannot PREPARE a transaction that has executed .*NOTIFY"):
        shop.rows("prepare transaction 'both'")
    assert shop.value("select count(*) from runmoat.runs") == 1
    shop.connection.close()
