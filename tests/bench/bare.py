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
    streams = [os.memfd_create("stdin"), os.open("/dev/null", os.O_WRONLY)]
    os.pwrite(streams[0], stdin.encode(), 0)
    actions = [(os.POSIX_SPAWN_DUP2, streams[fd > 0], fd) for fd in range(3)]
    began = time.perf_counter()
    status = os.waitpid(os.posix_spawn(argv[0], argv, ENVIRONMENT, file_actions=actions), 0)[1]
    elapsed = (time.perf_counter() - began) * 1000
    assert (status == 0) == succeeds, (argv, status)
    for fd in streams:
        os.close(fd)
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
