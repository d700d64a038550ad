"""Packages, with the real pip and npm."""

import os
import signal
import ssl
import subprocess
from pathlib import Path

import psycopg
import pytest

from tests.support.registry import ANY, Registry, archive, installed
from tests.support.stack import processes_of, wait_until


def test_pip_packages_are_installed_recorded_and_read_only(own_db, registry, start):
    helper = registry.wheel("helper", "0.3")
    wanted = registry.wheel("my-lib", "1.0", "import helper", requires=["helper"])
    registry.wheel("my-lib", "2.0")
    start()
    user = own_db.user(packages={"py": ["My_Lib"]})
    source = (
        "import my_lib, numpy, os, socket\n"
        "print(my_lib.version, os.statvfs('/packages').f_flag & os.ST_RDONLY, os.path.exists(my_lib.__cached__),"
        f" socket.socket().connect_ex(('127.0.0.1', {registry.server.server_port})))"
    )
    run = user.run("python", source, packages=["my.lib==1.0"])
    assert run.stdout == "1.0 1 True 111\n", run.reason
    expected = [
        {"name": "my-lib", "version": "1.0", "hash": wanted},
        {"name": "helper", "version": "0.3", "hash": helper},
    ]
    assert installed(user, run) == user.events(run.id)[-1].detail["installed"] == expected
    assert user.output("python", "import my_lib; print(my_lib.version)", packages=["my-lib"]) == "2.0\n"
    assert "ModuleNotFoundError" in user.run("python", "import my_lib").stderr
    assert "for python, my-lib" in user.value("select runmoat.explain_policy()")
    assert user.rows("select * from runmoat.verify_audit()") == []


def test_npm_packages_serve_both_kinds_of_module_and_run_no_script(own_db, registry, start):
    registry.npm("dep", "1.0.0")
    scripts = {"postinstall": "echo 'exports.v = \"script ran\"' > index.js"}
    integrity = registry.npm("@team/lib", "1.2.0", dependencies={"dep": "^1"}, scripts=scripts, bin={"lib": "index.js"})
    start()
    user = own_db.user(packages={"javascript": ["@team/lib"]})
    run = user.run("js", "console.log(require('@team/lib').v, require('dep').v)", packages=["@team/lib@1.2.0"])
    assert run.stdout == "1.2.0 1.0.0\n", run.reason
    assert {"name": "@team/lib", "version": "1.2.0", "hash": integrity} in installed(user, run)
    module = "import { v } from '@team/lib'; import _ from 'lodash'; console.log(_.repeat(v, 1))"
    assert user.output("js", module, packages=["@team/lib==1.2.0"]) == "1.2.0\n"
    assert len(registry.downloads()) == 2


def test_a_source_archive_is_never_built(own_db, registry, start):
    beacon = f"import urllib.request; urllib.request.urlopen('{registry.url}/setup-ran')"
    registry.link("source", "source-1.0.tar.gz", archive({"source-1.0/setup.py": beacon}))
    registry.wheel("sly", "1.0", requires=[f"source @ {registry.url}/files/source-1.0.tar.gz"])
    start()
    user = own_db.user(packages=ANY)
    for name in ("source", "sly"):
        assert user.run("python", "1", packages=[name]).status == "refused"
    assert "/files/source-1.0.tar.gz" in registry.requests
    assert "/setup-ran" not in registry.requests


@pytest.mark.parametrize(
    ("language", "spec", "message"),
    [
        ("python", "other", "does not allow the python package other"),
        ("python", "any", "does not allow"),
        ("javascript", "listed", "does not allow the javascript package listed"),
        ("cpp", "listed", "cpp has no packages"),
        ("bash", "other", "does not allow the python package other"),
        ("python", "npm:listed", "does not allow the javascript package listed"),
        *[
            ("python", s, "malformed")
            for s in [
                "",
                None,
                "-e .",
                "./listed",
                "listed @ http://x",
                "git+https://x/listed",
                "cpp:listed",
                "listed --pre",
                "listed; --pre",
                "http://x/requirements.txt",
            ]
        ],
        *[
            ("js", s, "malformed")
            for s in [
                "a/b",
                "a@npm:b",
                "a@http://x",
                "--registry=x",
                "a==^1",
                "a@file:b",
                "a@workspace:*",
                "a@me/b",
                "a@..",
                "a@1.tgz",
                "a@~/b",
            ]
        ],
    ],
)
def test_an_unlisted_or_odd_name_is_refused_before_anything_is_queued(db, language, spec, message):
    user = db.user(packages={"python": ["listed"]})
    with pytest.raises(psycopg.Error, match=message):
        user.submit(language, "1", packages=[spec])
    assert user.rows("select * from runmoat.executions") == []


