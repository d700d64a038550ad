"""Installs packages into /workspace/files, and lists them in /workspace/installed.json. Runs in the installer's root.

Usage: install.py REGISTRY NAME[==VERSION]...
It exits with EX_TEMPFAIL if the registry failed in a way that may pass.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path("/tmp/project")
MAY_PASS = re.compile(
    rb" code (E5\d\d|E408|E429|ECONNRESET|EPIPE|ETIMEDOUT|ERR_SOCKET_TIMEOUT|Z_BUF_ERROR)$", re.MULTILINE
)


def main(registry: str, *specs: str) -> None:
    # Names go in package.json: on the command line, npm would take one that ends in ".tgz" for a file.
    wanted = {name: version or "latest" for name, _, version in (spec.partition("==") for spec in specs)}
    PROJECT.mkdir()
    (PROJECT / "package.json").write_text(json.dumps({"dependencies": wanted}))
    options = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier"]
    options += ["--loglevel=error", "--logs-max=0", "--fetch-retries=0", f"--registry={registry}"]
    if Path("ca.pem").exists():
        options.append("--cafile=/workspace/ca.pem")
    npm = subprocess.run(["npm", "install", *options], cwd=PROJECT, stderr=subprocess.PIPE, check=False)
    if npm.returncode != 0:
        sys.stderr.buffer.write(npm.stderr)
        sys.exit(os.EX_TEMPFAIL if MAY_PASS.search(npm.stderr) else 1)

    shutil.move(PROJECT / "node_modules", "files")
    # The layer hides the image's own /node_modules.
    if not Path("files/lodash").exists():
        shutil.copytree("/usr/share/nodejs/lodash", "files/lodash")
    installed = [
        {"name": path.rpartition("node_modules/")[2], "version": item.get("version"), "hash": item.get("integrity")}
        for path, item in json.loads((PROJECT / "package-lock.json").read_text())["packages"].items()
        if path and Path("files", path.removeprefix("node_modules/")).exists()
    ]
    Path("installed.json").write_text(json.dumps(installed))


if __name__ == "__main__":
    main(*sys.argv[1:])
