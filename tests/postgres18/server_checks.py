"""The server is the one that was asked for. This file's name keeps it out of make test."""

import psycopg
import pytest


def test_the_server_has_the_version(db, pytestconfig):
    assert db.owner.connection.info.server_version // 10000 == pytestconfig.getoption("postgres_version")


def test_no_superuser_installed_it(db):
    owners = db.owner.rows("""select distinct r.rolname, r.rolsuper from pg_namespace as n
                                join pg_roles as r on r.oid = n.nspowner where n.nspname ~ '^runmoat(?!_local)'""")
    assert owners == [("runmoat_owner", False)]


def test_a_connection_without_tls_is_refused(alice):
    with pytest.raises(psycopg.OperationalError, match="no encryption"):
        psycopg.connect(alice.url, sslmode="disable")


def test_the_worker_the_notary_and_clients_use_tls(stack, db, alice):
    assert alice.output("bash", "echo sealed") == "sealed\n"
    sessions = db.connect(stack.as_superuser()).rows(
        "select distinct usename, ssl from pg_stat_activity join pg_stat_ssl using (pid) where client_addr is not null"
    )
    assert {"runmoat_local_worker", "runmoat_local_notary", "runmoat_owner", alice.name} <= dict(sessions).keys()
    assert all(session.ssl for session in sessions)