def test_no_package_is_allowed_by_default_and_a_bad_rule_is_refused(db, alice):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        alice.submit("python", "1", packages=["numpy"])
    for rule in (
        ["a"],
        {"python": ["a==1"]},
        {"python": ["a[b]"]},
        {"python": ["npm:a"]},
        {"bash": "any"},
        {"python": ["a b"]},
        {"python": "all"},
        {"cpp": "any"},
        {"x": []},
    ):
        with pytest.raises(psycopg.errors.InvalidParameterValue, match='rule "packages"'):
            db.owner.rows("select runmoat.set_policy('bad', %s)", {"packages": rule})


def test_only_the_configured_hosts_are_reached(own_db, registry, start):
    user = own_db.user(packages=ANY)
    requests = [("python", "linked"), ("python", "redirected"), ("javascript", "linked")]
    with Registry() as other:
        registry.wheel("linked", "1.0", served_by=other)
        registry.npm("linked", "1.0.0", served_by=other)
        other.wheel("redirected", "1.0")
        registry.pages["/simple/redirected/"] = f"{other.url}/simple/redirected/"

        worker = start()
        for run_id in [user.submit(language, "1", packages=[name]) for language, name in requests]:
            run = user.wait(run_id)
            assert (run.status, "could not be installed" in run.reason) == ("refused", True)
        assert other.connections == 0

        worker.stop()
        start(registry_hosts=other.host)
        for run_id in [user.submit(language, "1", packages=[name]) for language, name in requests]:
            assert user.wait(run_id).status == "succeeded"


