"""Users' folders, for the tests of dry runs."""

import os
import stat
import subprocess

# Any time before this was set on purpose, and must be kept to the nanosecond.
LONG_AGO_NS = 1_600_000_000 * 10**9


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def tree(folder):
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


def shell(folder, script, check=True):
    subprocess.run(["bash", "-c", script], cwd=folder, check=check, capture_output=True, env={"PATH": "/usr/bin:/bin"})


def snapshot(folder, exact_times=False):
    """Each path's type and mode, content, time, and the first name of its inode. Recent times all count as one."""
    found, inodes = {}, {}
    for path in sorted([folder, *folder.rglob("*")]):
        name, status = str(path.relative_to(folder)), path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        time = status.st_mtime_ns if exact_times or status.st_mtime_ns < LONG_AGO_NS else "recent"
        found[name] = (stat.filemode(status.st_mode), content, time, inodes.setdefault(status.st_ino, name))
    return found


def age(folder):
    """Gives every path that has a recent time an old one of its own."""
    for number, path in enumerate(sorted([folder, *folder.rglob("*")])):
        if path.lstat().st_mtime_ns >= LONG_AGO_NS:
            os.utime(path, ns=(0, 1_500_000_000_123_456_789 + number * 10**12), follow_symlinks=False)
