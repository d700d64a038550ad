"""Packages as a real project needs them: inherited, of two languages, with programs, and beside the image's."""

import json

import psycopg
import pytest

from tests.support.registry import ANY, archive, installed

VERSION = "import lib; print(lib.version)"


def packages_of(user, run_id):
    return user.value("select packages from runmoat.executions where run_id = %s", run_id)


def test_files_from_brings_the_versions_that_were_resolved(own_db, registry, start):
    for name in ("lib", "more", "speed"):
        registry.wheel(name, "1.0", requires=["speed; extra == 'fast'"] * (name == "lib"), extras=["fast"])
    registry.npm("lib", "1.0.0")
    registry.npm("lib", "2.0.0")
    registry.npm("needs-new", "1.0.0", dependencies={"lib": "^2"})
    start()
    user = own_db.user(packages=ANY)
    first = user.run("python", "import speed", packages=["lib[fast]>=1,<3", "npm:lib@^1", "npm:needs-new"])
    assert first.status == "succeeded", first.reason
    registry.wheel("lib", "2.0")
    pinned = ["javascript:lib==1.0.0", "javascript:needs-new==1.0.0", "lib[fast]==1.0"]
    assert packages_of(user, user.value("select runmoat.replay(%s)", first.id)) == pinned

    second = user.run("bash", f"python3 -c '{VERSION}'", files_from=first.id, packages=["more"])
    assert second.stdout == "1.0\n", second.reason
    third = user.run("python", f"import more, speed; {VERSION}", files_from=second.id, idempotency_key="k")
    assert (third.stdout, packages_of(user, third.id)) == ("1.0\n", [*pinned, "more==1.0"])
    assert (
        user.submit("python", f"import more, speed; {VERSION}", files_from=second.id, idempotency_key="k") == third.id
    )
    assert user.output("python", VERSION, files_from=first.id, packages=["LIB"]) == "2.0\n"
    assert "ModuleNotFoundError" in user.run("python", VERSION, files_from=first.id, packages=[]).stderr

    policy = user.value("select policy from runmoat.principals")
    own_db.owner.rows("select runmoat.update_policy(%s, %s)", policy, {"packages": {"python": "any"}})
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="javascript package lib, with what files_from"):
        user.submit("python", "1", files_from=first.id)
    assert user.rows("select * from runmoat.verify_audit()") == []


@pytest.mark.parametrize("isolation", ["sandbox", "container"])
def test_a_shell_has_the_programs_of_both_kinds_of_package(own_db, registry, start, isolation):
    files = {
        "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main",
        "tool-1.0.data/scripts/native": "#!/bin/sh\necho native",
    }
    registry.wheel("tool", "1.0", "def main(): print('script')", files=files)
    programs = {
        "cli.js": "#!/usr/bin/env node\nconsole.log(process.argv[2], require('.').v)",
        "crlf.js": "#!/usr/bin/env node\r\nconsole.log('crlf')",
    }
    registry.npm("@a/fmt", "1.0.0", files=programs, bin={"fmt": "./cli.js", "crlf": "crlf.js", "absent": "no.js"})
    start()
    user = own_db.user(packages=ANY, isolation=isolation)
    run = user.run("bash", "tool; native; fmt 'a b'; crlf; command -v absent", packages=["tool", "npm:@a/fmt"])
    assert run.stdout == "script\nnative\na b 1.0.0\ncrlf\n", (run.reason, run.stderr)
    assert [(p["language"], p["name"]) for p in installed(user, run)] == [("python", "tool"), ("javascript", "@a/fmt")]
    assert "/packages" not in user.output("bash", "echo $PATH")


def test_an_eviction_reaches_another_languages_run(own_db, registry, start):
    registry.wheel("lib", "1.0")
    start()
    user = own_db.user(packages=ANY)
    for language, downloads in ("javascript", 1), ("python", 1), ("python", 2):
        user.output("bash", "true", packages=["lib==1.0"])
        assert len(registry.downloads()) == downloads
        own_db.owner.rows("select runmoat.evict_package(%s, 'lib')", language)


@pytest.mark.parametrize(("mode", "imports"), [("run", "os"), ("run", "numpy"), ("run", "pandas"), ("test", "pytest")])
def test_a_python_run_with_packages_is_forked(own_db, registry, start, mode, imports):
    registry.wheel("mine", "1.0")
    registry.npm("lib", "1.0.0")
    start(pool_size=0)
    user = own_db.user(packages=ANY)
    source = f"import {imports}, os, mine\ndef test(): assert os.environ['PATH'].count(':') == 4\ntest()"
    run = user.run("python", source, mode=mode, packages=["mine", "npm:lib"])
    assert (run.status, user.events(run.id)[-1].detail.get("forked")) == ("succeeded", True), run.stderr


