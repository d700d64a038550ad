"""A fresh clone, built and installed under a prefix of the test's own."""

import os
import shutil
import subprocess

from tests.support import stack as stacks
from tests.support.stack import ROOT, Stack


def test_an_installed_clone_runs_a_program_after_the_clone_is_gone(monkeypatch):
    stack = Stack(pool_size=0, dashboard_listen="127.0.0.1:0")
    clone, root = stack.folder / "clone", stack.folder / "root"
    git = ["git", "-c", f"safe.directory={ROOT}", "-c", f"safe.directory={ROOT}/.git"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    subprocess.run([*git, "clone", "-q", f"file://{ROOT}", clone], check=True)
    subprocess.run(["make", "-s", "install", f"DESTDIR={root}", "PREFIX=/opt/moat"], cwd=clone, env=plain, check=True)
    shutil.rmtree(clone)

    monkeypatch.setattr(stacks, "BINARY", str(root / "opt/moat/bin/runmoat"))
    with stack:
        assert stack.cli("run", "-l", "python", input="print(6 * 7)").out == "42\n"
        assert stack.status["dashboard_url"]
