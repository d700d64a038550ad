"""Somebody else's PostgreSQL, on loopback: with TLS, an application's database, and an owner who is no superuser."""

import contextlib
import secrets
import shutil
import socket
import subprocess

from psycopg.conninfo import make_conninfo

from tests.support.stack import Client

USER = "nobody"
OWNER_PASSWORD = "p@ss/w'rd %41&é"
ANY_LOGIN = "host all all 127.0.0.0/8 scram-sha-256"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(folder, name, authority=None):
    """Writes NAME.crt and NAME.key. With an authority it is for localhost, and otherwise it is an authority."""
    words = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    words += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
    if authority:
        words += ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    (folder / f"{name}.crt").chmod(0o644)


class Server:
    """It has the version of the stack's own server. With a primary, it is that one's standby."""

    def __init__(self, stack, primary=None):
        self.stack, self.port = stack, free_port()
        self.folder = stack.folder / f"server-{secrets.token_hex(4)}"
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.folder.mkdir()
        self.folder.chmod(0o755)
        shutil.chown(self.folder, USER)
        self.superuser_url = make_conninfo(host=str(self.folder), port=self.port, user="postgres", dbname="postgres")
        self.url = make_conninfo(host="127.0.0.1", port=self.port, user="owner", password=OWNER_PASSWORD, dbname="app")
        if primary:
            self.run("pg_basebackup", "-d", primary.superuser_url, "-R", "--checkpoint=fast", "--no-sync")
            self.start()
        else:
            self.create()

    def create(self):
        self.run("initdb", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        for name, authority in [("ca", None), ("server", "ca"), ("client", "ca"), ("stranger", None)]:
            make_certificate(self.folder, name, authority)
        shutil.chown(self.folder / "server.key", USER)
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(f"""
                listen_addresses = '127.0.0.1'
                fsync = off
                max_prepared_transactions = 2
                ssl = on
                ssl_ca_file = '{self.folder}/ca.crt'
                ssl_cert_file = '{self.folder}/server.crt'
                ssl_key_file = '{self.folder}/server.key'
            """)
        self.start(ANY_LOGIN)
        self.add_owner("owner", "app")

    def run(self, program, *words):
        command = [self.stack.program(program), "-D", self.data, *words]
        done = subprocess.run(command, user=USER, cwd="/", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def start(self, *rules):
        """Starts it, or restarts it, with these lines in pg_hba.conf if there are any."""
        self.stop()
        if rules:
            (self.data / "pg_hba.conf").write_text("\n".join(["local all,replication all trust", *rules, ""]))
        self.run("pg_ctl", "start", "-w", "-l", self.log, "-o", f"-p {self.port} -k {self.folder}")

    def stop(self):
        if (self.data / "postmaster.pid").exists():
            self.run("pg_ctl", "stop", "-w", "-m", "fast")

    def as_superuser(self, query, *params, database="postgres"):
        return ask(make_conninfo(self.superuser_url, dbname=database), query, *params)

    def add_owner(self, name, database):
        """Returns the URL of a new role with CREATEROLE, in a new database of its own."""
        self.as_superuser(f"create role {name} login createrole password $${OWNER_PASSWORD}$$")
        self.as_superuser(f"create database {database} owner {name}")
        return make_conninfo(self.url, user=name, dbname=database)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop()
        shutil.rmtree(self.folder)


def ask(url, query, *params):
    """The rows of one statement, on a connection of its own."""
    client = Client(url)
    with contextlib.closing(client.connection):
        return client.rows(query, *params)


def with_hosts(url, *ports):
    return make_conninfo(url, host=",".join("127.0.0.1" for _ in ports), port=",".join(map(str, ports)))
