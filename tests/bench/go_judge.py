"""go-judge, with the image's own folders, as a baseline. GO_JUDGE names its binary."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import threading
import uuid
from pathlib import Path

from tests.bench.bare import ENVIRONMENT
from tests.support.stack import IMAGE, wait_until

BINARY = os.environ.get("GO_JUDGE")
CONTROLLERS = {"cpu", "cpuset", "cpuacct", "memory", "pids"}
MIB = 1 << 20


def own_cgroups():
    """Each hierarchy's mount, and this process's folder in it."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if CONTROLLERS & set(controllers.split(",")):
            yield Path("/sys/fs/cgroup", controllers), Path("/sys/fs/cgroup", controllers, path.lstrip("/"))


def mounts():
    folders = [(IMAGE / "rootfs" / name, f"/{name}") for name in ("bin", "lib", "lib64", "usr", "etc")]
    binds = [
        {"type": "bind", "source": str(source.resolve()), "target": to, "readonly": True} for source, to in folders
    ]
    binds += [{"type": "bind", "source": device, "target": device} for device in ("/dev/null", "/dev/urandom")]
    scratch = [{"type": "tmpfs", "target": to, "data": "size=128m,nr_inodes=4k"} for to in ("/w", "/tmp")]
    return {"mount": binds + scratch, "proc": True, "workDir": "/w"}


class GoJudge:
    def __init__(self, port):
        self.port, self.threads = port, threading.local()

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def run(self, files, argv, stdin="", succeeds=True):
        if not hasattr(self.threads, "connection"):
            self.threads.connection = http.client.HTTPConnection("127.0.0.1", self.port)
        command = {
            "args": argv,
            "env": [f"{name}={value}" for name, value in ENVIRONMENT.items()],
            "files": [{"content": stdin}, {"name": "stdout", "max": MIB}, {"name": "stderr", "max": MIB}],
            "copyIn": {name: {"content": text} for name, text in files.items()},
            **{"cpuLimit": 10**10, "memoryLimit": 512 * MIB, "procLimit": 128},
        }
        body = json.dumps({"cmd": [command]}).encode()
        self.threads.connection.request("POST", "/run", body, {"Content-Type": "application/json"})
        (result,) = json.load(self.threads.connection.getresponse())
        assert (result["status"] == "Accepted") == succeeds, result


@contextlib.contextmanager
def go_judge(stack):
    """Yields None if there is no binary. It sees this process's cgroups as the roots, so its own go beneath them."""
    if not BINARY:
        yield None
        return
    cgroups, prefix = list(own_cgroups()), f"go-judge-{uuid.uuid4().hex}"
    assert cgroups, "go-judge is measured only on cgroup v1"
    (stack.folder / "mount.yaml").write_text(json.dumps(mounts()))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        server = GoJudge(unused.getsockname()[1])
    script = "".join(f"mount --bind '{own}' '{root}' && " for root, own in cgroups) + 'exec "$@"'
    options = [
        "-silent",
        "-release",
        "-no-fallback",
        "-cgroup-prefix",
        prefix,
        "-http-addr",
        f"127.0.0.1:{server.port}",
    ]
    process = subprocess.Popen(["unshare", "-m", "sh", "-c", script, "sh", BINARY, *options], cwd=stack.folder)
    try:
        wait_until(server.is_up, "go-judge listens")
        yield server
    finally:
        process.terminate()
        process.wait()
        for _, own in cgroups:
            subprocess.run(["find", own / prefix, "-depth", "-type", "d", "-delete"], check=False)
