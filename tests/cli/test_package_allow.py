"""runmoat package allow, on a local stack of its own."""

import pytest

from tests.support.registry import Registry
from tests.support.stack import Stack

OTHER_LINES = "# pip_registry = commented out\nslots = 8\n"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    settings = tmp_path_factory.mktemp("settings") / "runmoat.conf"
    settings.write_text(OTHER_LINES)
    settings.chmod(0o640)
    with Stack(config=settings) as stack:
        yield stack


def rule(local):
    return local.json("policy", "show", "default")["packages"]


def test_one_command_takes_a_new_stack_to_its_first_package(local):
    def run(*words):
        return local.cli("run", "-l", "bash", "-", *words, input="echo ran", check=False)

    assert "runmoat package allow python lib" in run("-p", "lib").err
    local.cli("package", "allow", "py", "Lib")
    assert "runmoat package allow --registry" in run("-p", "lib").err

    with Registry() as registry, Registry() as files, Registry() as mirror:
        registry.wheel("my-lib", "1.0", served_by=files)
        registry.npm("@a/b", "1.0.0")
        (tarball,) = [path for path in registry.pages if path.endswith(".tgz")]
        mirror.pages[tarball], registry.pages[tarball] = registry.pages[tarball], mirror.url + tarball
        settings = local.settings["config"]
        allow = ["package", "allow", "python", "My_Lib", "--registry", registry.settings["pip_registry"]]

        declined = local.cli(*allow, input="n\n", check=False)
        assert (declined.returncode, files.host in declined.err, files.connections) == (1, True, 0)
        assert (settings.read_text(), rule(local)) == (OTHER_LINES, {"python": ["lib"]})

        assert "restarted" in local.cli(*allow, input="y\n").out
        assert run("-p", "my-lib").out == "ran\n"
        assert "restarted" not in local.cli(*allow).out
        local.cli("package", "allow", "npm", "@a/b", "--any", "--registry", registry.url, "--yes")
        assert run("-p", "my-lib", "-p", "npm:@a/b").out == "ran\n"

    assert rule(local) == {"python": ["lib", "my-lib"], "javascript": "any"}
    assert settings.read_text() == (
        f"{OTHER_LINES}pip_registry = {registry.url}/simple/\nnpm_registry = {registry.url}\n"
        f"registry_hosts = {files.host} {mirror.host}\n"
    )
    assert (settings.stat().st_mode & 0o777, "already up" in local.cli("up").out) == (0o640, True)


@pytest.mark.parametrize(
    ("words", "settings", "message"),
    [
        ("bash a", {}, "not a language that has packages"),
        ("python", {}, "--any"),
        ("python a==1 --registry {url}/simple/", {}, "bad language or name"),
        ("python a --registry {host}", {}, "http or https URL"),
        ("python a --registry {url}/#x", {}, "http or https URL"),
        ("python a --registry http://me:secret@{host}/", {}, "no user or password"),
        ("python a --registry {url}/wrong/", {}, "nothing was changed"),
        ("python a --registry {url}/simple/", {"pip_registry": "http://127.0.0.1:0"}, "RUNMOAT_PIP_REGISTRY is set"),
        ("python a --registry {url}/simple/", {"url": "http://127.0.0.1:0"}, "for the local stack"),
    ],
)
def test_a_mistake_changes_nothing(local, words, settings, message):
    before = local.settings["config"].read_text(), rule(local)
    with Registry() as registry:
        registry.wheel("a", "1.0")
        words = words.format(url=registry.url, host=registry.host).split()
        done = local.cli("package", "allow", *words, check=False, **settings)
    assert (done.returncode, message in done.err) == (1, True), done.err
    assert (local.settings["config"].read_text(), rule(local)) == before
