"""When a template is started and removed, and what it and its forks are kept from."""

import os
import signal
import struct
import time
from pathlib import Path

from tests.support import fake_worker as protocol
from tests.support.fake_worker import FakeWorker
from tests.support.registry import Registry
from tests.support.stack import launches_of, processes_of, wait_until


def is_forked(user, source="print(1)", **named):
    run = user.run("python", source, **named)
    assert run.status == "succeeded", (run.reason, run.stderr)
    return user.value("select forked from runmoat.executions where run_id = %s", run.id)


def templates(worker, name=""):
    """A fork that has no command yet has its template's command line, but is in a sandbox's cgroup."""
    pids = processes_of(worker.id, f"template:{name}".encode())
    return {pid for pid in pids if "/template-" in Path(f"/proc/{pid}/cgroup").read_text()}


def test_the_audit_log_says_which_interpreters_were_forked(own_db):
    own_db.start_worker()
    nested, plain = own_db.user(), own_db.user(isolation="container")
    for user, language, expected in (nested, "python", True), (nested, "bash", None), (plain, "python", None):
        run = user.run(language, "1" if language == "python" else "true")
        (finished,) = (event for event in user.events(run.id) if event.kind == "execution.finished")
        assert finished.detail.get("forked") is expected
    assert not own_db.owner.rows("select * from runmoat.verify_audit()")


def test_every_way_of_running_python_is_forked(own_db):
    own_db.start_worker()
    user = own_db.user()
    assert is_forked(user, args=["a"], files={"a.txt": ""}, env={"A": "b"}, entry="app/start.py", memory_mb=16)
    assert is_forked(user, profile="debug") and is_forked(user, "def test_a(): pass", mode="test")
    assert is_forked(user, grade={"cases": [{"stdin": "", "expected_stdout": "1"}]})
    assert is_forked(user, "def f(): return 1", grade={"tests": "assert f() == 1"})
    assert not is_forked(user, mode="lint") and not is_forked(user, dry_run={})


def test_a_principal_has_templates_of_its_own_that_are_used_again(own_db):
    worker, users = own_db.start_worker(), [own_db.user(), own_db.user()]
    hashes = [{user.output("python", "print(hash('a'))") for _ in range(3)} for user in users]
    assert [len(seen) for seen in hashes] == [1, 1] and hashes[0] != hashes[1]
    assert len(templates(worker)) == 2


def test_a_template_has_no_capability_and_none_of_a_jobs_bytes(own_db):
    worker, mark = own_db.start_worker(), os.urandom(8).hex()
    assert is_forked(own_db.user(), f"print('{mark}', input())", stdin=mark, args=[mark], env={"A": mark})
    (pid,) = templates(worker)
    status = dict(line.split(":\t") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    assert {int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")} == {0} and status["NoNewPrivs"] == "1"
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    regions = [line.split()[0].split("-") for line in maps if " rw-p " in line]
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        held = b"".join(os.pread(memory.fileno(), int(b, 16) - int(a, 16), int(a, 16)) for a, b in regions)
    assert b"runmoat_template" in held and mark.encode() not in held


def test_shared_pages_are_not_charged_to_a_program(own_db):
    own_db.start_worker()
    run = own_db.user().run("python", "import pandas", memory_mb=16)
    assert run.status == "succeeded" and run.peak_memory_bytes < 10 << 20


def test_the_least_recently_used_go_to_stay_within_the_budget(own_db):
    worker, users = own_db.start_worker(template_memory_mb=100), [own_db.user() for _ in range(3)]

    def use(user):
        time.sleep(1.1)  # one that has just been used makes way for no other
        before = templates(worker)
        assert is_forked(user, "import pandas")
        return templates(worker) - before

    first, second = use(users[0]), use(users[1])
    assert not use(users[0])
    third = use(users[2])
    wait_until(lambda: templates(worker) == first | third, "the second has gone")
    assert len(first | second | third) == 3


def test_many_principals_stay_within_the_budget_and_all_are_served(own_db):
    worker, users = own_db.start_worker(pool_size=2, template_memory_mb=30), [own_db.user() for _ in range(12)]
    for _ in range(3):
        for user, run_id in [(user, user.submit("python", "import json")) for user in users]:
            assert user.wait(run_id).status == "succeeded"
    time.sleep(0.2)  # the launcher removes a cgroup shortly after it is told to
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in templates(worker)]
    assert 0 < sum(int(status.split("RssAnon:")[1].split()[0]) for status in statuses) <= 30 << 10


def test_a_template_that_turns_out_larger_than_the_budget_is_not_kept(own_db):
    worker, user = own_db.start_worker(template_memory_mb=10), own_db.user()
    assert [is_forked(user, "import pandas") for _ in range(3)][1:] == [False, False]
    wait_until(lambda: not templates(worker), "it has gone")


def test_with_no_budget_there_is_no_template(own_db):
    worker = own_db.start_worker(template_memory_mb=0)
    assert not is_forked(own_db.user()) and not launches_of(worker.id, "template")


def test_a_template_that_dies_harms_no_run_and_is_replaced(own_db):
    worker, user = own_db.start_worker(), own_db.user()
    running = user.start("print('up'); import time; time.sleep(1)")
    (pid,) = templates(worker)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: "has ended" in worker.log.read_text(), "the worker notices")
    assert is_forked(user, "import time") and user.wait(running).status == "succeeded"
    assert user.value("select max(attempts) from runmoat.executions") == 1


def test_a_packages_start_up_code_runs_only_in_its_own_sandbox(own_db):
    mark = "import builtins; builtins.marked = True\n"
    with Registry() as registry:
        registry.wheel("custom", "1.0", files={"sitecustomize.py": mark})
        registry.wheel("hooked", "1.0", files={"hooked.pth": mark})
        own_db.start_worker(**registry.settings)
        user = own_db.user(packages={"python": "any"})
        assert is_forked(user, "import custom, json; assert 'marked' not in dir(__builtins__)", packages=["custom"])
        assert is_forked(user, "import json; assert marked", packages=["hooked"])
        assert not is_forked(user, "import numpy; assert marked", packages=["hooked"])
        assert is_forked(user, "import json; assert 'marked' not in dir(__builtins__)")


def test_the_launcher_keeps_a_template_to_its_container_and_to_the_image(stack, tmp_path):
    fake = FakeWorker(tmp_path)
    try:
        first, second = (fake.start(purpose=protocol.FOR_SPAWNER).id for _ in range(2))
        nested = {"kind": protocol.START_SANDBOX, "spawner": first}
        template = fake.start(purpose=protocol.FOR_TEMPLATE, **nested)
        assert b"no such template" in fake.start(**nested | {"spawner": second}, template=template.id).message
        assert b"no such template" in fake.start(**nested, template=first).message
        assert b"only the image" in fake.start(purpose=protocol.FOR_TEMPLATE, layers=1, **nested).message
        assert b"no such kind" in fake.start(purpose=protocol.FOR_TEMPLATE).message
        name, frame_template = b"../../../usr/bin", 12
        os.write(template.fds[0], struct.pack("II", frame_template, len(name)) + name)
        assert b"understand a template's name" in os.read(template.fds[1], 4096)
    finally:
        fake.close()
