"""Workers that start somewhere other than the tests' own cgroup: in a service, or in a cgroup made by hand."""

import secrets
import subprocess
from pathlib import Path

from tests.support.stack import BINARY, wait_until

CGROUPS = Path("/sys/fs/cgroup")


def cgroup_of(pid):
    return CGROUPS / Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::/")


def children_of(cgroup):
    return sorted(path.name for path in cgroup.iterdir() if path.is_dir())


def command_in(cgroup, *command):
    """Runs in that cgroup, as on a host without systemd."""
    script = 'mount -t tmpfs none /run/systemd && echo $$ >"$0/cgroup.procs" && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, cgroup, *command]


class PlacedWorker:
    def __init__(self, database):
        self.database = database
        self.name = f"worker-{secrets.token_hex(4)}"
        self.log = database.stack.folder / f"{self.name}.log"
        self.log.touch()
        self.environment = database.stack.environment(database_url=database.login("runmoat_worker"), pool_size=0)
        database.workers.append(self)

    def wait_until_ready(self):
        wait_until(lambda: "is ready" in self.log.read_text() or not self.pid(), "the worker starts")
        assert self.pid(), self.log.read_text()
        self.id = self.database.owner.value("select id from runmoat.workers where pid = %s", self.pid())
        return self

    def refusal(self):
        """What it said as it exited."""
        wait_until(lambda: "is ready" in self.log.read_text() or not self.pid(), "the worker exits")
        assert (self.pid(), self.exit_code()) == (0, 1), self.log.read_text()
        assert self.database.owner.rows("select * from runmoat.workers") == []
        return self.log.read_text()


class CgroupWorker(PlacedWorker):
    def __init__(self, database, cgroup):
        super().__init__(database)
        command = command_in(cgroup, BINARY, "worker")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=self.environment, stderr=log)

    def pid(self):
        return self.process.pid if self.process.poll() is None else 0

    def exit_code(self):
        return self.process.returncode

    def stop(self):
        self.process.terminate()
        self.process.wait(40)


class ServiceWorker(PlacedWorker):
    def __init__(self, database, *properties):
        super().__init__(database)
        self.cgroup = CGROUPS / f"system.slice/{self.name}.service"
        options = [f"--property={line}" for line in (*properties, f"StandardError=append:{self.log}")]
        options += [f"--setenv={name}={value}" for name, value in self.environment.items() if "RUNMOAT_" in name]
        subprocess.run(["systemd-run", "--quiet", f"--unit={self.name}", *options, BINARY, "worker"], check=True)

    def show(self, name):
        return subprocess.check_output(["systemctl", "show", "--value", "-p", name, self.name], text=True).strip()

    def pid(self):
        return int(self.show("MainPID"))

    def exit_code(self):
        return int(self.show("ExecMainStatus"))

    def stop(self):
        if self.pid():
            subprocess.run(["systemctl", "stop", self.name], check=True)
