"""Holds a pre-started interpreter until the runner has written the program.

This runs before Python opens main.py, so what follows is an ordinary `python3 main.py`.
"""

import os

if _gate := os.environ.pop("RUNMOAT_GATE", None):
    os.write(int(_gate), b"r")
    if os.read(int(_gate), 1) != b"g":
        os._exit(1)
    os.close(int(_gate))
