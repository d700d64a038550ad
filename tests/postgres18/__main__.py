"""Runs the SQL suite on each version of PostgreSQL that is named, or on both. Usage: BIN-OF-18 [VERSION...]"""

import re
import subprocess
import sys

PROGRAMS = {"15": "/usr/lib/postgresql/15/bin", "18": sys.argv[1]}
SUITE = [
    "tests/postgres18/server_checks.py",
    *(f"tests/sql/test_{topic}.py" for topic in ("submit", "batches", "files", "callers")),
    *(f"tests/install/test_{topic}.py" for topic in ("init", "hosted", "hosts", "backups", "local_user")),
    *(f"tests/access/test_{topic}.py" for topic in ("authority", "policies", "tickets")),
    *(f"tests/audit/test_{topic}.py" for topic in ("audit", "incidents", "receipts", "verify")),
    "tests/fleet/test_fleet.py",
    *(f"tests/applications/test_{topic}.py" for topic in ("tenants", "results", "waiting", "roles")),
    "tests/sessions/test_life.py",
    "tests/grading/test_diagnostics.py",
]

passed = failed = 0
for version in sys.argv[2:] or PROGRAMS:
    print(f"==> PostgreSQL {version}", flush=True)
    options = ["-p", "tests.postgres18.plugin", f"--postgres-bin={PROGRAMS[version]}", f"--postgres-version={version}"]
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", *options, *SUITE], stdout=subprocess.PIPE, text=True)
    print(done.stdout, flush=True)
    counts = re.search(r"^(\d+) passed, (\d+) failed", done.stdout, re.MULTILINE)
    passed += int(counts[1]) if counts else 0
    failed += max(int(counts[2]) if counts else 0, done.returncode != 0)
print(f"{passed} passed, {failed} failed")
sys.exit(failed > 0)
