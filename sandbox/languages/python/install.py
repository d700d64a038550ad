"""Installs wheels into /workspace/files, and lists them in /workspace/installed.json. Runs in the installer's root.

Usage: install.py REGISTRY NAME[==VERSION]...
It exits with EX_TEMPFAIL if the registry failed in a way that may pass.
"""

import compileall
import json
import os
import py_compile
import re
import runpy
import sys
from pathlib import Path
from urllib.parse import urlsplit

LOG = Path("/tmp/log")
# pip takes an index page that it could not fetch for one with no versions, and says why only in its log.
MAY_PASS = re.compile(
    r"^\S+ +(Could not fetch URL|ERROR: |error: |pip\._vendor).*(too many 5\d\d|\b5\d\d Server Error"
    r"|\b4(08|29) Client Error|too many 429|RemoteDisconnected|ConnectionReset|BrokenPipe|Read timed out|SSLEOFError"
    r"|IncompleteRead|incomplete-download)",
    re.MULTILINE,
)


def forbid_processes(event: str, arguments: tuple[object, ...]) -> None:
    """A wheel may depend on a source archive by its URL, which pip would build in spite of --only-binary."""
    if event == "subprocess.Popen":
        raise PermissionError("building from source is not allowed")


def pip(*arguments: str) -> None:
    sys.argv = ["pip", f"--log={LOG}", *arguments]
    try:
        runpy.run_module("pip", run_name="__main__")
    except SystemExit as end:
        # Even if pip succeeded, it may have gone back to an old version to do without what it could not fetch.
        if failure := MAY_PASS.search(LOG.read_text(errors="replace")):
            print(f"ERROR: the registry failed: {failure[2]}", file=sys.stderr)
            sys.exit(os.EX_TEMPFAIL)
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
