"""runmoat undo, and what becomes of an apply or an undo that is killed."""

import itertools
import os
import signal
import subprocess

import pytest

from tests.support.folders import age, make, snapshot
from tests.support.stack import BINARY

SCRIPT = "echo three >>notes.txt; mkdir new; mv src/app.py new/; rm -r cache; echo file >cache; chmod 700 src"


def test_undo_asks_and_needs_no_server(cli, folder, dry_run):
    os.setxattr(folder / "cache/x.tmp", "user.tag", b"red")
    before = snapshot(folder, exact_times=True)
    dry_run(SCRIPT)
    assert "nothing to undo" in cli("undo", "last", "--yes", check=False).err
    run_id = cli("apply", "last", "--yes").out.split()[-1]
    applied = snapshot(folder, exact_times=True)
    assert f"Undo run {run_id} in {folder}?" in cli("undo", "last", input="n\n", check=False).err
    assert snapshot(folder, exact_times=True) == applied
    cli("undo", run_id[:8], input="y\n", cwd="/", database_url="postgresql://127.0.0.1:1/none")
    assert snapshot(folder, exact_times=True) == before
    assert os.getxattr(folder / "cache/x.tmp", "user.tag") == b"red"
    assert "nothing to undo" in cli("undo", "last", "--yes", check=False).err
    cli("apply", "last", "--yes")
    assert (folder / "new/app.py").exists()


SINCE = {
    "edited": (lambda f: make(f, {"notes.txt": "mine"}), "notes.txt has changed since the apply"),
    "a new mode": (lambda f: (f / "new/app.py").chmod(0o600), "new/app.py has changed"),
    "removed": (lambda f: (f / "cache").unlink(), "cache has changed"),
    "its old place is taken": (lambda f: make(f, {"src/app.py": "mine"}), "src/app.py has been added"),
    "a new folder is in use": (lambda f: make(f, {"new/mine": "mine"}), "new/mine has been added"),
}


@pytest.mark.parametrize(("interfere", "message"), SINCE.values(), ids=SINCE)
def test_undo_changes_nothing_if_a_file_has_changed_since(cli, folder, dry_run, interfere, message):
    dry_run(SCRIPT)
    cli("apply", "last", "--yes")
    interfere(folder)
    before = snapshot(folder, exact_times=True)
    done = cli("undo", "last", "--yes", check=False)
    assert (done.returncode, message in done.err) == (1, True), done.err
    assert snapshot(folder, exact_times=True) == before


@pytest.fixture
def disturbed(stack, alice, folder):
    """Runs a command, and has strace do something to it at its Nth use of a system call. Returns its exit status."""

    def call(command, syscall, number, fault="signal=KILL"):
        strace = ["strace", "-o", "/dev/null", "-e", f"inject=/^{syscall}:{fault}:when={number}"]
        environment = stack.environment(database_url=alice.url) | {"ASAN_OPTIONS": "detect_leaks=0"}
        words = [*strace, BINARY, command, "last", "--yes"]
        return subprocess.run(words, cwd=folder, env=environment, capture_output=True).returncode

    return call


@pytest.mark.parametrize("syscall", ["rename", "write$", "unlink", "utimensat"])
@pytest.mark.parametrize("command", ["apply", "undo"])
def test_after_a_kill_at_any_point_the_next_command_ends_as_if_there_had_been_none(
    cli, folder, dry_run, disturbed, command, syscall
):
    age(folder)
    before = snapshot(folder)
    dry_run(SCRIPT)
    cli("apply", "last", "--yes")
    after = snapshot(folder)
    for number in itertools.count(1):
        if command == "apply":
            cli("undo", "last", "--yes")
        status = disturbed(command, syscall, number)
        if status == 0:
            break
        assert status == -signal.SIGKILL
        again = cli(command, "last", "--yes", check=False)
        assert again.returncode == 0 or "applied already" in again.err or "nothing to undo" in again.err, again.err
        assert snapshot(folder) == (after if command == "apply" else before), number
        if command == "undo":
            cli("apply", "last", "--yes")
    assert number > 1


def test_an_apply_that_was_killed_is_rolled_back_by_undo_and_no_dry_run_starts_meanwhile(
    cli, folder, dry_run, disturbed
):
    before = snapshot(folder, exact_times=True)
    dry_run(SCRIPT)
    assert disturbed("apply", "renameat", 2) == -signal.SIGKILL
    assert "src/app.py" in (folder / ".runmoat-apply/names").read_text()
    refusal = dry_run("true", check=False).err
    assert "has not finished" in refusal
    assert "rolled back" in cli("undo", refusal.split()[-1], "--yes").out
    assert snapshot(folder, exact_times=True) == before


def test_a_failure_at_any_move_leaves_the_folder_as_it_was(folder, dry_run, disturbed):
    before = snapshot(folder, exact_times=True)
    dry_run(SCRIPT)
    for number in itertools.count(1):
        if disturbed("apply", "renameat", number, "error=EIO") == 0:
            break
        assert snapshot(folder, exact_times=True) == before, number
    assert number > 4
