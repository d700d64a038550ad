import pytest

from tests.support.folders import make


@pytest.fixture
def folder(tmp_path):
    make(tmp_path / "my project", {"notes.txt": "one\ntwo\n", "src/app.py": "app\n", "cache/x.tmp": "x"})
    return tmp_path / "my project"


@pytest.fixture
def cli(cli, folder):
    """In the folder, unless a test says otherwise."""
    return lambda *words, **options: cli(*words, **{"cwd": folder, **options})


@pytest.fixture
def dry_run(cli):
    def call(script, *words, language="bash", **options):
        return cli("run", "--dir", ".", "-l", language, *words, "-", input=script, **options)

    return call
