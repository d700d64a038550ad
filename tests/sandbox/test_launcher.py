"""The launcher trusts nothing that its worker says, and neither leaves anything behind when the other fails."""

import contextlib
import os
import pwd
import signal
import socket
import stat
import struct
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import fake_worker as protocol
from tests.support.fake_worker import FakeWorker, Limits
from tests.support.stack import BINARY, cgroups_of, launches_of, processes_of, wait_until

KEY = (1,) * 32
SLEEPER = "echo up; sleep 90"


@pytest.fixture
def fake(stack, tmp_path):
    worker = FakeWorker(tmp_path / "layers")
    yield worker
    worker.close()
    assert (cgroups_of(worker.id), processes_of(worker.id)) == ([], [])


def uid_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("Uid:")[1].split()[0])


def runners_of(worker_id, count):
    def started():
        pids = [pid for pid in processes_of(worker_id, b"/opt/runmoat/runner") if uid_of(pid) != 0]
        return len(pids) == count and pids

    return wait_until(started, f"{count} runners have started")


def test_only_the_launcher_stays_root_and_it_has_none_of_the_workers_libraries_or_secrets(stack, own_db):
    worker = own_db.start_worker(pool_size=1)
    own_db.user().start(SLEEPER, "bash")
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    assert (uid_of(worker.process.pid), uid_of(worker.launcher)) == (pwd.getpwnam("runmoat-worker").pw_uid, 0)
    assert "CapPrm:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
    assert Path(f"/proc/{worker.launcher}/environ").read_bytes() == b""
    mapped = Path(f"/proc/{worker.launcher}/maps").read_text()
    assert not [name for name in ("libpq", "libcurl", "libjwt", "libssl", "libcrypto", "libcjson") if name in mapped]
    locks = Path("/proc/locks").read_text().splitlines()
    inodes = {str(path.stat().st_ino) for path in stack.settings["state_dir"].glob("*.lock")}
    services = [int(line.split()[4]) for line in locks if "POSIX" in line and line.split()[5].split(":")[2] in inodes]
    assert len(services) >= 4 and 0 not in map(uid_of, services)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("value", [0, -1, 100_000, 2**63 - 1, -(2**63)])
def test_no_limit_is_lifted_or_passes_its_ceiling(fake, place, value):
    launch = fake.start()
    limits = [64, 500, 32]
    assert fake.ask(protocol.LIMIT, id=launch.id, limits=Limits(*limits)).message == b""
    limits[place] = value
    assert b"ceilings" in fake.ask(protocol.LIMIT, id=launch.id, limits=Limits(*limits)).message
    assert {file.read_text() for tree in cgroups_of(fake.id) for file in tree.glob("container-*/pids.max")} == {"32\n"}


def test_a_weight_can_only_be_lowered_and_no_score_falls_to_the_hosts(fake):
    launch = fake.start()
    (runner,) = runners_of(fake.id, 1)
    score = Path(f"/proc/{runner}/oom_score_adj")
    score.write_text("1000")

    def after(weight, oom_score):
        fake.tell(protocol.SET_WEIGHT, id=launch.id, weight=weight)
        fake.tell(protocol.LOWER_OOM_SCORE, id=launch.id, oom_score=oom_score)
        fake.ask(protocol.LIMIT, id=launch.id, limits=Limits(64, 500, 32))  # its reply comes after those two are done
        files = [f for tree in cgroups_of(fake.id) for f in tree.glob("container-*/cpu.*")]
        (weight,) = {
            int(f.read_text()) / {"cpu.shares": 1024, "cpu.weight": 100}[f.name]
            for f in files
            if f.name in ("cpu.shares", "cpu.weight")
        }
        return weight, int(score.read_text())

    assert [after(1025, 0), after(0, 2**32 - 1000), after(512, 100), after(1024, 500)] == [
        (1, 1000),
        (1, 1000),
        (0.5, 100),
        (1, 100),
    ]


REFUSED_STARTS = {
    "too large a workspace": {"workspace_mb": 17},
    "a /tmp of no size, which is no limit": {"tmp_mb": 0},
    "an image that is not open": {"image": 7},
    "an unknown purpose": {"purpose": 4},
    "a layer somewhere else": {"layers": 4},
    "a layer in an installer": {"purpose": protocol.FOR_PIP, "layers": 1},
    "an installer with no registry": {"purpose": protocol.FOR_NPM},
    "an id that is not new": {"id": 0},
    "a sandbox with no spawner": {"kind": protocol.START_SANDBOX, "spawner": 99},
}


