"""What "make dist" made, and later versions of it."""

import os
import subprocess
from pathlib import Path

from tests.support.stack import ROOT

DIST = Path(os.environ.get("RUNMOAT_TEST_DIST", ROOT / "build/dist"))
PROCESSES = ("notary", "worker", "bridge", "agent", "dashboard")
PROGRAMS = {
    "python": "print(6 * 7)",
    "javascript": "console.log(6 * 7)",
    "bash": "echo $((6 * 7))",
    "cpp": '#include <cstdio>\nint main() { std::printf("%d\\n", 6 * 7); }',
}


def newest(pattern):
    return max(DIST.glob(pattern), key=lambda path: path.stat().st_mtime)


def has_node():
    """Whether they carry Node.js, which depends on the kind that built the dashboard."""
    return "runmoat-node" in subprocess.check_output(["dpkg-deb", "--contents", newest("runmoat_*.deb")], text=True)


def install_package(guest):
    """Returns the package's path in the guest. Only what it depends on comes with it."""
    path = guest.copy(newest("runmoat_*.deb"))
    guest.run(f"apt-get update -q; apt-get install -qy --no-install-recommends --download-only {path}", online=True)
    guest.run(f"apt-get install -qy --no-install-recommends {path}")
    return path


def later_package(guest, path):
    """One with a higher version and a binary that differs."""
    guest.run(f"""
        dpkg-deb --raw-extract {path} /var/tmp/later
        sed -i 's/^Version: .*/&+1/' /var/tmp/later/DEBIAN/control
        echo >>/var/tmp/later/usr/bin/runmoat
        dpkg-deb -Znone --build /var/tmp/later /var/tmp/later.deb
    """)
    return "/var/tmp/later.deb"


def runs_every_language(guest, runmoat="runmoat"):
    for language, source in PROGRAMS.items():
        assert guest.run(f"{runmoat} run -l {language}", input=source) == "42"
