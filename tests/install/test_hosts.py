"""URLs that list several hosts."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.support.servers import Server, ask, free_port, with_hosts
from tests.support.stack import wait_until


@pytest.fixture
def standby(stack, app_server):
    """It follows a server that has runmoat, and whose owner has the roles of a user and an administrator."""
    stack.cli("init", "--database-url", app_server.url, state_dir=app_server.folder / "state")
    with Server(stack, primary=app_server) as server:
        yield server


def test_every_command_finds_the_primary_behind_a_standby(stack, app_server, standby):
    url = with_hosts(app_server.url, standby.port, app_server.port)
    for given in (url, make_conninfo(url, target_session_attrs="any")):
        run_id = stack.cli("submit", "-l", "bash", input="true", database_url=given).out.strip()
        assert ask(app_server.url, "select status from runmoat.runs where id = %s", run_id) == [("queued",)]
        assert stack.cli("psql", "-Atc", "select pg_is_in_recovery()", database_url=given).out == "f\n"
    for command in (["cancel", run_id], ["key", "create"], ["pause"]):
        assert "read-only" not in stack.cli(*command, database_url=url).err
    hosts = {"PGHOST": "127.0.0.1,127.0.0.1", "PGPORT": f"{standby.port},{app_server.port}"}
    bare = make_conninfo(**psycopg.conninfo.conninfo_to_dict(url) | {"host": None, "port": None})
    stack.cli("resume", database_url=bare, **hosts)
    assert stack.cli("psql", "-Atc", "select pg_is_in_recovery()", database_url=bare, **hosts).out == "f\n"
    assert ask(stack.cli("url", database_url=url).out.strip(), "select pg_is_in_recovery()") == [(False,)]


def test_migrate_init_and_the_processes_take_the_primary_whatever_the_url_prefers(stack, app_server, standby):
    url = make_conninfo(
        with_hosts(app_server.url, standby.port, app_server.port), target_session_attrs="prefer-standby"
    )
    here = {"state_dir": app_server.folder / "state", "pool_size": 0}
    assert stack.json("migrate", database_url=url)["changed"] is False
    assert stack.cli("init", "--database-url", url, **here).err == ""
    try:
        stack.cli("up", **here)
        assert stack.cli("run", "-l", "bash", input="echo primary", **here).out == "primary\n"
        assert stack.json("status", **here)["running"]
    finally:
        stack.cli("down", **here)


def test_without_a_primary_a_standby_is_read_and_every_host_is_named(stack, app_server, standby):
    run_id = stack.cli("submit", "-l", "bash", input="true", database_url=app_server.url).out.strip()
    wait_until(lambda: ask(standby.url, "select 1 from runmoat.runs"), "the standby has the run")
    app_server.stop()
    url = with_hosts(app_server.url, standby.port, app_server.port)
    assert run_id[:8] in stack.cli("list", database_url=url).out
    assert stack.cli("list", database_url=standby.url).err == ""
    for command in (["submit", "-l", "bash"], ["migrate"], ["init"], ["bridge"]):
        done = stack.cli(*command, input="true", database_url=url, check=False, bridge_listen="127.0.0.1:0")
        assert done.returncode != 0
        assert f"{standby.port} failed: session is read-only" in done.err
        assert f"{app_server.port} failed: Connection refused" in done.err


def test_each_hosts_error_is_shown(stack, app_server):
    dead = free_port()
    url = make_conninfo(with_hosts(app_server.url, dead, app_server.port), password="wrong")
    said = stack.cli("migrate", "--database-url", url, check=False).err
    assert f"{dead} failed: Connection refused" in said and "password authentication failed" in said