@pytest.mark.parametrize("members", REFUSED_STARTS.values(), ids=REFUSED_STARTS)
def test_a_start_is_refused(fake, members):
    reply = fake.start(**members)
    assert (bool(reply.message), reply.fds, processes_of(fake.id)) == (True, [], [])


@pytest.mark.parametrize(
    ("workspace_mb", "tmp_mb", "is_refused"),
    [(16, 8, False), (17, 8, True), (16, 9, True), (0, 8, True), (16, -1, True)],
)
def test_a_nested_sandbox_takes_no_size_past_the_ceilings(fake, workspace_mb, tmp_mb, is_refused):
    def frame(kind, payload=b""):
        return struct.pack("II", kind, len(payload)) + payload

    hello, sizes = 2, 10
    to_runner, from_runner = fake.start(
        kind=protocol.START_SANDBOX, spawner=fake.start(purpose=protocol.FOR_SPAWNER).id
    ).fds
    os.write(to_runner, frame(hello) + frame(sizes, struct.pack("4q", workspace_mb, tmp_mb, 1, 64)))
    os.write(to_runner, frame(hello))  # out of turn, so that it gives up either way
    said = b"".join(iter(lambda: os.read(from_runner, 4096), b""))
    assert (b"ceilings" in said, b"understand a frame" in said) == (is_refused, not is_refused)


def test_a_layer_dir_that_holds_anything_else_is_not_given_to_the_worker(stack, tmp_path):
    (tmp_path / "notes.txt").write_text("root's")
    with pytest.raises(AssertionError, match=r"not a layer: notes\.txt"):
        FakeWorker(tmp_path)
    assert (tmp_path.stat().st_uid, (tmp_path / "notes.txt").stat().st_uid) == (0, 0)


@pytest.mark.parametrize("link", ["", "files"])
def test_a_layer_is_never_reached_through_a_link(fake, tmp_path, link):
    (tmp_path / "host/files").mkdir(parents=True)
    layer = fake.layer_dir / bytes(KEY).hex()
    (layer / link).parent.mkdir(exist_ok=True)
    (layer / link).symlink_to(tmp_path / "host" / link)
    spawner = fake.start(purpose=protocol.FOR_SPAWNER)
    for members in ({}, {"kind": protocol.START_SANDBOX, "spawner": spawner.id}):
        assert b"could not open the layer" in fake.start(layers=1, layer_keys=(KEY,), **members).message
    (layer / link).unlink()
    (layer / "files").mkdir(parents=True)
    assert fake.start(layers=1, layer_keys=(KEY,)).message == b""


def make_layer(fake, number):
    key = (number,) * 32
    (fake.layer_dir / bytes(key).hex() / "files" / f"layer{number}").mkdir(parents=True)
    return key


def start_running(fake, **members):
    """Returns once the runner has answered, so its container is complete."""
    launch, hello = fake.start(**members), struct.pack("II", 2, 0)
    os.write(launch.fds[0], hello)
    assert os.read(launch.fds[1], 4096)
    return launch


@pytest.mark.parametrize("runtime", ["crun", "runc"])
def test_layers_are_added_to_a_running_container_read_only_and_up_to_a_limit(stack, tmp_path, runtime):
    with contextlib.closing(FakeWorker(tmp_path / "layers", runtime)) as fake:
        first, second, third = (make_layer(fake, number) for number in (1, 2, 3))
        launch = start_running(fake, layers=1, layer_keys=(first,))
        root = Path(f"/proc/{runners_of(fake.id, 1)[0]}/root")
        assert os.listdir(root / "packages") == ["layer1"]
        replies = [fake.ask(protocol.ADD_LAYERS, id=launch.id, layers=3, layer_keys=(second, third)) for _ in range(33)]
        assert [reply.message for reply in replies[:32]] == [b""] * 32
        assert b"no more than 64" in replies[32].message
        assert (os.listdir(root / "packages"), os.listdir(root / "node_modules")) == (["layer2"], ["layer3"])
        flags = os.ST_RDONLY | os.ST_NOSUID | os.ST_NODEV
        assert os.statvfs(root / "packages").f_flag & flags == flags
        assert bytes(second).hex() not in Path(f"/proc/{fake.launcher.pid}/mountinfo").read_text()
    assert cgroups_of(fake.id) == []


