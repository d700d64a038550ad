"""What runmoat says of its own health is so."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.models import fenced
from tests.support.stack import BINARY, Database, Stack, wait_until

PROCESSES = ["notary", "worker", "agent", "bridge"]


@pytest.fixture(scope="module")
def local():
    with Stack(pool_size=0) as stack:
        yield stack


def pid_of(stack, name):
    """The kernel names the process that holds the lock."""
    inode = (stack.settings["state_dir"] / f"{name}.lock").stat().st_ino
    holders = [line.split()[4] for line in Path("/proc/locks").read_text().splitlines() if f":{inode} " in line]
    return int(holders[0]) if holders else None


@pytest.mark.parametrize("name", PROCESSES)
@pytest.mark.parametrize(
    ("harm", "said"), [(signal.SIGKILL, "is not running"), (signal.SIGSTOP, "does not answer")], ids=["dead", "frozen"]
)
def test_status_names_a_process_that_is_down_and_up_brings_it_back(local, name, harm, said):
    before = {other: pid_of(local, other) for other in PROCESSES}
    os.kill(before[name], harm)
    wait_until(lambda: harm == signal.SIGSTOP or not pid_of(local, name), "it has died")
    done = local.cli("status", check=False)
    assert (done.returncode, f"the {name} {said}" in done.out) == (3, True), done.out
    assert f"the {name} {said}" in local.cli("up").err
    assert {other for other in PROCESSES if pid_of(local, other) != before[other]} == {name}
    status = local.json("status")
    assert [(p["process"], p["status"]) for p in status["processes"]] == [(p, "running") for p in PROCESSES]
    key = local.cli("key", "create").out.strip()
    assert local.cli("run", "-l", "bash", input="echo back", url=status["bridge_url"], api_key=key).out == "back\n"


def test_status_judges_processes_that_up_did_not_start_by_the_database(stack):
    database = Database(stack, stack.empty_database())
    here = {"state_dir": stack.folder / "units"}
    stack.cli("init", "--database-url", database.url, **here)
    try:
        problem = stack.json("status", check=False, **here)["problem"]
        assert all(f"no {name} is running" in problem for name in ("worker", "notary", "bridge"))
        database.start_worker(), database.start_notary(), database.start_bridge()
        wait_until(lambda: stack.cli("status", check=False, **here).returncode == 0, "all is well")
    finally:
        database.close()


def test_a_run_whose_only_worker_has_died_says_so(own_db):
    worker, user = own_db.start_worker(), own_db.user()
    run_id = user.start("print(1); import time; time.sleep(100)", timeout="100 s")
    assert user.get(run_id).reason is None
    worker.process.send_signal(signal.SIGSTOP)
    reason = wait_until(lambda: user.get(run_id).reason, "it has a reason")
    assert "worker has stopped answering" in reason
    assert user.row("call runmoat.wait(%s, '1 ms')", run_id).reason == reason


def test_what_an_open_run_waits_for_is_its_reason(own_db, model):
    user = own_db.user()
    agent = own_db.start_agent(**model(fenced("x = 1\nassert x")).as_local())
    task = user.solve("anything")
    wait_until(lambda: "no worker" in (user.get(task).reason or ""), "it waits for a worker")
    agent.stop()
    own_db.start_worker()
    wait_until(lambda: "no agent" in (user.get(task).reason or ""), "it waits for an agent")
    assert user.get(task).status == "running"


def test_clean_stops_use_up_no_attempt(own_db):
    user = own_db.user()
    run_id = user.submit("bash", "echo up; sleep 2", timeout="100 s")
    started = "select from runmoat.output where run_id = %s and attempt = %s"
    for attempt in range(1, 6):
        worker = own_db.start_worker()
        wait_until(lambda n=attempt: user.rows(started, run_id, n), "it has started")
        worker.stop()
        assert user.get(run_id).status == "queued"
    own_db.start_worker()
    assert user.wait(run_id).status == "succeeded"
    assert user.rows("select * from runmoat.verify_audit()") == []


def test_clean_stops_of_the_agent_use_up_no_try(own_db, model):
    own_db.start_worker()
    local = model(*[lambda exchange: exchange.wait_for_hang_up()] * 9, fenced("x = 1\nassert x"))
    user = own_db.user()
    task = user.solve("anything")
    for calls in range(1, 10):
        agent = own_db.start_agent(**local.as_local())
        wait_until(lambda n=calls: len(local.prompts) == n, "the model is called")
        agent.stop()
    own_db.start_agent(**local.as_local())
    assert user.wait(task).status == "succeeded"


def test_the_health_check_fails_while_the_databases_disk_is_full(tmp_path):
    """The stack runs in a mount namespace of the test's own, with its database on a small tmpfs."""
    stack = Stack(pool_size=0)
    state = stack.settings["state_dir"]
    (state / "postgres").mkdir(parents=True)
    script = f"mount -t tmpfs -o size=120m none {state}/postgres && echo mounted && exec sleep 600"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline() == b"mounted\n"
            inside = ["nsenter", f"--target={holder.pid}", "--mount"]
            subprocess.run([*inside, BINARY, "up"], env=stack.environment(), check=True)
            try:
                url = stack.json("status")["bridge_url"]
                api = Api(url, stack.cli("key", "create").out.strip())
                assert Api(url).status("GET", "/healthz") == 200
                filler = Path(f"/proc/{holder.pid}/root{state}/postgres/filler")
                subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=4k"], capture_output=True)
                assert (
                    api.status("POST", "/v1/runs", {"language": "bash", "source": "#" + os.urandom(99999).hex()}) == 503
                )
                wait_until(lambda: Api(url).status("GET", "/healthz") == 503, "the health check fails")
                assert [Api(url).status("GET", "/healthz") for _ in range(20)] == [503] * 20
                assert "cannot store a run" in stack.json("status", check=False)["problem"]
                filler.unlink()
                assert Api(url).status("GET", "/healthz") == 200
            finally:
                subprocess.run([*inside, BINARY, "down"], env=stack.environment(), check=True)
        finally:
            holder.kill()
    stack.__exit__()
