"""Tiny images, and a folder in which to run the image commands on them."""

import contextlib
import fcntl
import io
import json
import os
import re
import subprocess
import tarfile

from tests.support.stack import BINARY

BUILT = 1_700_000_000
LANGUAGE = "rootfs/opt/runmoat/languages/bash/language.json"


def member(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in ({"size": len(content), "mtime": BUILT} | fields).items():
        setattr(info, field, value)
    return info, content


def symlink(name, target):
    return member(name, type=tarfile.SYMTYPE, linkname=target)


def hard_link(name, target):
    return member(name, type=tarfile.LNKTYPE, linkname=target)


def pack(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for info, content in members:
            tar.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def tiny(*more, runner=b"runner", built=BUILT, without=None):
    usual = [
        member("rootfs/opt/runmoat/runner", runner, mode=0o755, mtime=built),
        hard_link("installer/opt/runmoat/runner", "rootfs/opt/runmoat/runner"),
        member(LANGUAGE, b"{}"),
    ]
    return pack(*(item for item in usual if item[0].name != without), *more)


class Images:
    """An image_dir of the test's own."""

    def __init__(self, parent):
        self.folder = parent / "images"
        self.environment = {
            "PATH": os.environ["PATH"],
            "RUNMOAT_CONFIG": "/dev/null",
            "RUNMOAT_IMAGE_DIR": str(self.folder),
            "RUNMOAT_DOCKER_SOCKET": str(parent / "docker.sock"),
        }

    def call(self, *words, input=b"", binary=BINARY, **settings):
        environment = self.environment | {
            k if k.isupper() else f"RUNMOAT_{k.upper()}": str(v) for k, v in settings.items()
        }
        done = subprocess.run([binary, "image", *map(str, words)], input=input, capture_output=True, env=environment)
        done.err = done.stderr.decode()
        assert "Sanitizer" not in done.err and "runtime error" not in done.err, done.err
        return done

    def bytes(self, *words, **options):
        done = self.call(*words, **options)
        assert done.returncode == 0, done.err
        return done.stdout

    def text(self, *words, **options):
        return self.bytes(*words, **options).decode()

    def json(self, *words, **options):
        return json.loads(self.bytes(*words, "--json", **options))

    def make(self, *words, **options):
        """The hex of the digest that a command prints."""
        return re.fullmatch(r"sha256:([0-9a-f]{64})\n", self.text(*words, **options))[1]

    def add(self, tar, **options):
        return self.make("import", "-", input=tar, **options)

    def refusal(self, *words, **options):
        done = self.call(*words, **options)
        assert (done.returncode, done.stdout) == (1, b""), done.err
        return done.err

    def start(self, *words, **options):
        return subprocess.Popen([BINARY, "image", *words], env=self.environment, stderr=subprocess.PIPE, **options)

    def entries(self):
        return {path.name for path in self.folder.iterdir()} - {"lock"}

    @contextlib.contextmanager
    def holding(self, name, kind=fcntl.LOCK_SH):
        descriptor = os.open(self.folder / name, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, kind)
            yield
        finally:
            os.close(descriptor)
