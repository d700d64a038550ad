"""Stores one of everything in a running stack of the last release.

This file talks only to the released version, so it must not follow changes in the current one.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import httpx2

from tests.support.models import fenced
from tests.support.stack import wait_until
from tests.upgrade.catalogue import USERS_SCHEMA

# tests/upgrade/targets.mk builds it.
RELEASE = Path(os.environ["RUNMOAT_TEST_RELEASE"])

EVERY_BYTE = bytes(range(256))
# With files_from and idempotency_key, this is every argument of the release's submit but stdin.
FULL_REQUEST = {
    "stdin_raw": EVERY_BYTE,
    "args": ["é", "two words", ""],
    "timeout": "20 s",
    "memory_mb": 128,
    "profile": "fast",
    "mode": "run",
    "expected_stdout": "256 ['é', 'two words', ''] given new",
    "files": {"given.txt": "given"},
    "entry": "src/start.py",
    "packages": [],
    "labels": {"batch": "größe", "n": 1.5},
    "priority": 3,
    "on_refusal": "record",
}
FULL_SOURCE = """import sys
print(len(sys.stdin.buffer.read()), sys.argv[1:], open("given.txt").read(), open("added.txt").read())
"""
FILES_SOURCE = """cat; printf 'caf\\303\\251 \\377\\0' >&2
printf new >added.txt; cp odd.bin copy.bin; echo more >>ünï/kept.txt; rm gone.txt; chmod +x tool; ln -s tool link
"""
FILES = {
    "odd.bin": {"base64": "AP8NCsM="},
    "ünï/kept.txt": "\ufeffone\r\n",
    "gone.txt": "",
    "tool": {"text": "#!/bin/sh\n"},
}
TASK_PROGRAM = "def add(a, b):\n    return a + b\n\n\nassert add(2, 3) == 5\nprint('fine')"
# Each of the two tasks takes one.
MODEL_REPLIES = [fenced(TASK_PROGRAM)] * 2
# It runs until the test sends SIGUSR1 to the process that has this argument.
WAITING_ARGUMENT = "waits-for-a-signal"
WAITING_SOURCE = """import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("before")
signal.sigwait([signal.SIGUSR1])
open("made.txt", "w").write("made")
print("after")
"""
IDENTITY = ("https://login.example", "subject-1")  # an OIDC issuer and subject
USERS_OBJECTS = f"""
    create schema {USERS_SCHEMA};
    create view {USERS_SCHEMA}.held as
        select r.id, r.stdout from runmoat.runs as r join runmoat.holds as h on h.run_id = r.id;
    create view {USERS_SCHEMA}.changed as select c.path from runmoat.holds as h, runmoat.changes(h.run_id) as c;
    create function {USERS_SCHEMA}.greet() returns uuid language plpgsql
        as $$ begin return runmoat.submit('bash', 'echo hello', null, null, array['unused']); end $$"""


class Stored:
    """Fills the installation, and keeps the ids and secrets. It leaves claims paused, and one program running."""

    def __init__(self, db):
        self.stack, self.db, self.owner = db.stack, db, db.owner
        # She gets a policy of her own.
        self.alice = db.user(
            name="alice",
            languages=["python", "bash"],
            memory_mb=200,
            packages={"python": ["rich"]},
            retention="30 days",
            token_life_ms=3600000,
        )
        self.bob = db.user(name="bob")
        self.mallory = db.user(name="mallory")
        self.readers = [self.owner, self.alice, self.bob]
        self.stack.cli("canary")
        self.store_finished_runs()
        self.store_incident()
        self.store_tasks()
        self.store_credentials()
        self.store_sign_ins()
        self.store_dry_run()
        self.store_unfinished_runs()
        self.store_evidence()
        self.owner.rows(USERS_OBJECTS)

    def store_finished_runs(self):
        with_files = self.alice.run("bash", FILES_SOURCE, stdin_raw=EVERY_BYTE, files=FILES)
        assert (with_files.status, with_files.stdout_raw) == ("succeeded", EVERY_BYTE)
        self.with_files = with_files.id
        self.full_request = FULL_REQUEST | {"files_from": self.with_files}
        self.with_key = self.alice.run("python", FULL_SOURCE, **self.full_request, idempotency_key="full").id
        assert self.alice.get(self.with_key).passed
        self.plain_with_key = self.bob.run("bash", "echo plain", idempotency_key="plain").id
        ended = [
            self.bob.run("python", "print(input()); 1 / 0", stdin="text"),
            self.bob.run("cpp", "int main() { return missing; }"),
            self.bob.run("javascript", "for (;;);", timeout="200 ms"),
            self.alice.run("javascript", "1", on_refusal="record", labels={"kept": True}),
        ]
        assert [run.status for run in ended] == ["failed", "compile_error", "timed_out", "refused"]

    def store_incident(self):
        self.erased = self.alice.run("bash", "echo secret | tee file", labels={"secret": 1}).id
        self.alice.rows("select runmoat.erase(%s)", self.erased)
        self.held = self.alice.run("bash", "echo evidence | tee found").id
        self.owner.rows("select runmoat.hold(%s, 'case 41')", self.held)
        self.mallory.run("bash", "true")
        self.owner.rows("select runmoat.suspend('mallory', 'case 41')")

    def store_tasks(self):
        assert self.alice.wait(self.alice.solve("add two numbers")).status == "succeeded"
        self.task = self.alice.solve("add two numbers", approve=True)
        assert self.alice.row("call runmoat.wait(%s, '60 s')", self.task).status == "awaiting_approval"

    def store_credentials(self):
        self.key = self.alice.value("select runmoat.create_key('kept', '30 days')")
        self.revoked_key = self.alice.value("select runmoat.create_key('revoked')")
        self.alice.rows("select runmoat.revoke_key(id) from runmoat.keys where name = 'revoked'")

        self.token = self.alice.row("select * from runmoat.delegate('{bash}', 3)")
        execute = {"language": "bash", "source": "echo first >carried; head -c 70000 /dev/zero >large"}
        assert post(self.stack, "/v1/execute", self.token.token, execute)["status"] == "succeeded"

        self.tokens_key = self.bob.value("select runmoat.create_key('makes a token')")
        self.token_of_key = post(self.stack, "/v1/tokens", self.tokens_key, {})["token"]

    def store_sign_ins(self):
        """Makes the calls that the release's dashboard makes, which spares building its pages."""
        dashboard = self.db.user("runmoat_dashboard")
        dashboard.rows("select runmoat_dashboard.announce('https://runmoat.example')")
        code = self.alice.value("select runmoat.sign_in_link()").split("#")[1]
        self.cookie, self.write_secret, _ = dashboard.row("select * from runmoat_dashboard.redeem_link(%s, null)", code)

        self.owner.rows("select runmoat.link_identity(%s, %s, 'bob')", *IDENTITY)
        cookie, write_secret, _ = dashboard.row(
            "select * from runmoat_dashboard.sign_in(%s, %s, 'Bob', false, null)", *IDENTITY
        )
        request = {"method": "POST", "path": "/v1/keys", "secret": cookie, "write_secret": write_secret}
        made = dashboard.value("select body from runmoat_dashboard.serve(%s, '')", request)
        self.key_of_identity = json.loads(made)["key"]

        # Somebody who is unlinked and comes back, which no event of the release's ties to their identity.
        come = "select secret from runmoat_dashboard.sign_in(%s, 'subject-2', 'Ann', true, null)"
        dashboard.rows(come, IDENTITY[0])
        assert self.owner.value("select runmoat.unlink_identity(%s, 'subject-2')", IDENTITY[0])
        dashboard.rows("select runmoat_dashboard.sign_out(%s)", dashboard.value(come, IDENTITY[0]))

    def store_dry_run(self):
        self.project = self.stack.folder / "project"
        self.project.mkdir()
        (self.project / "clean.sh").write_text("rm old.log; echo two >>notes.txt; printf '\\377\\0' >new.bin\n")
        (self.project / "old.log").write_text("old\n")
        (self.project / "notes.txt").write_text("one\n")
        self.stack.cli("run", "--dir", ".", "clean.sh", cwd=self.project)
        self.dry_run = self.stack.json("show", "last")["id"]

    def store_unfinished_runs(self):
        self.running = self.bob.start(WAITING_SOURCE, args=[WAITING_ARGUMENT], timeout="120 s")
        self.owner.rows("select runmoat.pause('upgrading')")
        self.queued = self.alice.submit("python", FULL_SOURCE, **self.full_request)
        # So the two queued runs have tickets that were signed with different keys.
        self.owner.rows("select runmoat.rotate_ticket_key()")
        self.queued_plain = self.bob.submit("javascript", "console.log(6 * 7)")

    def store_evidence(self):
        state = self.stack.settings["state_dir"]
        status = "select unsealed = 0 and anchored = sealed from runmoat.audit_status"
        wait_until(lambda: self.owner.value(status), "all is anchored")
        self.receipt = self.stack.cli("audit", "receipt", self.with_key, database_url=self.alice.url).out
        self.backup = self.stack.folder / "backup"
        shutil.copytree(state / "anchors", self.backup / "anchors")
        shutil.copy(state / "notary/public.key", self.backup)
        dump = [self.stack.program("pg_dump"), "-Fc", "-f", self.backup / "runmoat.dump", self.stack.url]
        subprocess.run(dump, check=True)


def post(stack, path, secret, body):
    """tests.support.api.Api would hold the release's answer to the current OpenAPI document."""
    headers = {"Authorization": f"Bearer {secret}"}
    response = httpx2.post(stack.status["bridge_url"] + path, json=body, headers=headers, timeout=60, trust_env=False)
    return response.raise_for_status().json()
