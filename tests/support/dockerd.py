"""A Docker daemon of the tests' own, in its own network and mount namespaces."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from http.client import HTTPConnection
from pathlib import Path

from tests.support.stack import ROOT, wait_until

PROGRAMS = ROOT / "build/docker"
FIRST_ID = 1_500_000_000

# The daemon reads its id ranges from /etc, and keeps sockets under /run. It sees private copies of both.
START = """
folder=$1 && shift
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$folder/etc,workdir=$folder/etc-work" /etc
mount -t tmpfs tmpfs /run
exec dockerd "$@"
"""


def own_cgroups():
    """The folders of this process's cgroups."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    for _, names, path in (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()):
        for _, point, kind, options, *_ in mounts:
            if kind == "cgroup2" if not names else kind == "cgroup" and names.split(",")[0] in options.split(","):
                yield Path(point + path)


class Dockerd:
    def __init__(self, remap=True):
        subprocess.run([ROOT / "scripts/unpack-packages.sh", PROGRAMS, "docker.io", "containerd"], check=True)
        self.folder = Path(tempfile.mkdtemp(prefix="runmoat-docker-", dir="/var/tmp"))
        self.folder.chmod(0o755)
        self.socket = self.folder / "docker.sock"
        self.remap = remap

    def __enter__(self):
        for name in ("etc", "etc-work"):
            (self.folder / name).mkdir()
        for name in ("subuid", "subgid"):
            (self.folder / "etc" / name).write_text(f"daemon:{FIRST_ID}:65536\n")
        settings = {
            "hosts": [f"unix://{self.socket}"],
            "data-root": str(self.folder / "data"),
            "exec-root": str(self.folder / "exec"),
            "pidfile": str(self.folder / "pid"),
            "iptables": False,
            "ip-forward": False,
            "bridge": "none",
            "cgroup-parent": self.folder.name,  # relative, so beneath this process's
            "userns-remap": "daemon" if self.remap else "",
            "runtimes": {"runsc": {"path": shutil.which("runsc"), "runtimeArgs": ["--network=none"]}},
        }
        (self.folder / "daemon.json").write_text(json.dumps(settings))
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", "-nm", "sh", "-ec", START, "sh", self.folder, "--config-file", self.folder / "daemon.json"],
                env={"PATH": f"{PROGRAMS}/usr/sbin:{PROGRAMS}/usr/bin:{os.environ['PATH']}:/usr/sbin"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(lambda: "API listen" in self.log.read_text() or self.process.poll() is not None, "Docker starts")
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        self.process.wait(60)
        for parent in own_cgroups():
            for folder, _, _ in os.walk(parent / self.folder.name, topdown=False):
                os.rmdir(folder)
        shutil.rmtree(self.folder)

    def call(self, method, path, body=None):
        connection = HTTPConnection("docker")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(self.socket))
        connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read()
        connection.close()
        assert response.status < 400, text
        return json.loads(text) if text else None

    def containers(self):
        return self.call("GET", "/containers/json?all=1")
