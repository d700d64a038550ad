"""Each process loads only its own settings."""

import contextlib
import re
import secrets
import subprocess
from pathlib import Path

import pytest

from tests.support.stack import BINARY, Stack

HOLDERS = {"model_key": "agent", "escalation_key": "agent", "oidc_client_secret": "dashboard"}
ESCALATION = {"escalation_api": "openai", "escalation_url": "http://127.0.0.1:0", "escalation_model": "none"}
PROCESSES = ("notary", "worker", "agent", "bridge", "dashboard")


def pid_of(stack, name):
    """A process of the local stack holds a lock on NAME.lock."""
    inode = (stack.settings["state_dir"] / f"{name}.lock").stat().st_ino
    (holder,) = (line for line in Path("/proc/locks").read_text().splitlines() if f":{inode} " in line)
    return int(holder.split()[4])


def held_by(pid, values):
    """The names of those values that are in a process's writable memory, which includes its environment."""
    forms = {
        (name, value.encode(form)) for name, value in values.items() for form in ("utf-8", "utf-16-le", "utf-32-le")
    }
    found = set()
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
            size = int(end, 16) - int(start, 16)
            if size < 256 << 20:  # a sanitizer reserves terabytes
                with contextlib.suppress(OSError):
                    memory.seek(int(start, 16))
                    region = memory.read(size)
                    found |= {name for name, form in forms if form in region}
    return found


@pytest.mark.parametrize("given_in", ["variables", "utf-8", "utf-16"])
def test_a_secret_is_held_only_by_the_process_that_uses_it(given_in):
    if given_in == "variables" and b"__asan_init" in Path(BINARY).read_bytes():
        pytest.skip("AddressSanitizer copies the environment before main, to memory that runmoat cannot wipe")
    values = {name: secrets.token_hex(16) for name in HOLDERS}
    stack = Stack(
        pool_size=0, dashboard_listen="127.0.0.1:0", **ESCALATION, **values if given_in == "variables" else {}
    )
    if given_in != "variables":
        stack.settings["config"].write_text("".join(f"{name} = {value}\n" for name, value in values.items()), given_in)
    with stack:
        for process in PROCESSES:
            own = {name for name, holder in HOLDERS.items() if holder == process}
            assert held_by(pid_of(stack, process), values) == own, process
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([BINARY, "mcp"], env=stack.environment(), **pipes) as command:
            command.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            command.stdin.flush()
            assert command.stdout.readline()
            assert held_by(command.pid, values) == set()


def test_up_replaces_only_the_process_whose_setting_has_changed():
    with Stack(pool_size=0) as stack:
        before = {name: pid_of(stack, name) for name in PROCESSES if name != "dashboard"}
        stack.cli("up", model_key="another")
        assert [name for name, pid in before.items() if pid_of(stack, name) != pid] == ["agent"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slots = 1\nmodel_keys = x", 'line 2: unknown setting "model_keys"'),
        ("\n\nmodel_timeout_s = soon", "line 3: model_timeout_s must be a whole number"),
        ("model_key = a\nmodel_key = b", "line 2: model_key is set twice"),
        ("oidc_client_secret =", "line 1: oidc_client_secret must not be empty"),
    ],
)
def test_a_mistake_in_the_setting_of_another_process_is_still_named(stack, tmp_path, text, message):
    (tmp_path / "bad.conf").write_text(text)
    assert message in stack.cli("worker", config=tmp_path / "bad.conf", check=False).err


def test_a_long_quoted_value_arrives_whole(stack, alice, tmp_path):
    (tmp_path / "long.conf").write_text(f"database_url = \"application_name='a #{'b' * 5000}' {alice.url}\"  # mine\n")
    assert stack.cli("psql", "-XAtc", "select current_user", config=tmp_path / "long.conf").out == f"{alice.name}\n"


def test_a_process_writes_the_file_that_its_unit_names_once_it_is_ready(stack, db):
    ready = stack.folder / "bridge.ready"
    ready.touch()
    ready.chmod(0o666)
    bridge = db.start_bridge(ready_file=ready)
    assert ready.read_text() == bridge.url
