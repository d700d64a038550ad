"""An installation whose database and workers are each on a host of their own."""

import contextlib
import secrets
import shutil
import signal
import subprocess

import psycopg
from psycopg.conninfo import make_conninfo

from tests.chaos.network import Host
from tests.chaos.server import Server
from tests.support.stack import BINARY, Client, Database, Stack, wait_until

# Host ids are reserved in run_dir, and this one is private, so they are taken from above other workers' range.
FIRST_HOST_ID = 1879048192 + 256 * 8192
IMPATIENT = {
    "target_session_attrs": "read-write",
    "connect_timeout": 2,
    "tcp_user_timeout": 4000,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
}


class PatientClient(Client):
    """Sends a statement again if the connection broke. Any other error is raised."""

    def __init__(self, url):
        super().__init__(make_conninfo(url, **IMPATIENT))
        self.url = url

    def reconnect(self):
        with contextlib.suppress(psycopg.OperationalError):
            self.__init__(self.url)
        return not self.connection.closed

    def rows(self, query, *params):
        while True:
            try:
                return super().rows(query, *params)
            except psycopg.OperationalError:
                if not self.connection.closed:
                    raise
                wait_until(self.reconnect, "the database is back", 120)


class Worker:
    """With no host, it shares the suite's network."""

    def __init__(self, fleet, host, log=None, **settings):
        self.host = host
        self.log = log or fleet.stack.folder / f"worker-{secrets.token_hex(4)}.log"
        environment = fleet.stack.environment(**{"database_url": fleet.worker_url, "pool_size": 1, **settings})
        with self.log.open("a") as file:
            command = [*(host.prefix if host else []), BINARY, "worker"]
            self.process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stderr=file)
        fleet.workers.append(self)
        self.id = None
        wait_until(lambda: self.said("is ready") or not self.is_alive(), "the worker starts", 120)
        assert self.is_alive(), self.log.read_text()
        query = "select id from runmoat.workers where pid = %s order by started_at desc limit 1"
        self.id = fleet.auditor.value(query, self.process.pid)

    def is_alive(self):
        return self.process.poll() is None

    def said(self, words):
        return words in self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.is_alive():
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            assert self.process.wait(60) == 0, self.log.read_text()


class Fleet(Database):
    """With standby, commits wait for a second server, and every URL names both."""

    def __init__(self, cleanup, standby=False):
        self.cleanup = cleanup
        self.stack = Stack(first_host_id=FIRST_HOST_ID)
        self.stack.settings["run_dir"] = self.stack.folder / "run"
        cleanup.callback(shutil.rmtree, self.stack.folder)
        self.server = self.add_server()
        self.server.create()
        self.standby = self.add_server() if standby else None
        cleanup.callback(self.close)
        self.clients, self.workers, self.notaries = [], [], []

        superuser, password = self.connect(self.server.url), secrets.token_hex(16)
        superuser.rows(f"create role runmoat_owner login createrole password '{password}'")
        superuser.rows("create database runmoat owner runmoat_owner")
        if standby:
            self.standby.follow(self.server)
            superuser.rows("alter system set synchronous_standby_names = '*'")
            superuser.rows("select pg_reload_conf()")
            in_step = "select 1 from pg_stat_replication where sync_state = 'sync'"
            wait_until(lambda: superuser.rows(in_step), "the standby is synchronous")
        hosts = ",".join(server.host.address for server in (self.server, self.standby) if server)
        url = make_conninfo(host=hosts, dbname="runmoat", user="runmoat_owner", password=password)
        self.stack.cli("migrate", database_url=url)
        super().__init__(self.stack, url)
        self.auditor = self.user("runmoat_auditor")
        self.worker_url = self.login("runmoat_worker")

    def add_host(self):
        return self.cleanup.enter_context(contextlib.closing(Host(self.stack.folder)))

    def add_server(self):
        server = Server(self.stack.folder, self.add_host(), self.stack.superuser_password)
        return self.cleanup.enter_context(contextlib.closing(server))

    def connect(self, url, kind=PatientClient):
        self.clients.append(kind(url))
        return self.clients[-1]

    def start_worker(self, host=None, **settings):
        return Worker(self, host or self.add_host(), **settings)

    def start_workers(self, count):
        return [self.start_worker() for _ in range(count)]

    def live_workers(self):
        return [worker for worker in self.workers if worker.is_alive()]

    def now(self):
        return self.owner.value("select clock_timestamp()")

    def close(self):
        """Leaves nothing running, in whatever state a failed test left it. pytest shows the logs if one did."""
        for service in self.workers + self.notaries:
            service.process.kill()
            service.process.wait()
            print(f"--- {service.log.name}", *service.log.read_text().strip().splitlines()[-15:], sep="\n")
        for client in self.clients:
            client.connection.close()
        self.stack.cli("reap")
