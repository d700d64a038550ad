"""A pytest plugin that gives every stack a chosen PostgreSQL, which requires TLS."""

import shutil
from pathlib import Path

import pytest

from tests.support.stack import Stack


def pytest_addoption(parser):
    parser.addoption("--postgres-bin", type=Path, help="the folder with the server's programs")
    parser.addoption("--postgres-version", type=int, help="the major version that they must be")


def link_programs(programs, folder):
    folder.mkdir()
    folder.chmod(0o755)
    for program in programs.iterdir():
        (folder / ("initdb.real" if program.name == "initdb" else program.name)).symlink_to(program)
    shutil.copyfile(Path(__file__).with_name("initdb.sh"), folder / "initdb")
    (folder / "initdb").chmod(0o755)
    return folder


def pytest_configure(config):
    programs, plain_init = config.getoption("postgres_bin"), Stack.__init__
    if not (programs / "initdb").exists():
        raise pytest.UsageError(f"{programs} has no initdb: install that version of the PostgreSQL server")

    def init(stack, **settings):
        plain_init(stack, **settings)
        stack.settings["postgres_bin"] = link_programs(programs, stack.folder / "postgres-bin")

    Stack.__init__ = init
    Stack.program = lambda stack, name: str(programs / name)
