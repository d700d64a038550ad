#!/bin/bash
set -euo pipefail

library=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
rm -f "$library/sitecustomize.py" "$library"/__pycache__/sitecustomize.*
cp sitecustomize.py "$library/"
# The root is read-only, so a module without bytecode would be compiled again on every run.
python3 -m compileall -q "$library/sitecustomize.py" .
