"""A PostgreSQL server on a host of its own, which can be stopped, crashed, copied and promoted."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

from psycopg import pq

from tests.support.stack import wait_until

USER = pwd.getpwnam("nobody")
PROGRAMS = max(Path("/usr/lib/postgresql").glob("[1-9][0-9]/bin/initdb")).parent


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


class Server:
    def __init__(self, folder, host, password):
        self.host, self.password = host, password
        self.folder = folder / f"postgres-{host.link}"
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.url = f"host={host.address} dbname=postgres user=tester password={password}"
        self.process = None
        self.folder.mkdir(0o700)
        shutil.chown(self.folder, USER.pw_uid)

    def command(self, program, *words):
        become = [f"--setuid={USER.pw_uid}", f"--setgid={USER.pw_gid}"]
        return [*self.host.prefix, *become, PROGRAMS / program, "-D", self.data, *words]

    def run(self, program, *words):
        done = subprocess.run(self.command(program, *words), cwd="/", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def create(self):
        (self.folder / "password").write_text(self.password)
        self.run("initdb", "-E", "UTF8", "--locale=C.UTF-8", "-U", "tester", f"--pwfile={self.folder}/password")
        rules = [f"host {what} all 10.77.0.0/16 scram-sha-256\n" for what in ("all", "replication")]
        (self.data / "pg_hba.conf").write_text("".join(rules))
        self.start()

    def follow(self, primary):
        self.run("pg_basebackup", "--dbname", primary.url, "--write-recovery-conf", "--checkpoint=fast")
        self.start()

    def start(self):
        settings = ["--listen_addresses=*", "--unix_socket_directories=", "--dynamic_shared_memory_type=sysv"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command("postgres", *settings), cwd="/", stderr=log)

        def answers():
            assert self.process.poll() is None, self.log.read_text()
            return pq.PGconn.ping(self.url.encode()) == pq.Ping.OK

        wait_until(answers, "PostgreSQL starts", 120)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(120) == 0, self.log.read_text()

    def crash(self):
        """Kills all its processes, so that none writes anything more or says goodbye."""
        pid = self.process.pid
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED)
        children = [int(child) for child in subprocess.getoutput(f"pgrep --parent {pid}").split()]
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        wait_until(lambda: all(map(has_ended, children)), "PostgreSQL's processes end")

    def promote(self):
        self.run("pg_ctl", "promote", "--wait")

    def close(self):
        if self.process and self.process.poll() is None:
            self.crash()
