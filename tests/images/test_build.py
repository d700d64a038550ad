import shutil
import subprocess
from pathlib import Path

import pytest

from tests.images.checks import check_contents, check_languages, find
from tests.support.images import Images
from tests.support.registry import Registry
from tests.support.stack import BINARY, ROOT

EXTRAS = [
    "--apt",
    "python3-yaml",
    "--apt",
    "at",
    "--pip",
    "baked==1.0",
    "--npm",
    "@site/baked@1.0.0",
    "--npm",
    "lodash",
]


def base_files(images):
    return sorted(find(images.folder, "-path", "./base-*", "-type", "f", "-printf", "%p %s %T@ %m %U\n"))


@pytest.fixture(scope="module")
def registry():
    with Registry() as registry:
        registry.wheel("baked", "1.0", "import needed", requires=["needed"])
        registry.wheel("baked", "2.0")
        registry.wheel("needed", "3.0")
        registry.wheel("asked", "4.0")
        registry.npm("@site/baked", "1.0.0", dependencies={"ajv": "99"}, scripts={"postinstall": "exit 1"})
        registry.npm("@site/baked", "2.0.0")
        registry.npm("ajv", "99.0.0")  # ESLint needs Debian's
        registry.npm("lodash", "5.0.0")
        registry.npm("asked", "4.0.0")
        yield registry


@pytest.fixture(scope="module")
def extended(images, registry):
    before = base_files(images)
    digest = images.make("build", *EXTRAS, "--use", **registry.settings)
    assert set(before) <= set(base_files(images)), "other images share the base's files"
    return images.folder / digest


def test_programs_import_the_extra_libraries(extended, own_db):
    own_db.start_worker(image=extended)
    user = own_db.user()
    assert user.output("python", "import baked, yaml; print(yaml.safe_load(baked.version))") == "1.0\n"
    assert user.output("python", "import needed; print(needed.version)") == "3.0\n"
    assert user.output("javascript", "console.log(require('@site/baked').v, require('lodash').v)") == "1.0.0 5.0.0\n"
    assert user.output("javascript", "import { v } from '@site/baked'; console.log(v)") == "1.0.0\n"
    dependency = "require('module').createRequire(require.resolve('@site/baked'))('ajv')"
    assert user.output("javascript", f"console.log({dependency}.v)") == "99.0.0\n"


def test_extra_libraries_stay_beside_a_runs_own_packages(extended, registry, own_db):
    own_db.start_worker(image=extended, **registry.settings)
    user = own_db.user(packages={"python": "any", "javascript": "any"})
    assert user.output("python", "import asked, baked; print(baked.version)", packages=["asked"]) == "1.0\n"
    both = "console.log(require('asked').v, require('@site/baked').v)"
    assert user.output("javascript", both, packages=["asked"]) == "4.0.0 1.0.0\n"


def test_extra_libraries_do_not_change_what_the_linter_loads(extended, own_db):
    own_db.start_worker(image=extended)
    run = own_db.user().run("javascript", "console.log(missing)", mode="lint")
    assert "no-undef" in run.stdout + run.stderr


def test_extra_libraries_bring_no_privilege(extended):
    check_contents(extended)
    assert "/usr/bin/at\n" in (extended / "rootfs/var/lib/dpkg/info/at.list").read_text()  # which is setuid
    assert (
        find(extended / "rootfs/usr/local/lib", "!", "-type", "l", "(", "!", "-uid", "0", "-o", "-perm", "/022", ")")
        == []
    )
    assert (extended / "rootfs/etc/resolv.conf").read_text() == ""


def test_the_same_sources_and_names_are_not_built_again(extended, images, registry, tmp_path):
    assert (images.folder / "current").samefile(extended)
    share = tmp_path / "share/runmoat"
    for name in ("scripts", "sandbox"):
        shutil.copytree(ROOT / name, share / name)
    shutil.copy(Path(BINARY).with_name("runner"), share)
    (tmp_path / "bin").mkdir()
    binary = shutil.copy(BINARY, tmp_path / "bin")
    for name in ("Dockerfile", "canary.py"):
        (share / "sandbox" / name).write_text("changed")
    again = images.call("build", *EXTRAS[4:], *EXTRAS[:4], binary=binary, **registry.settings)
    assert (again.stdout.decode(), again.err) == (f"sha256:{extended.name}\n", "")


@pytest.mark.parametrize("manager", ["apt", "pip"])
def test_a_missing_library_fails_the_build_and_leaves_nothing(extended, images, registry, manager):
    before = images.entries()
    said = images.refusal("build", f"--{manager}", "runmoat-missing", "--use", **registry.settings)
    assert "could not install runmoat-missing" in said and "hint:" in said
    assert images.entries() == before and (images.folder / "current").samefile(extended)
    assert str(images.folder) not in Path("/proc/self/mounts").read_text()


def test_a_built_image_moves_to_another_host_with_its_digest(images, own_db):
    digest = images.make("build")
    other = Images(images.folder.parent / "other")
    with (
        images.start("export", digest, stdout=subprocess.PIPE) as export,
        other.start("import", "-", stdin=export.stdout, stdout=subprocess.PIPE) as receive,
    ):
        assert receive.communicate() == (f"sha256:{digest}\n".encode(), b"")
    own_db.start_worker(image=other.folder / digest)
    check_languages(own_db.user())


def test_prune_keeps_the_base_of_the_current_image(extended, images):
    images.text("prune")
    assert sorted(name.partition("-")[0] for name in images.entries() - {extended.name}) == [
        "base",
        "current",
        "recipe",
    ]
