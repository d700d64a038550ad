"""A throwaway host: its own root, processes, network and cgroups, and systemd if the root has it."""

import contextlib
import os
import secrets
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.stack import IMAGE, wait_until

ROOTS = Path(os.environ.get("RUNMOAT_TEST_ROOTS", "/var/cache/runmoat-test-roots"))
CGROUPS = Path("/sys/fs/cgroup")
UNIFIED = (CGROUPS / "cgroup.controllers").exists()
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def cgroups_of(pid):
    """Its folder in each hierarchy that a worker or systemd uses."""
    folders = {}
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, names, path = line.split(":", 2)
        for name in names.removeprefix("name=").split(","):
            hierarchy = name or ("" if UNIFIED else "unified")
            if name in ("", "systemd", "memory", "cpu", "cpuacct", "pids") and (CGROUPS / hierarchy).is_dir():
                folders[hierarchy] = CGROUPS / hierarchy / path.lstrip("/")
    return folders


def within(cgroups):
    """A command's prefix."""
    joins = "".join(f"echo $$ >'{folder}/cgroup.procs'; " for folder in cgroups.values())
    return ["sh", "-ec", f'{joins}exec "$@"', "sh"]


class Guest:
    def __init__(self, root="debian", name="guest", image=False, node=False):
        self.folder = Path(tempfile.mkdtemp(prefix="runmoat-guest-", dir="/var/tmp"))
        own = {} if UNIFIED else cgroups_of("self")
        self.cgroups = {hierarchy: folder / self.folder.name for hierarchy, folder in own.items()}
        self.process = None
        shares = [IMAGE.resolve(), f"/var/lib/runmoat/images/{IMAGE.resolve().name}"] if image else []
        program = Path(shutil.which("node")).resolve()
        shares += [program.parent.parent, "/opt/node"] if node else []
        try:
            self.boot(ROOTS / root, name, shares)
            if image:
                self.run(f"ln -s {IMAGE.resolve().name} /var/lib/runmoat/images/current")
            if node:
                self.run("ln -s /opt/node/bin/node /usr/local/bin/node")
        except BaseException:
            self.close()
            raise

    def boot(self, lower, name, shares):
        for folder in self.cgroups.values():
            folder.mkdir(exist_ok=True)
        (self.folder / "cgroups").write_text("".join(f"{key} {folder}\n" for key, folder in self.cgroups.items()))
        scope = ["systemd-run", "--scope", "--quiet", "-p", "Delegate=yes"] if UNIFIED else within(self.cgroups)
        unshare = ["unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child"]
        with (self.folder / "log").open("w") as log:
            command = [*scope, *unshare, Path(__file__).with_name("boot.sh"), lower, self.folder, name, *shares]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.pid = wait_until(self.started_init, "the guest starts")
        self.root = Path(f"/proc/{self.pid}/root")
        if (lower / "lib/systemd/systemd").exists():
            wait_until(lambda: self.succeeds("systemctl is-active multi-user.target"), "the guest has booted")
        self.run("umount --lazy /proc/sys")
        self.ip("link set lo up")

    def started_init(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(OSError, ValueError):
            pid = int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())
            return pid if Path(f"/proc/{pid}/environ").read_bytes().startswith(b"container=") else None

    def ip(self, words):
        subprocess.run(["nsenter", "-n", "-t", str(self.pid), "ip", *words.split()], check=True)

    def attempt(self, script, input="", online=False):
        """Runs bash as the guest's root. With online, it has the host's network, to reach Debian's mirror."""
        enter = ["nsenter", "-t", str(self.pid), "-m", "-p", "-u", "-i", "-C", *([] if online else ["-n"])]
        proxy = [f"http_proxy={os.environ['http_proxy']}"] if online and "http_proxy" in os.environ else []
        shell = ["/usr/bin/env", "-i", f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8", *proxy, "bash", "-eo", "pipefail"]
        for _ in range(3):
            command = [*within(cgroups_of(self.pid)), *enter, *shell, "-c", script]
            done = subprocess.run(command, input=input, capture_output=True, text=True, timeout=900)
            # On cgroup v1, systemd moves itself as units stop. If joining it fails so, the script has not run.
            if not done.stderr.startswith(f"sh: 1: cannot create {CGROUPS}"):
                break
        return done

    def succeeds(self, script):
        return self.attempt(script).returncode == 0

    def run(self, script, **options):
        done = self.attempt(script, **options)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}\n{self.journal()}"
        return done.stdout.strip()

    def journal(self):
        return self.attempt("journalctl --no-pager --lines=40").stdout

    def write(self, path, text, mode="644"):
        self.run(f"mkdir -p \"$(dirname '{path}')\"; cat >'{path}'; chmod {mode} '{path}'", input=text)

    def copy(self, source):
        """Returns its path in the guest."""
        path = f"/var/tmp/{secrets.token_hex(4)}-{source.name}"
        shutil.copy(source, self.root / path[1:])
        return path

    def show(self, unit, name):
        return self.run(f"systemctl show --value -p {name} {unit}")

    def wait_until_ready(self, *names):
        for name in names:
            invocation = f"_SYSTEMD_INVOCATION_ID=$(systemctl show --value -p InvocationID runmoat-{name})"
            script = f"systemctl is-active runmoat-{name}; journalctl -q {invocation} | grep ' is ready'"
            self.wait_until(script, f"the {name} is ready")

    def wait_until(self, script, what):
        loop = f"while [ $SECONDS -lt 90 ]; do bash -ec {shlex.quote(script)} &>/dev/null && exit; sleep 0.3; done"
        self.run(f"{loop}; echo {shlex.quote(f'gave up waiting until {what}')} >&2; exit 1")

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        for top in self.cgroups.values():
            wait_until(lambda top=top: remove_cgroup(top), "the guest's processes have ended")
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()


def remove_cgroup(top):
    with contextlib.suppress(OSError):
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)
    return not top.exists()
