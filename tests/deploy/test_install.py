"""What "make install" puts under a prefix. It needs no build of the dashboard: one file stands for that."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.stack import BINARY, IMAGE, ROOT


def run(*argv, **variables):
    return subprocess.run(argv, env=os.environ | variables, capture_output=True, text=True)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stage")
    (folder / "dashboard").mkdir()
    (folder / "dashboard/main.js").touch()
    subprocess.run([ROOT / "deploy/stage.sh", Path(BINARY).parent, folder / "dashboard", folder / "tree"], check=True)
    return folder / "tree"


def test_destdir_holds_the_files_and_the_units_name_only_the_prefix(stage, tmp_path):
    assert run(stage / "install.sh", "/opt/run & moat", DESTDIR=str(tmp_path)).returncode == 0
    prefix = tmp_path / "opt/run & moat"
    assert files(prefix) == files(stage) - {"install.sh"} | {"share/runmoat/installed"}
    unit = (prefix / "lib/systemd/system/runmoat-worker.service").read_text()
    assert '"/opt/run & moat/bin/runmoat" worker' in unit and str(tmp_path) not in unit
    assert [path for path in prefix.rglob("*") if path.stat().st_mode & 0o026 != 0o004] == []


def test_an_upgrade_drops_what_is_obsolete_and_removal_leaves_what_is_not_ours(stage, tmp_path):
    theirs = {"bin/other", "lib/runmoat/local/data", "lib/systemd/system/runmoat-mine.service"}
    for name in theirs:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    earlier = shutil.copytree(stage, stage.with_name("earlier"))
    for name in ("lib/systemd/system/runmoat-gone.service", "share/runmoat/dashboard/gone.js"):
        (earlier / name).touch()
    assert run(earlier / "install.sh", tmp_path).returncode == 0
    assert run(stage / "install.sh", tmp_path).returncode == 0
    assert files(tmp_path) == files(stage) - {"install.sh"} | {"share/runmoat/installed"} | theirs
    for _ in range(2):
        assert run(ROOT / "deploy/share/uninstall.sh", tmp_path).returncode == 0
        assert files(tmp_path) == theirs


@pytest.mark.parametrize(("prefix", "message"), [("here", "absolute path"), ("/opt/50%", "systemd cannot name")])
def test_a_prefix_that_cannot_work_is_refused(stage, tmp_path, prefix, message):
    done = run(stage / "install.sh", prefix, DESTDIR=str(tmp_path))
    assert (done.returncode, message in done.stderr, files(tmp_path)) == (1, True, set())


def test_an_installed_copy_has_every_source_of_the_image(stage, tmp_path):
    """It finds the checkout's recipe, whose name is the hash of those. Anything else would need a mirror."""
    assert run(stage / "install.sh", tmp_path / "prefix").returncode == 0
    images = tmp_path / "images"
    (images / IMAGE.resolve().name).mkdir(parents=True)
    for recipe in IMAGE.resolve().parent.glob("recipe-*"):
        (images / recipe.name).symlink_to(recipe.readlink())
    settings = {"RUNMOAT_IMAGE_DIR": str(images), "RUNMOAT_DEBIAN_MIRROR": f"file://{tmp_path}/none"}
    done = run(tmp_path / "prefix/bin/runmoat", "image", "build", **settings)
    assert done.stdout == f"sha256:{IMAGE.resolve().name}\n", done.stderr


def test_rebuilding_prunes_then_forgets_the_caches_and_keeps_the_images(stage, tmp_path):
    images, image = tmp_path / "images", "a" * 64
    for name in (image, "base-1/rootfs"):
        (images / name).mkdir(parents=True)
    (images / "recipe-1").symlink_to(image)
    (images / image / "digest").touch()
    assert run(stage / "install.sh", tmp_path).returncode == 0
    (tmp_path / "bin/runmoat").write_text(
        f"""#!/bin/sh\n[ $2 = list ] && exec echo '[{{"folder":"{images}/{image}"}}]'\necho "$@:" $(ls {images})"""
    )
    assert run(tmp_path / "share/runmoat/rebuild-image.sh", "--pip", "rich").stdout.splitlines() == [
        f"image prune: {image} base-1 recipe-1",
        f"image build --use --pip rich: {image} lock",
    ]
    assert (images / image / "digest").exists()


def test_the_man_page_has_every_command_and_option(stage):
    page = (stage / "share/man/man1/runmoat.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r'^\.SS "runmoat (.+)"\n((?:(?!\.S[SH]).*\n)*)', page, re.MULTILINE))
    assert len(sections) == len(re.findall(r"^  \w", run(BINARY, "--help").stdout, re.MULTILINE)) > 40
    for command, text in sections.items():
        options = re.findall(r"^  [- ].. (--\S+)", run(BINARY, *command.split(), "--help").stdout, re.MULTILINE)
        assert re.findall(r"^\\fB(?:-., )?(--[-\w]+)", text, re.MULTILINE) + ["--help"] == options


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ima", "image"),
        ("audit new", "new-epoch"),
        ("image build --p", "--pip"),
        ("run main.py --tim", "--timeout"),
        ("worker --", "--help"),
        ("run main", ""),
        ("run main.py -- --tim", ""),
        ("nonsense --h", ""),
    ],
)
def test_bash_completes_commands_and_their_options(stage, typed, offered):
    script = 'source "$0"; COMP_WORDS=(runmoat "$@") COMP_CWORD=$#; _runmoat; echo "${COMPREPLY[@]}"'
    done = run("bash", "-c", script, stage / "share/bash-completion/completions/runmoat", *typed.split())
    assert (done.stdout.strip(), done.stderr) == (offered, "")
