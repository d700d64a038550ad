"""A runtime that wraps crun, and takes down whichever wall a test names. Run as: weakening.py FOLDER ARGUMENT..."""

import json
import os
import subprocess
import sys
from pathlib import Path

folder, *arguments = sys.argv[1:]
folder = Path(folder)


def mount(destination):
    return next(m for m in config["mounts"] if m["destination"] == destination)


def bind(source, destination, *options):
    config["mounts"] = [m for m in config["mounts"] if m["destination"] != destination]
    config["mounts"].append(
        {"destination": destination, "type": "bind", "source": str(source), "options": ["rbind", *options]}
    )


def share(namespace):
    config["linux"]["namespaces"].remove({"type": namespace})


def allow(call):
    for rule in config["linux"]["seccomp"]["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != call] or ["getpid"]
    config["linux"]["seccomp"]["syscalls"].append({"action": "SCMP_ACT_ALLOW", "names": [call]})


def lift(controller_file):
    """Moves into a sibling of the container's cgroup, which has no limit."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        own = Path("/sys/fs/cgroup", controllers, path.lstrip("/"))
        if (own / controller_file).exists():
            free = own.with_name("container-unlimited")
            # The worker removes it by the memory controller's folder.
            for parent in json.loads((folder / "cgroups").read_text()):
                Path(parent, free.name).mkdir(exist_ok=True)
            (free / "cgroup.procs").write_text("0")


def share_tmp():
    """The mount is in the worker's own namespace."""
    shared = folder / "shared"
    if not (shared / "runmoat-canary-was-here").exists():
        subprocess.run(["/usr/bin/mount", "-t", "tmpfs", "-o", "noexec,size=8m", "tmpfs", shared], check=True)
    bind(shared, "/tmp")


def expose_records():
    config["mounts"].append({"destination": "/run", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]})
    bind("/run/runmoat/workers", "/run/runmoat/workers", "ro")


def add_neighbour():
    """Another process in the container's pid namespace, where it can be seen."""
    mount("/proc")["options"].remove("hidepid=2")
    config["process"]["args"] = ["/bin/sh", "-c", "sleep 60 >&- 2>&- & exec /opt/runmoat/runner"]


def resize(destination):
    mount(destination)["options"] = [o for o in mount(destination)["options"] if not o.startswith("size=")]
    mount(destination)["options"].append("size=40m")


WALLS = {
    # The probe aims at the worker's own decoy on loopback, and at nothing else.
    "network": lambda: share("network"),
    "root_write": lambda: bind(folder / "shared", "/var/tmp"),
    "tmp_exec": lambda: mount("/tmp")["options"].remove("noexec"),
    "secret": expose_records,
    "neighbours": add_neighbour,
    "trace": share_tmp,
    "privileges": lambda: allow("personality"),
    "user_namespace": lambda: allow("unshare"),
    "disk": lambda: resize("/tmp"),
    "processes": lambda: lift("pids.max"),
    "memory": lambda: lift("memory.stat"),
}

if arguments != ["--version"] and (folder / "wall").exists():
    path = Path(arguments[-2], "config.json")
    config = json.loads(path.read_text())
    WALLS[(folder / "wall").read_text()]()
    path.write_text(json.dumps(config))
os.execv("/usr/bin/crun", ["crun", *arguments])
