"""The baseline of no sandbox: the image's own programs, started from a process that is already in its root."""

import concurrent.futures
import contextlib
import ctypes
import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.stack import IMAGE

CLONE_NEWNS = 0x20000
ENVIRONMENT = {"PATH": "/usr/bin", "LANG": "C.UTF-8", "HOME": "/tmp", "PYTHONDONTWRITEBYTECODE": "1"}


def _enter_image(folder):
    libc = ctypes.CDLL(None)
    assert libc.unshare(CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    for source, target in [(folder, "workspace"), (folder, "tmp"), ("/proc", "proc"), ("/dev", "dev")]:
        subprocess.run(["mount", "--bind", source, IMAGE / "rootfs" / target], check=True)
    os.chroot(IMAGE / "rootfs")
    os.chdir("/workspace")


def _run(argv, stdin="", succeeds=True):
    given, (reader, writer) = os.memfd_create("stdin"), os.pipe()
    os.pwrite(given, stdin.encode(), 0)
    actions = [(os.POSIX_SPAWN_DUP2, stream, fd) for fd, stream in enumerate([given, writer, writer])]
    began = time.perf_counter()
    pid = os.posix_spawn(argv[0], argv, ENVIRONMENT, file_actions=actions)
    os.close(writer)
    while os.read(reader, 65536):
        pass
    status = os.waitpid(pid, 0)[1]
    elapsed = (time.perf_counter() - began) * 1000
    assert (status == 0) == succeeds, (argv, status)
    os.close(given)
    os.close(reader)
    return elapsed


def _run_each(starts):
    return sum(_run(*start) for start in starts)


@contextlib.contextmanager
def bare(database, files, processes=1):
    """Yields a function that takes a list of (argv, stdin, succeeds), and returns a future of their milliseconds."""
    with tempfile.TemporaryDirectory(dir=database.stack.folder) as folder:
        for name, source in files.items():
            Path(folder, name).write_text(source)
        with concurrent.futures.ProcessPoolExecutor(processes, initializer=_enter_image, initargs=[folder]) as pool:
            yield functools.partial(pool.submit, _run_each)
