"""How the dashboard reaches its database: hosts, TLS, and a pool that is full."""

import concurrent.futures
import contextlib
import json
import subprocess

import httpx2
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.dashboard.site import BUILT, Dashboard, sign_in
from tests.support.servers import ANY_LOGIN, Server, free_port, with_hosts
from tests.support.stack import Database, wait_until

CONNECTIONS = 8
ITS_BACKENDS = (
    "select pid from pg_stat_activity where application_name = 'runmoat dashboard' and datname = current_database()"
)


@pytest.fixture
def database(stack, app_server):
    stack.cli("migrate", database_url=app_server.url)
    database = Database(stack, app_server.url)
    yield database
    database.close()


def ask_who(dashboard, cookies=None):
    """A request that reaches the database, which answers 401 unless the cookies are a sign-in's."""
    return httpx2.get(f"{dashboard.url}/api/v1/me", cookies=cookies, trust_env=False, timeout=60)


def refusal(stack, options, authorities=""):
    """Starts Node.js itself, as if the server had changed since "runmoat dashboard" checked it with libpq."""
    environment = stack.environment(
        database=json.dumps(options), system_authorities=authorities, dashboard_listen="127.0.0.1:0"
    ) | {"RUNMOAT_BRIDGE_URL": "http://127.0.0.1:0"}
    done = subprocess.run(["node", BUILT / "main.js"], env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    return done.stderr


def test_it_meets_every_demand_of_its_url(app_server, database):
    folder = app_server.folder
    url = make_conninfo(
        database.login("runmoat_dashboard"),
        host="localhost",
        hostaddr="127.0.0.1",
        sslrootcert="system",
        sslcert=folder / "client.crt",
        sslkey=folder / "client.key",
        channel_binding="require",
        ssl_max_protocol_version="TLSv1.2",
    )
    subprocess.run(["chgrp", "runmoat-dashboard", folder / "client.key"], check=True)
    (folder / "client.key").chmod(0o640)
    app_server.start(
        "hostssl all owner 127.0.0.1/32 scram-sha-256",
        "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca",
    )
    database.owner = database.connect(app_server.url)
    assert ask_who(Dashboard(database, database_url=url, SSL_CERT_FILE=folder / "ca.crt")).status_code == 401
    links = f"select distinct version, client_dn from pg_stat_ssl where pid in ({ITS_BACKENDS})"
    assert app_server.as_superuser(links, database="app") == [("TLSv1.2", "/CN=client")]


def test_it_refuses_a_server_that_falls_short_of_its_url(stack, app_server, database):
    login, folder = conninfo_to_dict(database.login("runmoat_dashboard")), app_server.folder
    system = login | {"host": "localhost", "hostaddr": "127.0.0.1", "sslrootcert": "system"}
    assert "certificate" in refusal(stack, system, folder / "stranger.crt")
    assert "altnames" in refusal(stack, system | {"host": "other.invalid"}, folder / "ca.crt")
    assert "sslmode=verify-ca needs" in refusal(stack, login | {"sslmode": "verify-ca"})
    assert "channel_binding=require" in refusal(stack, login | {"sslmode": "disable", "channel_binding": "require"})
    for method in ("password", "trust"):
        app_server.start(f"host all all 127.0.0.1/32 {method}")
        assert "channel_binding=require" in refusal(stack, login | {"channel_binding": "require"})
        assert "require_auth=scram-sha-256" in refusal(stack, login | {"require_auth": "scram-sha-256"})
    app_server.as_superuser("alter system set ssl_max_protocol_version = 'TLSv1.2'")
    app_server.start(ANY_LOGIN)
    assert "protocol" in refusal(stack, login | {"sslmode": "require", "ssl_min_protocol_version": "TLSv1.3"})
    app_server.as_superuser("alter system set ssl = off")
    app_server.start()
    assert "does not support SSL" in refusal(stack, system, folder / "ca.crt")


def test_it_passes_over_a_standby_and_names_every_host(stack, app_server, database):
    login, dead = database.login("runmoat_dashboard"), free_port()
    with Server(stack, primary=app_server) as standby:
        dashboard = Dashboard(database, database_url=with_hosts(login, standby.port, app_server.port))
        assert ask_who(dashboard).status_code == 401 and database.owner.rows(ITS_BACKENDS)
        said = refusal(stack, conninfo_to_dict(with_hosts(login, standby.port, dead)))
    assert f"port {standby.port}: the server is read-only" in said and f"port {dead}: connect ECONNREFUSED" in said


@contextlib.contextmanager
def requests_held(database, dashboard, count):
    """Keeps that many requests waiting in the database, each of another principal, and gives their backends."""
    sign_ins = [sign_in(dashboard, database.user()).cookies for _ in range(count)]
    database.owner.rows("""
        alter function runmoat_dashboard.serve rename to real_serve;
        create function runmoat_dashboard.serve(jsonb, bytea) returns table (status int, headers jsonb, body bytea)
        language sql set lock_timeout = 0
        as 'select pg_advisory_xact_lock_shared(1); select * from runmoat_dashboard.real_serve($1, $2)'""")
    waiting = f"{ITS_BACKENDS} and pid in (select pid from pg_locks where not granted)"
    database.owner.rows("select pg_advisory_lock(1)")
    with concurrent.futures.ThreadPoolExecutor(count) as threads:
        held = [threads.submit(ask_who, dashboard, cookies) for cookies in sign_ins]
        wait_until(lambda: len(database.owner.rows(waiting)) == count, "the requests wait")
        yield set(database.owner.rows(waiting))
        database.owner.rows("select pg_advisory_unlock(1)")
    assert {request.result().status_code for request in held} == {200}


def test_a_full_pool_is_not_a_lost_database(own_db):
    dashboard = Dashboard(own_db)
    with requests_held(own_db, dashboard, CONNECTIONS) as backends:
        answer = ask_who(dashboard)
    assert answer.status_code == 503 and "is busy" in answer.text
    assert ask_who(dashboard).status_code == 401
    assert set(own_db.owner.rows(ITS_BACKENDS)) == backends


def test_a_login_at_its_connection_limit_is_not_a_lost_database(own_db):
    dashboard = Dashboard(own_db)
    role = conninfo_to_dict(dashboard.settings["database_url"])["user"]
    own_db.owner.rows(f"alter role {role} connection limit 1")
    with requests_held(own_db, dashboard, 1) as backends:
        assert "is busy" in ask_who(dashboard).text
    assert set(own_db.owner.rows(ITS_BACKENDS)) == backends
