"""Installs packages into /workspace/files, and lists them in /workspace/installed.json. Runs in the installer's root.

Usage: install.py REGISTRY NAME[==VERSION | @RANGE]...
It exits with EX_TEMPFAIL if the registry failed in a way that may pass.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

PROJECT = Path("/tmp/project")
FILES = Path("files")
LODASH = Path("/usr/share/nodejs/lodash")  # the image's one package in /node_modules, which the layer hides
MAY_PASS = re.compile(
    rb" code (E5\d\d|E408|E429|ECONNRESET|EPIPE|ETIMEDOUT|ERR_SOCKET_TIMEOUT|Z_BUF_ERROR)$", re.MULTILINE
)


def read_specs(specs: tuple[str, ...]) -> dict[str, str]:
    wanted: dict[str, str] = {}
    for spec in specs:
        name, *rest = re.split(r"==|(?<=.)@", spec, maxsplit=1)
        versions = "".join(rest)
        if versions and wanted.get(name, "") not in ("", versions):
            sys.exit(f"ERROR: {name} is named with two versions, {wanted[name]} and {versions}")
        wanted[name] = versions or wanted.get(name, "")
    return {name: versions or "latest" for name, versions in wanted.items()}


def add_program(name: str, package: str, path: str) -> None:
    """npm would make a link, which a layer cannot hold. The first package to claim a name keeps it."""
    inside = Path(os.path.normpath(f"{package}/{path}"))
    wrapper, target = FILES / ".bin" / os.path.basename(name), FILES / inside
    wrapper.parent.mkdir(exist_ok=True)
    if wrapper.exists() or not inside.is_relative_to(package) or not target.is_file():
        return
    with target.open("rb") as file:
        first_line = file.readline(256)
    runs_itself = first_line.startswith(b"\x7fELF") or (first_line.startswith(b"#!") and b"\r" not in first_line)
    command = [f"/node_modules/{inside}"] if runs_itself else ["node", f"/node_modules/{inside}"]
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    wrapper.chmod(0o755)
    target.chmod(0o755)


def describe(path: str, item: dict[str, Any], lodash_version: str) -> dict[str, str | None]:
    outer, _, name = path.rpartition("/node_modules/")
    record = {"name": name, "version": item.get("version"), "hash": item.get("integrity")}
    if outer:
        record["within"] = outer.rpartition("/node_modules/")[2]
    elif name == LODASH.name and record["hash"]:
        record["replaces"] = lodash_version
    elif name == LODASH.name:
        record["from"] = "image"
    return record


def main(registry: str, *specs: str) -> None:
    # Names go in package.json: on the command line, npm would take one that ends in ".tgz" for a file.
    wanted = read_specs(specs)
    shutil.copytree(LODASH, PROJECT / "node_modules" / LODASH.name)  # npm keeps it if it will do
    (PROJECT / "package.json").write_text(json.dumps({"dependencies": wanted}))
    options = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier"]
    options += ["--loglevel=error", "--logs-max=0", "--fetch-retries=0", f"--registry={registry}"]
    if Path("ca.pem").exists():
        options.append("--cafile=/workspace/ca.pem")
    npm = subprocess.run(["npm", "install", *options], cwd=PROJECT, stderr=subprocess.PIPE, check=False)
    if npm.returncode != 0:
        sys.stderr.buffer.write(npm.stderr)
        sys.exit(os.EX_TEMPFAIL if MAY_PASS.search(npm.stderr) else 1)

    shutil.move(PROJECT / "node_modules", FILES)
    if not (FILES / LODASH.name).exists():
        shutil.copytree(LODASH, FILES / LODASH.name)
    locked = json.loads((PROJECT / "package-lock.json").read_text())["packages"]
    packages = {path.removeprefix("node_modules/"): item for path, item in locked.items() if path}
    packages = {path: item for path, item in packages.items() if (FILES / path).exists()}
    for path in sorted(packages, key=lambda path: path not in wanted):
        if "/node_modules/" not in path:
            for name, program in packages[path].get("bin", {}).items():
                add_program(name, path, program)
    lodash_version = json.loads((LODASH / "package.json").read_text())["version"]
    installed = [describe(path, item, lodash_version) for path, item in packages.items()]
    Path("installed.json").write_text(json.dumps(installed))


if __name__ == "__main__":
    main(*sys.argv[1:])
