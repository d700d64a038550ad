"""The baseline of "docker run", with the same image and the same hardening, on a daemon of the bench's own."""

import contextlib
import os
import subprocess

from tests.support.dockerd import PROGRAMS, Dockerd

HARDENING = """--rm --network=none --read-only --cap-drop=ALL --security-opt=no-new-privileges --user=10001:10001
    --memory=512m --memory-swap=512m --cpus=1 --pids-limit=128 --ulimit=nofile=256 --log-driver=none
    --tmpfs=/workspace:exec,size=64m --tmpfs=/tmp:size=16m --shm-size=16m --workdir=/workspace""".split()  # noqa: SIM905


@contextlib.contextmanager
def docker(stack):
    """Yields a function that runs Python's hello under a runtime."""
    with Dockerd() as daemon:
        stack.cli("image", "load", docker_socket=daemon.socket)
        (image,) = (i["Id"] for i in daemon.call("GET", "/images/json") if "sandbox" in i["RepoTags"][0])

        def hello(runtime):
            command = [PROGRAMS / "usr/bin/docker", "-H", f"unix://{daemon.socket}", "run", f"--runtime={runtime}"]
            command += [*HARDENING, image, "/usr/bin/python3", "-c", "print('hello')"]
            done = subprocess.run(command, capture_output=True, env={"HOME": daemon.folder, "PATH": os.environ["PATH"]})
            assert done.stdout == b"hello\n", done.stderr

        yield hello
