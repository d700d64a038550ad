"""The baseline of no sandbox: the image's own programs, started from a process that is already in its root."""

import concurrent.futures
import contextlib
import ctypes
import os
import subprocess
import time

from tests.support.stack import IMAGE

CLONE_NEWNS = 0x20000


def _enter_image(folder):
    libc = ctypes.CDLL(None)
    assert libc.unshare(CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    for source, target in [(folder, "workspace"), (folder, "tmp"), ("/proc", "proc")]:
        subprocess.run(["mount", "--bind", source, IMAGE / "rootfs" / target], check=True)
    os.chroot(IMAGE / "rootfs")
    os.chdir("/workspace")


def _run(argv):
    environment = {"PATH": "/usr/bin", "LANG": "C.UTF-8", "HOME": "/tmp", "PYTHONDONTWRITEBYTECODE": "1"}
    reader, writer = os.pipe()
    began = time.perf_counter()
    pid = os.posix_spawn(argv[0], argv, environment, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
    status = os.waitpid(pid, 0)[1]
    elapsed = (time.perf_counter() - began) * 1000
    assert (status, os.read(reader, 99)) == (0, b"hello\n")
    os.close(reader)
    os.close(writer)
    return elapsed


@contextlib.contextmanager
def bare(database, name, source, argv, processes=1):
    """Yields a function that starts the program, and returns a future of its milliseconds."""
    folder = database.stack.folder / "bare"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(source)
    with concurrent.futures.ProcessPoolExecutor(processes, initializer=_enter_image, initargs=[folder]) as pool:
        yield lambda: pool.submit(_run, argv)
