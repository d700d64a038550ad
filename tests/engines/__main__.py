"""Runs the behaviour suite under each engine that is named, or under all."""

import os
import re
import subprocess
import sys

# After "+" comes a way to start every program that can be: forked from a template, or in a container of its own.
ENGINES = ["oci/crun+forks", "oci/crun+containers", "oci/runc", "oci/runsc", "docker/runc", "docker/runsc"]
SUITE = [f"tests/sandbox/test_{topic}.py" for topic in ("programs", "limits", "confinement", "engine")]
SUITE += ["tests/sessions/test_cells.py", "tests/sessions/test_files.py"]

passed = failed = 0
for engine in sys.argv[1:] or ENGINES:
    print(f"==> {engine}", flush=True)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-rs", *SUITE],
        env=os.environ | {"RUNMOAT_TEST_ENGINE": engine},
        stdout=subprocess.PIPE,
        text=True,
    )
    print(done.stdout, flush=True)
    counts = re.search(r"^(\d+) passed, (\d+) failed", done.stdout, re.MULTILINE)
    passed += int(counts[1]) if counts else 0
    failed += max(int(counts[2]) if counts else 0, done.returncode != 0)
print(f"{passed} passed, {failed} failed")
sys.exit(failed > 0)