def test_what_the_image_satisfies_is_not_installed_again(own_db, registry, start):
    for name in ("numpy", "packaging", "pyflakes"):
        registry.wheel(name, "99.0")
    registry.wheel("lib", "1.0", requires=["numpy>=1", "packaging", "pandas"])
    registry.npm("lodash", "4.99.0")
    registry.npm("lib", "1.0.0", dependencies={"lodash": "^4"})
    start()
    user = own_db.user(packages=ANY)
    source = "import numpy; print(numpy.__version__)"
    version = user.output("python", source)
    run = user.run("python", source, packages=["lib"])
    assert (run.stdout, [package["name"] for package in installed(user, run)]) == (version, ["lib"]), run.reason
    run = user.run("python", source, packages=["numpy", "absent; os_name == 'nt'"])
    assert installed(user, run) == [{"name": "numpy", "version": version.strip(), "from": "image"}]
    assert "Python" in user.output("bash", "pyflakes --version", packages=["pyflakes"])
    assert user.output("js", "console.log(require('lodash').repeat('a', 2))", packages=["lib"]) == "aa\n"
    assert registry.downloads() == ["/files/lib-1.0-py3-none-any.whl", "/files/lib-1.0.0.tgz"]
    (lodash,) = installed(user, user.run("js", "1", packages=["lodash@^4.99"]))
    assert (lodash["version"], lodash["replaces"][:5]) == ("4.99.0", "4.17.")


def test_a_native_package_of_the_images_is_replaced_only_by_name(own_db, registry, start):
    for name in ("numpy", "packaging"):
        registry.wheel(name, "99.0")
    registry.wheel("lib", "1.0", requires=["numpy>=99", "packaging>=99"])
    start()
    user = own_db.user(packages=ANY)
    numpy, packaging = user.output(
        "python", "import numpy, packaging; print(numpy.__version__, packaging.__version__)"
    ).split()
    run = user.run("python", "1", packages=["lib"])
    assert (run.status, f"need numpy>=99, but the image has numpy {numpy}" in run.reason) == ("refused", True), (
        run.reason
    )
    run = user.run("python", "import numpy; print(numpy.version)", packages=["lib", "numpy"])
    assert run.stdout == "99.0\n", run.reason
    assert {p["name"]: p.get("replaces") for p in installed(user, run)} == {
        "lib": None,
        "numpy": numpy,
        "packaging": packaging,
    }


def test_a_package_with_no_wheel_is_refused_for_that_reason(own_db, registry, start):
    registry.link("only-source", "only-source-1.0.tar.gz", archive({"only-source-1.0/setup.py": ""}))
    registry.link("windows", "windows-1.0-cp39-cp39-win_amd64.whl", b"")
    for version in ("1.0", "2.0"):
        registry.wheel("lib", version, requires=["only-source"])
    start()
    user = own_db.user(packages=ANY)
    for spec, lacking in ("only_source", "only-source"), ("lib", "only-source"), ("windows==1.0", "windows==1.0"):
        assert f"{lacking} has no wheel" in user.run("python", "1", packages=[spec]).reason
    for spec in ("absent", "only-source==2"):
        reason = user.run("python", "1", packages=[spec]).reason
        assert ("No matching distribution" in reason, "wheel" in reason) == (True, False)


def test_a_long_freeze_is_installed(own_db, registry, start):
    for number in range(60):
        registry.wheel(f"p{number}", "1.0")
    start()
    user = own_db.user(packages=ANY)
    skipped = "; " + " and ".join(["os_name == 'nt'"] * 12)
    files = {"requirements.txt": "".join(f"p{number}==1.0{skipped * (number >= 60)}\n" for number in range(500))}
    run = user.run("python", "import p0, p59", files=files, packages=["requirements.txt"])
    assert (run.status, len(installed(user, run))) == ("succeeded", 60), run.reason


def test_the_command_line_sends_the_lists_that_it_names(stack, own_db, registry, start, tmp_path):
    registry.wheel("lib", "1.0")
    registry.npm("lib", "1.0.0")
    start()
    user, project = own_db.user(packages=ANY), tmp_path / "project"
    (project / "requirements").mkdir(parents=True)
    (project / "main.py").write_text(VERSION)
    (project / "requirements.txt").write_text("-r requirements/dev.txt # all\r\n", encoding="utf-16")
    (project / "requirements/dev.txt").write_text("-r ../base.txt")
    (project / "base.txt").write_text("lib>=1")
    (project / "package.json").write_text(json.dumps({"dependencies": {"lib": "^1"}}))

    def run(*words, cwd=project, check=True):
        return stack.cli("run", project / "main.py", *words, cwd=cwd, database_url=user.url, check=check)

    assert run("-p", "requirements.txt", "-p", "package.json").out == "1.0\n"
    assert run("--files-from", "last").out == "1.0\n"
    assert run("--files-from", "last", "-p", "-r base.txt").out == "1.0\n"
    assert "ModuleNotFoundError" in run("--files-from", "last", "-p", "", check=False).err
    assert run("-p", "-r dev.txt", cwd=project / "requirements").out == "1.0\n"
    assert run("-p", project / "requirements/dev.txt", cwd="/usr").out == "1.0\n"
    for path in ("requirements.txt", "project/requirements.txt"):
        assert run("--dir", "project", "-p", path, cwd=tmp_path).out.startswith("1.0\n")
    assert "is not among the run's files" in run("-p", "requirements-none.txt", check=False).err
