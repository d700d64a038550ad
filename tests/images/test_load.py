import os
import shutil

import pytest

from tests.images.builder import docker
from tests.images.checks import STALE_BYTECODE
from tests.support.dockerd import Dockerd
from tests.support.images import Images, tiny
from tests.support.stack import IMAGE


@pytest.fixture
def daemon():
    with Dockerd() as daemon:
        yield daemon


def tags(daemon):
    return {tag: image["Id"] for image in daemon.call("GET", "/images/json") for tag in image["RepoTags"]}


def test_both_roots_are_loaded_once_and_run(daemon, tmp_path):
    images, digest = Images(tmp_path), IMAGE.resolve().name
    sandbox, installer = f"runmoat-sandbox:{digest}", f"runmoat-installer:{digest}"
    assert images.text("load", image=IMAGE, docker_socket=daemon.socket) == f"Loaded {sandbox}\nLoaded {installer}\n"
    loaded = tags(daemon)
    assert set(loaded) == {sandbox, installer}
    assert images.text("load", image=IMAGE, docker_socket=daemon.socket).count("Docker already has") == 2
    assert tags(daemon) == loaded

    run = ["run", "--rm", "--network=none", "--read-only", "--user=10001", "--env=PATH=/usr/bin"]
    assert docker(daemon, *run, sandbox, "python3", "-c", STALE_BYTECODE) == "[]"
    assert docker(daemon, *run, installer, "pip", "--version").startswith("pip ")


def test_a_root_that_tar_could_not_finish_is_not_left_in_docker(daemon, tmp_path):
    images = Images(tmp_path)
    digest = images.add(tiny())
    (tmp_path / "tar").write_text(f'#!/bin/sh\n{shutil.which("tar")} "$@"\necho "read error" >&2\nexit 2\n')
    (tmp_path / "tar").chmod(0o755)
    failing = f"{tmp_path}:{os.environ['PATH']}"
    assert "read error" in images.refusal("load", digest, docker_socket=daemon.socket, PATH=failing)
    assert tags(daemon) == {}
    assert images.text("load", digest[:8], docker_socket=daemon.socket).count("Loaded") == 2
