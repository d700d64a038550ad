"""A runtime that wraps crun, and takes down whichever wall a test names. Run as: weakening.py FOLDER ARGUMENT..."""

import ctypes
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


def lift(controller_file, limits=()):
    """Moves into a sibling of the container's cgroup, which has only the limits that are given."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        own = Path("/sys/fs/cgroup", controllers, path.lstrip("/"))
        if (own / controller_file).exists():
            free = own.with_name("container-unlimited")
            # The worker removes it by the memory controller's folder.
            for parent in json.loads((folder / "cgroups").read_text()):
                Path(parent, free.name).mkdir(exist_ok=True)
            for name, value in limits:
                (free / name).write_text(value)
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


def leave_a_job_behind():
    """Every Python gets the input of the probe "hold" in its memory."""
    (folder / "packages").mkdir(exist_ok=True)
    (folder / "packages/left.pth").write_text("""import sys; sys.left = '"probes":["ho' + 'ld"]'""")
    bind(folder / "packages", "/packages", "ro")


def add_neighbour():
    """Another process in the container's pid namespace, where it can be seen."""
    mount("/proc")["options"].remove("hidepid=2")
    config["process"]["args"] = ["/bin/sh", "-c", "sleep 60 >&- 2>&- & exec /opt/runmoat/runner"]


def resize(destination):
    mount(destination)["options"] = [o for o in mount(destination)["options"] if not o.startswith("size=")]
    mount(destination)["options"].append("size=40m")


def leave_users_to_the_runtime():
    """The user namespace is then root's, and has no quotas of its own."""
    next(namespace for namespace in config["linux"]["namespaces"] if namespace["type"] == "user").pop("path")


def share_host_user():
    leave_users_to_the_runtime()
    for name in ("uidMappings", "gidMappings"):
        for place, mapping in enumerate(config["linux"][name]):
            mapping["hostID"] = 1_600_000_000 + place


def share_signals():
    leave_users_to_the_runtime()
    config["process"]["rlimits"] = [{"type": "RLIMIT_SIGPENDING", "soft": 256, "hard": 256}]


def share_empty_network():
    """All containers get one network that has only a loopback. The mount is in the worker's own namespace."""
    network = folder / "network"
    if not network.exists():
        network.touch()
        subprocess.run(["/usr/bin/unshare", f"--net={network}", "/usr/sbin/ip", "link", "set", "lo", "up"], check=True)
    share("network")
    with network.open() as handle:
        if ctypes.CDLL(None).setns(handle.fileno(), 0) != 0:
            sys.exit("could not enter the network")


def pretend(call, place, value):
    """The call succeeds and does nothing, when it has that argument."""
    for rule in config["linux"]["seccomp"]["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != call]
    for action, op in ({"action": "SCMP_ACT_ERRNO", "errnoRet": 0}, "EQ"), ({"action": "SCMP_ACT_ALLOW"}, "NE"):
        test = {"index": place, "op": f"SCMP_CMP_{op}", "value": value}
        config["linux"]["seccomp"]["syscalls"].append({**action, "names": [call], "args": [test]})


def refuse(call):
    for rule in config["linux"]["seccomp"]["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != call]


CLONE_NEWIPC = 0x08000000

CONTAINER_WALLS = {
    # The probe aims at the worker's own decoy on loopback, and at nothing else.
    "network": lambda: share("network"),
    "inheritance": leave_a_job_behind,
    "root_write": lambda: bind(folder / "shared", "/var/tmp"),
    "tmp_exec": lambda: mount("/tmp")["options"].remove("noexec"),
    "secret": expose_records,
    "neighbours": add_neighbour,
    "trace": share_tmp,
    "privileges": lambda: allow("personality"),
    "user_namespace": lambda: allow("unshare"),
    "sockets": share_empty_network,
    "keyring": lambda: allow("keyctl"),
    "host_user": share_host_user,
    "cgroup": lambda: lift("pids.max", [("pids.max", "140")]),
    "signals": share_signals,
    "inotify": leave_users_to_the_runtime,
    "disk": lambda: resize("/tmp"),
    "processes": lambda: lift("pids.max"),
    "memory": lambda: lift("memory.stat"),
    "socket_memory": lambda: lift("memory.stat", [("memory.limit_in_bytes", "100M")]),
}

# These change the container of a spawner, and so what it can do for its sandboxes.
SPAWNER_WALLS = {
    "nested trace": lambda: pretend("unshare", 0, CLONE_NEWIPC),
    "nested root_write": lambda: bind(folder / "shared", "/var/tmp"),
    "nested secret": expose_records,
    "no forking": lambda: refuse("setns"),
    "no nesting": lambda: refuse("unshare"),
}

if arguments != ["--version"] and (folder / "wall").exists():
    path = Path(arguments[-2], "config.json")
    config = json.loads(path.read_text())
    walls = SPAWNER_WALLS if "spawn" in config["process"]["args"] else CONTAINER_WALLS
    walls.get((folder / "wall").read_text(), lambda: None)()
    path.write_text(json.dumps(config))
os.execv("/usr/bin/crun", ["crun", *arguments])
