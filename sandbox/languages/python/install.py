"""Installs wheels into /workspace/files, and lists them in /workspace/installed.json. Runs in the installer's root.

Usage: install.py REGISTRY NAME[==VERSION]...
"""

import compileall
import json
import py_compile
import runpy
import sys
from pathlib import Path
from urllib.parse import urlsplit


def forbid_processes(event: str, arguments: tuple[object, ...]) -> None:
    """A wheel may depend on a source archive by its URL, which pip would build in spite of --only-binary."""
    if event == "subprocess.Popen":
        raise PermissionError("building from source is not allowed")


def pip(*arguments: str) -> None:
    sys.argv = ["pip", *arguments]
    try:
        runpy.run_module("pip", run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise


def main(registry: str, *specs: str) -> None:
    address = urlsplit(registry)
    options = ["--isolated", "--quiet", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--retries=1"]
    options += ["--only-binary=:all:", "--no-compile", "--no-warn-conflicts", "--target=files", "--report=/tmp/report"]
    if address.scheme == "http":
        options.append(f"--trusted-host={address.hostname}")
    if Path("ca.pem").exists():
        options.append("--cert=ca.pem")
    sys.addaudithook(forbid_processes)
    pip("install", *options, f"--index-url={registry}", "--", *specs)

    # The layer is read-only and its files get new times, so bytecode is made now, and does not depend on times.
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir("files", ddir="/packages", quiet=2, invalidation_mode=unchecked)
    installed = [
        {
            "name": item["metadata"]["name"],
            "version": item["metadata"]["version"],
            "hash": "{}:{}".format(*max(item["download_info"]["archive_info"]["hashes"].items())),
        }
        for item in json.loads(Path("/tmp/report").read_text())["install"]
    ]
    Path("installed.json").write_text(json.dumps(installed))


if __name__ == "__main__":
    main(*sys.argv[1:])
