"""What a program finds when it looks at its walls."""

import os
import socket
import stat
from pathlib import Path

import pytest

from tests.support.stack import DOCKER, GVISOR, IMAGE, cgroups_of, processes_of

ERRNO = """
import ctypes, errno, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def call(name, *args):
    if getattr(libc, name)(*args) < 0: raise OSError(ctypes.get_errno(), name)
try: {}
except OSError as error: print(errno.errorcode[error.errno])
"""


@pytest.mark.parametrize(
    ("action", "error"),
    [
        ("open('/var/tmp/x', 'w')", "EROFS"),
        ("os.mkdir('/new')", "EROFS"),
        ("open('/build/x', 'w')", "EACCES"),
        ("open('/dev/x', 'w')", "EACCES"),
        ("open('/proc/sys/kernel/hostname', 'w')", "EACCES" if GVISOR else "EROFS"),
        ("os.system('cp /usr/bin/true /tmp'); os.execv('/tmp/true', ['true'])", "EACCES"),
        ("os.system('cp /usr/bin/true /dev/shm'); os.execv('/dev/shm/true', ['true'])", "EACCES"),
        ("os.setuid(0)", "EPERM"),
        ("os.kill(1, 9)", "EPERM"),
        ("os.open('/proc/1/fd/1', os.O_WRONLY)", "EACCES" if GVISOR or DOCKER else "ENOENT"),
        ("os.unshare(os.CLONE_NEWUSER)", "EPERM"),
        # With these arguments the kernel's own answers would be EBADF and EFAULT.
        ("call('setns', -1, 0)", "EPERM"),
        ("call('mount', None, None, None, 0, None)", "EPERM"),
        (
            "call('clone', ctypes.cast(libc._exit, ctypes.c_void_p), ctypes.byref((ctypes.c_char * 9999)(), 9000), os.CLONE_NEWUSER, None)",
            "ENOSYS",
        ),
        ("call('mount', b'x', b'/tmp', b'tmpfs', 0, None)", "EPERM"),
        ("call('ptrace', 0, 0, 0, 0)", "EPERM"),
        ("call('syscall', 425, 1, None)", "EPERM"),  # io_uring_setup
        ("socket.socket(socket.AF_VSOCK)", "ENOSYS"),
        ("socket.socket(socket.AF_INET, socket.SOCK_RAW, 1)", "EPERM"),
    ],
)
def test_it_is_refused_with_an_errno(alice, action, error):
    assert alice.output("python", ERRNO.format(action)) == error + "\n"


def test_it_has_no_privileges(alice):
    status = dict(line.split(":", 1) for line in alice.output("bash", "cat /proc/$$/status").splitlines())
    assert status["Uid"].split() == status["Gid"].split() == ["10001"] * 4
    assert {int(bits, 16) for name, bits in status.items() if name.startswith("Cap")} == {0}
    asked = "import ctypes, os; print([ctypes.CDLL(None).prctl(n, 0, 0, 0, 0) for n in (39, 21)], os.getgroups())"
    assert alice.output("python", asked) == "[1, 2] []\n"  # no_new_privs, and a seccomp filter


def test_its_only_network_is_its_own_loopback(alice):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempt = f"socket.create_connection(('127.0.0.1', {listener.getsockname()[1]}))"
        assert alice.output("python", ERRNO.format(attempt)) == "ECONNREFUSED\n"
    source = "import socket; print([n for _, n in socket.if_nameindex()], open('/proc/net/route').readlines()[1:])"
    assert alice.output("python", source) == "['lo'] []\n"


@pytest.mark.parametrize("args", [None, ["cold"]], ids=["pre-started", "cold"])
def test_it_gets_no_variable_or_descriptor_of_the_hosts(own_db, args):
    own_db.start_worker(pool_size=1, decoy="host-secret")
    source = (
        "import os; print(sorted(os.listdir('/proc/self/fd'))); print(open('/proc/self/environ').read(), os.environ)"
    )
    descriptors, environment = own_db.user().run("python", source, args=args).stdout.split("\n", 1)
    assert descriptors == "['0', '1', '2', '3']"  # the fourth is the listing's own
    assert "host-secret" not in environment and "postgres" not in environment
    assert "LANG" in environment


def test_the_compiler_is_confined_too(alice, tmp_path):
    (tmp_path / "decoy.h").write_text("#error read from the host")
    run = alice.run("cpp", f'#include "{tmp_path}/decoy.h"\n')
    assert "No such file" in run.stderr
    quoted = [alice.run("cpp", f'#include "/etc/{name}"').stderr for name in ("passwd", "shadow")]
    assert ["root:" in text for text in quoted] == [True, False]


def test_nothing_is_left_for_the_next_run(alice):
    alice.output("bash", "touch note /tmp/note /dev/shm/note; ipcmk -M 4096; setsid sleep 99 &")
    for _ in range(4):
        look = "find . /tmp /dev/shm -mindepth 1; ipcs -m | grep -c 0x; pgrep -c sleep; true"
        assert alice.output("bash", look) == "./main.sh\n0\n0\n"


@pytest.mark.parametrize("isolation", ["sandbox", "container"])
def test_live_sandboxes_share_no_host_user_and_carry_their_runs(own_db, isolation):
    workers = [own_db.start_worker(slots=2) for _ in range(2)]
    user = own_db.user(isolation=isolation)
    source = "echo up; sleep 60 # needle"
    runs = [user.start(source, "bash", timeout="60 s") for _ in range(4)]
    pids = [pid for worker in workers for pid in processes_of(worker.id)]
    host_ids = {int(Path(f"/proc/{pid}/status").read_text().split("Uid:")[1].split()[0]) for pid in pids}
    assert min(host_ids) >= 65534
    if not (GVISOR or DOCKER):
        assert len(host_ids) == 8 + (2 if isolation == "sandbox" else 0)  # and a spawner's on each worker

    labels = set()
    for worker in workers:
        assert processes_of(worker.id, b"needle") == []
        for pid in processes_of(worker.id, b"main.sh"):
            assert b"needle" not in Path(f"/proc/{pid}/environ").read_bytes()
    for folder in (c for worker in workers for tree in cgroups_of(worker.id) for c in tree.glob("*-*-*")):
        labels |= {os.getxattr(folder, name).decode() for name in os.listxattr(folder) if name.endswith(".run")}
    assert labels == {str(run) for run in runs}


def test_the_image_has_no_installer_downloader_or_setuid_file(alice):
    tools = "apt apt-get dpkg pip pip3 npm npx corepack curl wget ssh sudo su"
    assert alice.output("bash", f"type -P {tools}; python3 -m pip 2>/dev/null; true") == ""
    for folder, _, names in os.walk(IMAGE / "rootfs"):
        for name in names:
            assert not os.lstat(os.path.join(folder, name)).st_mode & (stat.S_ISUID | stat.S_ISGID)