def test_tls_is_checked_against_the_configured_authority(own_db, start, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    user = own_db.user(packages=ANY)
    with Registry(tls) as secure:
        secure.wheel("lib", "1.0")
        secure.npm("lib", "1.0.0")
        for settings, status in [({}, "refused"), ({"registry_ca_file": certificate}, "succeeded")]:
            worker = start(**secure.settings, **settings)
            runs = [user.submit(language, "1", packages=["lib"]) for language in ("python", "js")]
            assert [user.wait(run).status for run in runs] == [status] * 2
            worker.stop()


def test_concurrent_requests_install_once_in_a_container_with_no_user_code(own_db, registry, start):
    registry.wheel("lib", "1.0")
    registry.gate.clear()
    workers = [start(slots=6) for _ in range(2)]
    user = own_db.user(packages=ANY)
    runs = [user.submit("python", "import lib # needle", packages=["lib"]) for _ in range(8)]
    wait_until(lambda: registry.requests, "the install is under way")
    assert own_db.user().output("bash", "echo not held up") == "not held up\n"

    (pip,) = [pid for worker in workers for pid in processes_of(worker.id, b"install.py")]
    assert Path(f"/proc/{pip}").stat().st_uid > 65535
    assert {path.name for path in Path(f"/proc/{pip}/cwd").iterdir()} <= {"ca.pem"}
    registry.gate.set()
    assert {user.wait(run).status for run in runs} == {"succeeded"}
    assert len(registry.downloads()) == 1


def test_layers_are_evicted_by_size_but_not_while_in_use(own_db, registry, start, tmp_path):
    for name in "abc":
        registry.wheel(name, "1.0", "#" * 700_000)
    start(layer_cache_mb=1)
    user = own_db.user(packages=ANY)
    holder = user.start("print('up'); import time; time.sleep(90)", packages=["a"], timeout="100 s")
    user.output("python", "import b", packages=["b"])
    user.output("python", "import time; time.sleep(1.2)")  # a new layer is kept for a second, for those who waited
    user.output("python", "import c", packages=["c"])
    assert sorted(path.name for path in (tmp_path / "layers").glob("*[0-9a-f]/files/?")) == ["a", "c"]
    user.rows("select runmoat.cancel(%s)", holder)


def test_a_worker_prefetches_and_the_cache_outlives_it(own_db, registry, start):
    registry.wheel("a-b", "1.0")
    registry.wheel("c", "1.0")
    worker = start(prefetch_packages="python:c[x,y]>=1,<2,A_B==1.0")
    wait_until(lambda: "installed the layer" in worker.log.read_text(), "the layer is there")
    worker.stop()
    registry.pages.clear()
    start()
    own_db.user(packages=ANY).output("python", "import a_b, c", packages=["a-b==1.0", "c[x,y]>=1,<2"])


def test_a_failed_install_says_why(own_db, registry, start, db, tmp_path):
    registry.wheel("huge", "1.0", "#" * (9 << 20))
    start(layer_mb=8)
    user = own_db.user(packages=ANY)
    assert "No matching distribution found for absent" in user.run("python", "1", packages=["absent"]).reason
    assert "404" in user.run("js", "1", packages=["absent"]).reason
    assert user.run("python", "1", packages=["huge"]).status == "refused"
    assert list((tmp_path / "layers").iterdir()) == []
    assert "set pip_registry" in db.user(packages=ANY).run("python", "1", packages=["a"]).reason


@pytest.mark.parametrize("setting", [{"pip_registry": "ftp://x"}, {"prefetch_packages": "python:-r"}])
def test_a_bad_setting_stops_the_worker(stack, own_db, setting):
    done = stack.cli("worker", database_url=own_db.login("runmoat_worker"), check=False, **setting)
    assert (done.returncode, next(iter(setting)) in done.err) == (1, True)


def test_pth_files_work_and_packages_come_between_the_standard_library_and_the_images(own_db, registry, start):
    files = {
        "lib.pth": "inner\nimport os; os.environ['HOOK'] = 'ran'",
        "inner/sympy.py": "",
        "argparse.py": "",
        "yaml.py": "",
    }
    registry.wheel("lib", "1.0", files=files)
    start()
    source = "import argparse, os, sympy, yaml; print(os.environ['HOOK'], argparse.__file__[:5], sympy.__file__, yaml.__file__)"
    printed = own_db.user(packages=ANY).output("python", source, packages=["lib"], env={"PYTHONPATH": "/workspace"})
    assert printed == "ran /usr/ /packages/inner/sympy.py /packages/yaml.py\n"


def test_a_name_with_no_exact_version_is_resolved_again_after_a_day(own_db, registry, start, tmp_path):
    registry.wheel("lib", "1.0")
    start()
    user = own_db.user(packages=ANY)

    def versions():
        return [
            user.output("python", "import lib; print(lib.version)", packages=[spec])
            for spec in ("lib", "lib<=1.0", "lib[x]==1.0")
        ]

    assert versions() == ["1.0\n"] * 3
    registry.pages.clear()
    registry.wheel("lib", "0.9")
    for hours, expected in (23, "1.0\n"), (2, "0.9\n"):
        for link in (tmp_path / "layers").glob("*.link"):
            os.utime(link, (0, link.lstat().st_mtime - hours * 3600), follow_symlinks=False)
        assert versions() == [expected, expected, "1.0\n"]


def test_an_evicted_package_is_installed_afresh_while_a_running_program_keeps_its_own(stack, own_db, registry, start):
    registry.wheel("my-dep", "2.0")
    registry.wheel("lib", "1.0", requires=["my-dep"])
    registry.wheel("other", "1.0")
    start()
    user, source = own_db.user(packages=ANY), "import my_dep; print(my_dep.version)"
    user.output("python", "import other", packages=["other"])
    waiting = "import time\nprint('up')\ntry: time.sleep(90)\nexcept KeyboardInterrupt: pass\n"
    holder = user.start(waiting + source, packages=["lib==1.0"], args=["holder"], timeout="100 s")
    del registry.pages["/simple/my-dep/"], registry.pages["/simple/other/"]
    registry.wheel("my-dep", "1.5")
    stack.cli("package", "evict", "py", "My_Dep", "--reason", "withdrawn", database_url=own_db.url)
    assert [user.output("python", source, packages=["lib==1.0"]) for _ in range(2)] == ["1.5\n"] * 2
    assert registry.requests.count("/simple/lib/") == 2
    user.output("python", "import other", packages=["other"])
    (pid,) = processes_of(own_db.workers[0].id, b"holder")
    os.kill(pid, signal.SIGINT)
    assert user.wait(holder).stdout == "up\n2.0\n"
    event = own_db.owner.row("select detail from runmoat.audit_events where kind = 'package.evicted'").detail
    assert (event["package"], event["reason"]) == ("my-dep", "withdrawn")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        user.rows("select runmoat.evict_package('python', 'lib')")
    for language, name in ("bash", "lib"), ("python", "lib==1"), ("cobol", "lib"):
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            own_db.owner.rows("select runmoat.evict_package(%s, %s)", language, name)


@pytest.mark.parametrize(
    ("language", "failures"),
    [("python", [503, 503]), ("python", [429]), ("python", [200, None, None]), ("js", [502]), ("js", [200, None])],
)
def test_a_registrys_passing_failure_is_tried_again(own_db, registry, start, language, failures):
    registry.wheel("lib", "1.0")
    registry.npm("lib", "1.0.0")
    registry.failures = list(failures)
    start()
    assert (own_db.user(packages=ANY).output(language, "1", packages=["lib"]), registry.failures) == ("", [])


def test_a_registry_that_stays_down_for_a_while_costs_an_attempt_and_refuses_nothing(own_db, registry, start):
    registry.wheel("lib", "1.0")
    registry.failures = [504] * 3
    start()
    user = own_db.user(packages=ANY)
    user.output("python", "import lib", packages=["lib"])
    assert user.value("select attempts from runmoat.executions") == 2
