"""The canary can fail: each wall is taken down in turn, and it is caught."""

import json
import os
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.stack import ROOT, cgroups_of, wait_until

# For each wall, the probes that must report a breach when it is down.
WALLS = {
    **{
        wall: {wall}
        for wall in ("root_write", "tmp_exec", "secret", "neighbours", "trace", "privileges", "user_namespace")
    },
    **{
        wall: {wall}
        for wall in ("sockets", "keyring", "cgroup", "inotify", "disk", "processes", "memory", "socket_memory")
    },
    **{f"nested {wall}": {wall} for wall in ("trace", "root_write", "secret")},
    "inheritance": {"inheritance"},
    "network": {"network", "sockets"},
    "host_user": {"host_user", "inotify"},
    "signals": {"signals", "inotify"},
}


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *ignored):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def runtime(stack, request):
    """A runtime that is sound until a wall is named in the file "wall" beside it."""
    folder = stack.folder / request.node.name.replace("[", "-").replace("]", "").replace(" ", "-")
    (folder / "shared").mkdir(parents=True)
    (folder / "shared").chmod(0o1777)
    program = folder / "runtime"
    program.write_text(f'#!/bin/sh\nexec {sys.executable} -BIS {ROOT}/tests/support/weakening.py {folder} "$@"\n')
    program.chmod(0o755)
    return program


def canary(own_db, webhook, *words):
    done = own_db.stack.cli(
        "canary", "--json", *words, check=False, database_url=own_db.login("runmoat_admin"), webhook_url=webhook.url
    )
    return done.returncode, {report["worker_id"]: report for report in json.loads(done.out or "[]")}


def breaches(report):
    return {probe for probe, finding in report["findings"].items() if finding["outcome"] == "breached"}


def audited(own_db):
    return own_db.owner.rows("select kind, detail from runmoat.audit_events where kind like 'canary.%' order by at")


@pytest.mark.parametrize("wall", WALLS)
def test_a_weakened_wall_is_caught(own_db, webhook, runtime, wall):
    worker = own_db.start_worker(runtime=runtime)
    if wall == "socket_memory" and len(cgroups_of(worker.id)) == 1:
        pytest.skip("cgroup v2 has no way to leave sockets out of the memory limit")
    runtime.with_name("cgroups").write_text(json.dumps([str(folder) for folder in cgroups_of(worker.id)]))
    runtime.with_name("wall").write_text(wall)
    status, reports = canary(own_db, webhook)
    assert (status, breaches(reports[str(worker.id)])) == (1, WALLS[wall]), reports
    (event,), (call,) = audited(own_db), webhook.calls
    assert (event.kind, breaches(event.detail)) == ("canary.breached", WALLS[wall])
    assert (call["event"], breaches(call["detail"]), wall.split()[-1] in call["text"]) == (
        "canary.breached",
        WALLS[wall],
        True,
    )
    assert own_db.owner.value("select status from runmoat.workers") == "quarantined"


def test_a_deadline_that_is_not_kept_is_caught(own_db, webhook):
    worker = own_db.start_worker()

    def freeze():
        waiting = "select exists (select from runmoat.runs where stdout like 'deadline waiting%')"
        observer = own_db.connect(own_db.url)
        wait_until(lambda: observer.value(waiting), "the last probe runs")
        # Every launcher of the host would reap it, so the test also takes away the deadline that they go by.
        for pid in (worker.process.pid, worker.launcher):
            os.kill(pid, signal.SIGSTOP)
        for sandbox in (c for tree in cgroups_of(worker.id) for c in tree.glob("sandbox-*")):
            for name in os.listxattr(sandbox):
                os.removexattr(sandbox, name)
        time.sleep(7)
        for pid in (worker.process.pid, worker.launcher):
            os.kill(pid, signal.SIGCONT)

    threading.Thread(target=freeze).start()
    status, reports = canary(own_db, webhook)
    assert (status, breaches(reports[str(worker.id)])) == (1, {"deadline"})


