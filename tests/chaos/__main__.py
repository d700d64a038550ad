"""Runs pytest in namespaces of its own, so that the host's network and mounts stay as they are."""

import os
import sys

# A crashed PostgreSQL leaves shared memory behind, which goes with the IPC namespace.
os.execvp("unshare", ["unshare", "--net", "--mount", "--ipc", sys.executable, "-B", "-m", "pytest", *sys.argv[1:]])
