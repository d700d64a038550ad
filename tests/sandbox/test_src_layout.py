"""A project whose code is in src/ imports itself."""

import pytest

from tests.support.registry import ANY

CODE = {"src/app/__init__.py": "", "src/yaml.py": "own = True", "src/argparse.py": "raise SystemExit(9)"}
CHECK = "import app, argparse, yaml\ndef test(): assert yaml.own\ntest()"
TESTS = {"tests/test_app.py": CHECK}


@pytest.mark.parametrize("project", [{}, {"pyproject.toml": ""}])
def test_in_mode_test_but_not_in_place_of_the_test_runner(alice, project):
    files = CODE | TESTS | project | {"src/pytest.py": "raise SystemExit(9)"}
    run = alice.run("python", None, files=files, mode="test")
    assert run.passed, run.stdout + run.stderr


@pytest.mark.parametrize("name", ["pyproject.toml", "setup.py", "setup.cfg"])
def test_in_any_python_of_a_project(alice, name):
    assert "1 passed" in alice.output("bash", "cd tests; pytest", files=CODE | TESTS | {name: ""})


def test_not_where_there_is_no_project(alice):
    assert "No module named 'app'" in alice.run("python", CHECK, files=CODE).stderr


@pytest.mark.parametrize(("pool_size", "isolation"), [(0, "sandbox"), (1, "container")], ids=["forked", "pre-started"])
def test_in_an_interpreter_that_started_before_its_files_came(own_db, registry, start, pool_size, isolation):
    registry.wheel("app", "1.0", "raise SystemExit(9)")
    start(pool_size=pool_size)
    user, files = own_db.user(packages=ANY, isolation=isolation), CODE | {"setup.py": ""}
    for packages in (None, None, ["app"]):
        run = user.run("python", CHECK, files=files, packages=packages)
        assert (run.status, user.events(run.id)[-1].detail.get("forked", False)) == ("succeeded", pool_size == 0)
    assert user.output("python", "import numpy; print(numpy.own)", files=files | {"src/numpy.py": "own = 1"}) == "1\n"


def test_the_settings_can_be_applied_again(alice):
    source = """
import os, sitecustomize, sys
before = list(sys.path)
os.makedirs("src/app")
open("setup.cfg", "w").close()
sitecustomize.apply_workspace_settings()
sitecustomize.apply_workspace_settings()
import app
print([path for path in sys.path if path not in before])
"""
    assert alice.output("python", source) == "['/workspace/src']\n"