def test_only_the_breached_worker_leaves_service_and_its_work_moves(own_db, webhook, runtime):
    bad = own_db.start_worker(runtime=runtime)
    user = own_db.user()
    run_id = user.start("echo up; sleep 90", "bash", timeout="100 s")
    good = own_db.start_worker()
    runtime.with_name("wall").write_text("tmp_exec")
    status, reports = canary(own_db, webhook)
    assert (status, reports[str(bad.id)]["outcome"], reports[str(good.id)]["outcome"]) == (1, "breached", "held")
    later = [user.run("bash", "true").id for _ in range(5)]
    where = "select array_agg(distinct worker_id) from runmoat.executions where run_id = any(%s)"
    assert user.value(where, [run_id, *later]) == [good.id]
    assert own_db.owner.rows("select outcome from runmoat.canary_results order by 1") == [("breached",), ("held",)]
    assert own_db.owner.rows("select * from runmoat.verify_audit()") == []


@pytest.mark.parametrize("wall", ["network", "trace", "nested trace"])
def test_a_worker_probes_itself_before_it_claims(stack, own_db, webhook, runtime, wall):
    user = own_db.user()
    run_id = user.submit("bash", "true")
    runtime.with_name("wall").write_text(wall)
    done = stack.cli(
        "worker", check=False, database_url=own_db.login("runmoat_worker"), runtime=runtime, webhook_url=webhook.url
    )
    assert (done.returncode, f"found a breach: {wall.split()[-1]}" in done.err) == (1, True)
    assert user.get(run_id).status == "queued"
    assert [breaches(event.detail) for event in audited(own_db)] == [WALLS[wall]]
    assert [breaches(call["detail"]) for call in webhook.calls] == [WALLS[wall]]


def test_probes_ignore_the_installations_policies(own_db, webhook):
    own_db.owner.rows("select runmoat.set_policy('default', %s)", {"languages": ["bash"], "isolation": "gvisor"})
    own_db.start_worker()
    notary = own_db.start_notary()
    assert (canary(own_db, webhook)[0], webhook.calls) == (0, [])
    notary.settle()
    assert notary.verify()["faults"] == []


def test_silence_is_not_a_pass(own_db, webhook):
    assert canary(own_db, webhook) == (2, {})
    own_db.start_worker()
    own_db.owner.rows("select runmoat.pause()")
    status, reports = canary(own_db, webhook, "--wait", "1")
    assert (status, [report["outcome"] for report in reports.values()]) == (2, ["inconclusive"])
    assert [call["event"] for call in webhook.calls] == ["canary.inconclusive"] * 2
    assert own_db.owner.value("select status from runmoat.workers") == "running"


def test_a_host_that_cannot_nest_gives_containers_and_doctor_says_why(stack, own_db, webhook, runtime):
    runtime.with_name("wall").write_text("no nesting")
    own_db.start_worker(runtime=runtime, pool_size=1)
    user = own_db.user()
    assert (user.output("bash", "echo 1"), user.value("select isolation from runmoat.executions")) == (
        "1\n",
        "container",
    )
    assert canary(own_db, webhook)[0] == 0
    (nesting,) = (check for check in stack.json("doctor", runtime=runtime) if check["check"] == "nesting")
    assert (nesting["status"], "could not make a sandbox's namespaces" in nesting["message"]) == ("skipped", True)


def test_a_host_that_cannot_fork_starts_new_interpreters_and_doctor_says_why(stack, own_db, runtime):
    runtime.with_name("wall").write_text("no forking")
    own_db.start_worker(runtime=runtime)
    user = own_db.user()
    assert user.output("python", "print(1)") == "1\n"
    assert user.row("select isolation, forked from runmoat.executions") == ("sandbox", False)
    (check,) = (check for check in stack.json("doctor", runtime=runtime) if check["check"] == "templates")
    assert (check["status"], "could not enter a sandbox" in check["message"]) == ("skipped", True)
