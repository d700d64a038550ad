"""Runs the SQL suite on each version of PostgreSQL that is named, or on both. Usage: BIN-OF-18 [VERSION...]"""

import re
import subprocess
import sys

PROGRAMS = {"15": "/usr/lib/postgresql/15/bin", "18": sys.argv[1]}
TOPICS = "submit authority policies audit tickets fleet batches incidents files diagnostics receipts verify"
SUITE = ["tests/postgres18/server_checks.py", *(f"tests/test_{topic}.py" for topic in TOPICS.split())]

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