def test_a_layer_is_added_only_to_a_programs_container_at_its_own_places_and_through_no_link(fake):
    key, linked = make_layer(fake, 1), (2,) * 32
    (fake.layer_dir / bytes(linked).hex()).symlink_to(bytes(key).hex())
    spawner, program = fake.start(purpose=protocol.FOR_SPAWNER), start_running(fake)
    others = [
        spawner,
        fake.start(kind=protocol.START_SANDBOX, spawner=spawner.id),
        fake.start(purpose=protocol.FOR_PIP),
    ]

    def add(launch_id, layers=1, key=key):
        return fake.ask(protocol.ADD_LAYERS, id=launch_id, layers=layers, layer_keys=(key,)).message

    assert all(b"only a program's" in add(other.id) for other in others)
    assert all(b"no layer may" in add(program.id, layers) for layers in (0, 4))
    assert b"could not open the layer" in add(program.id, key=linked)
    assert (add(99), add(program.id)) == (b"it is gone", b"")
    os.close(fake.fds.pop(fake.fds.index(program.fds[0])))
    assert os.read(program.fds[1], 4096) == b""
    wait_until(lambda: add(program.id) == b"it is not running", "it has exited")


@pytest.mark.parametrize("runtime", ["runsc", "docker"])
def test_no_layer_is_added_under_gvisor_or_docker(stack, tmp_path, runtime):
    with contextlib.closing(FakeWorker(tmp_path / "layers", runtime)) as fake:
        reply = fake.ask(protocol.ADD_LAYERS, id=fake.start().id, layers=1, layer_keys=(make_layer(fake, 1),))
        assert b"only crun's and runc's" in reply.message


def test_it_picks_the_host_ids_and_hands_over_only_pipes(fake):
    spawner = fake.start(purpose=protocol.FOR_SPAWNER)
    fake.start(kind=protocol.START_SANDBOX, spawner=spawner.id)
    fake.start()
    wait_until(lambda: len({uid_of(pid) for pid in runners_of(fake.id, 3)}) == 3, "each has an id of its own")
    assert all(0 <= uid_of(pid) - protocol.FIRST_HOST_ID < 256 * 8192 for pid in runners_of(fake.id, 3))
    assert len(fake.fds) == 8 and all(stat.S_ISFIFO(os.fstat(fd).st_mode) for fd in fake.fds)


def test_no_other_process_can_be_brought_in_to_be_killed(fake):
    launch = fake.start()
    with subprocess.Popen(["sleep", "90"]) as bystander:
        assert b"Docker" in fake.ask(protocol.ADOPT, id=launch.id, pid=bystander.pid).message
        fake.tell(protocol.REMOVE, id=bystander.pid, pid=bystander.pid)
        fake.close()
        assert bystander.poll() is None
        bystander.kill()


def test_the_workers_user_can_change_no_cgroup_record_or_bundle(fake):
    fake.start()
    runners_of(fake.id, 1)
    scratch = f"/proc/{fake.launcher.pid}/root/run/runmoat/private"
    places = [*cgroups_of(fake.id), f"/run/runmoat/workers/{fake.id}", scratch]
    mine = ["-user", "runmoat-worker", "-o", "-group", "runmoat-worker", "-o", "-perm", "-o=w"]
    # On cgroup v1 any user may write to cgroup.event_control, which only asks for notice of events.
    search = ["find", *places, "-xdev", "!", "-type", "l", "!", "-name", "cgroup.event_control", "(", *mine, ")"]
    found = subprocess.run(search, capture_output=True, text=True, check=True).stdout.split()
    assert sorted(found) == [f"{scratch}/layer-store", f"{scratch}/layers"]


def test_only_an_installer_gets_a_listener_and_that_is_in_its_own_network(fake):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        where = {"address": socket.htonl(0x7F000001), "port": ours.getsockname()[1]}
        assert b"may not" in fake.ask(protocol.LISTEN, id=fake.start().id, **where).message
        assert fake.ask(protocol.LISTEN, id=fake.start(purpose=protocol.FOR_PIP).id, **where).message == b""


def test_a_deadline_holds_while_the_worker_reads_no_reply_and_cannot_be_lifted(fake):
    launch = fake.start()
    for timeout_ms in (500, 0, -1, 100_001, 2**63 - 1):
        fake.tell(protocol.SET_DEADLINE, id=launch.id, timeout_ms=timeout_ms)
    fake.socket.settimeout(0.1)
    with contextlib.suppress(TimeoutError):
        while True:
            fake.tell(protocol.LIMIT)
    wait_until(lambda: not launches_of(fake.id), "it is removed")


