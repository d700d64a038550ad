"""Clients behind PgBouncer in transaction mode."""

import concurrent.futures
import socket
import subprocess

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll
from tests.chaos.network import ROUTER
from tests.chaos.server import USER
from tests.support.stack import ROOT, Client

UNPACKED = ROOT / "build/pgbouncer"
PORT = 6432
POOL = 3


class PooledClient(Client):
    def __init__(self, url):
        super().__init__(url)
        self.connection.prepare_threshold = None  # a prepared statement belongs to one server connection


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex((ROUTER, PORT)) == 0


@pytest.fixture
def pooled(fleet):
    """Two users' URLs, through PgBouncer."""
    urls, folder = [fleet.login("runmoat_user") for _ in range(2)], fleet.stack.folder
    (folder / "users").write_text("".join('"{user}" "{password}"\n'.format(**conninfo_to_dict(url)) for url in urls))
    (folder / "pgbouncer.ini").write_text(f"""[databases]
runmoat = host={fleet.server.host.address}
[pgbouncer]
listen_addr = {ROUTER}
listen_port = {PORT}
unix_socket_dir =
user = {USER.pw_name}
auth_type = scram-sha-256
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = {POOL}
server_round_robin = 1
""")
    libraries = ":".join(map(str, UNPACKED.glob("usr/lib/*-linux-*")))
    command = [UNPACKED / "usr/sbin/pgbouncer", folder / "pgbouncer.ini"]
    with subprocess.Popen(command, env={"LD_LIBRARY_PATH": libraries}) as process:
        try:
            poll(is_listening, "PgBouncer listens", 30)
            yield [make_conninfo(url, host=ROUTER, port=PORT) for url in urls]
        finally:
            process.kill()


def test_sql_clients_and_the_command_share_a_few_connections(fleet, pooled):
    def through_sql(number):
        client, backends = fleet.connect(pooled[number % 2], PooledClient), set()
        for turn in range(3):
            batch = {"batch": f"{number}.{turn}"}
            assert client.row("call runmoat.run('bash', %s)", f"echo {number}").stdout == f"{number}\n"
            runs = [client.submit("bash", f"exit {code}", labels=batch) for code in (0, 1)]
            assert client.row("call runmoat.wait(%s)", runs[1]).exit_code == 1
            assert client.row("call runmoat.wait_all(%s)", batch) == (2, 2, 1)
            backends.add(client.value("select pg_backend_pid()"))
        sleeper = client.start("echo up; sleep 90", "bash", timeout="100 s")
        assert client.value("select runmoat.cancel(%s)", sleeper)
        assert client.wait(sleeper).status == "cancelled"
        assert client.rows("select distinct principal from runmoat.runs") == [(client.name,)]
        return backends

    def through_command(number):
        program = fleet.stack.folder / f"program{number}.sh"
        program.write_text(f"for n in 1 2 3; do echo {number} $n; sleep 0.2; done; cat; exit 4")
        done = fleet.stack.cli("run", program, input="given", check=False, database_url=pooled[number % 2])
        assert (done.returncode, done.out) == (4, f"{number} 1\n{number} 2\n{number} 3\ngiven"), done.err

    fleet.start_workers(2)
    with Load(fleet) as load, concurrent.futures.ThreadPoolExecutor(16) as threads:
        sessions, commands = threads.map(through_sql, range(12)), threads.map(through_command, range(8))
        backends, _ = list(sessions), list(commands)
    assert len(set().union(*backends)) <= 2 * POOL and max(map(len, backends)) > 1
    check_all(fleet, load)