@pytest.mark.parametrize("message", [b"x", bytes(5000)])
def test_what_is_no_request_ends_it_and_all_that_it_started(fake, message):
    fake.start()
    fake.socket.send(message)
    assert (fake.launcher.wait(40), cgroups_of(fake.id)) == (0, [])


def test_a_kill_empties_a_cgroup_whose_process_has_lost_its_first_thread(fake):
    launch = fake.start()
    source = "import ctypes, threading, time; threading.Thread(target=time.sleep, args=[90]).start(); input(); "
    with subprocess.Popen(
        ["/usr/bin/python3", "-c", f"{source}ctypes.CDLL(None).pthread_exit(0)"], stdin=subprocess.PIPE
    ) as process:
        try:
            for tree in cgroups_of(fake.id):
                (next(tree.glob("container-*")) / "cgroup.procs").write_text(str(process.pid))
            process.stdin.write(b"\n")
            process.stdin.flush()
            wait_until(
                lambda: "zombie" in Path(f"/proc/{process.pid}/status").read_text(), "its first thread has exited"
            )
            fake.tell(protocol.REMOVE, id=launch.id)
            assert process.wait(20) == -signal.SIGKILL
        finally:
            process.kill()


@pytest.mark.parametrize("isolation", ["sandbox", "container"])
def test_the_launcher_keeps_the_deadline_of_a_frozen_worker(own_db, isolation):
    worker, user = own_db.start_worker(), own_db.user(isolation=isolation)
    patient = user.start(SLEEPER, "bash", timeout="100 s")
    late = user.start("print('up'); import time; time.sleep(90)", timeout="1 s")
    worker.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: not processes_of(worker.id, b"main.py"), "the program is killed", 10)
    worker.process.send_signal(signal.SIGCONT)
    assert (user.wait(late).status, user.get(patient).status) == ("timed_out", "running")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_launchers_programs_end_and_run_elsewhere(own_db, number):
    worker = own_db.start_worker(pool_size=1)
    users = [own_db.user(isolation=isolation) for isolation in ("sandbox", "container")]
    runs = [user.start("echo once; sleep 2", "bash") for user in users]
    worker.process.send_signal(signal.SIGSTOP)  # so that it hears of the launcher's end and the programs' at once
    os.kill(worker.launcher, number)
    time.sleep(0.2)
    worker.process.send_signal(signal.SIGCONT)
    assert (worker.process.wait(40), "the launcher has exited" in worker.log.read_text()) == (1, True)
    wait_until(lambda: not processes_of(worker.id), "its processes have ended")
    own_db.start_worker()
    for user, run_id in zip(users, runs, strict=True):
        assert (user.wait(run_id).stdout, user.value("select attempts from runmoat.executions")) == ("once\n", 2)
    wait_until(lambda: not cgroups_of(worker.id), "the next launcher has removed its cgroups")


def test_a_worker_whose_launcher_is_frozen_keeps_deadlines_and_then_hands_back_its_work(own_db):
    worker, user = own_db.start_worker(), own_db.user()
    late = user.start(SLEEPER, "bash", timeout="1 s")
    os.kill(worker.launcher, signal.SIGSTOP)
    stuck = user.submit("bash", "echo ran")
    assert (user.wait(late).status, processes_of(worker.id, b"main.sh")) == ("timed_out", [])
    assert (worker.process.wait(40), "has stopped answering" in worker.log.read_text()) == (1, True)
    wait_until(lambda: not cgroups_of(worker.id), "it has removed all")
    own_db.start_worker()
    assert user.wait(stuck).stdout == "ran\n"


def test_a_worker_that_starts_in_a_mount_namespace_of_its_own_finds_its_launcher(own_db, tmp_path):
    """So a confined service starts, on a host where runmoat is not on the root's file system."""
    script = f"mount --bind {Path(BINARY).resolve().parents[1]} {tmp_path} && exec {tmp_path}/runmoat worker"
    environment = own_db.stack.environment(database_url=own_db.login("runmoat_worker"), pool_size=0)
    command = ["unshare", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as worker:
        try:
            assert any("is ready" in line for line in worker.stderr)
        finally:
            worker.terminate()
