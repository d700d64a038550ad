"""The image commands, on tiny images. tests/images has the real ones."""

import fcntl
import gzip
import hashlib
import os
import pty
import re
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.images import BUILT, LANGUAGE, Images, hard_link, member, pack, symlink, tiny
from tests.support.stack import BINARY, ROOT, wait_until


@pytest.fixture
def images(tmp_path):
    return Images(tmp_path)


def test_an_imported_image_has_the_documented_digest(images):
    digest = images.add(tiny(member("digest", b"sha256:" + b"0" * 64)), TAR_OPTIONS="--exclude=language.json")
    canonical = ["tar", "-c", "--sort=name", "--mtime=@0", "--numeric-owner", "--format=gnu", "rootfs", "installer"]
    assert hashlib.sha256(subprocess.check_output(canonical, cwd=images.folder / digest)).hexdigest() == digest
    assert (images.folder / digest / "digest").read_text() == f"sha256:{digest}\n"
    assert images.add(tiny(built=BUILT + 1)) == digest
    assert images.entries() == {digest}


def test_export_then_import_keeps_the_digest_and_every_detail(images, tmp_path):
    odd = 'rootfs/a "b" \\ link to "c"\n\x1bé/' + "long" * 40
    digest = images.add(
        tiny(
            member(odd, b"odd", uid=7, gid=8, mode=0o640, mtime=12345),
            member("rootfs/mail", type=tarfile.DIRTYPE, mode=0o2775),
            symlink("rootfs/absolute", "/etc/passwd"),
            symlink("rootfs/relative", "../../x"),
        )
    )
    other = Images(tmp_path / "other")
    assert images.bytes("export", digest[:6], "--out", tmp_path / "image.tar") == b""
    assert images.bytes("export", digest) == (tmp_path / "image.tar").read_bytes()
    assert other.make("import", tmp_path / "image.tar") == digest
    copy = other.folder / digest
    status = (copy / odd).stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777, status.st_mtime) == (7, 8, 0o640, 12345)
    assert os.readlink(copy / "rootfs/absolute") == "/etc/passwd"
    assert (copy / "rootfs/opt/runmoat/runner").samefile(copy / "installer/opt/runmoat/runner")


@pytest.mark.parametrize("program", ["gzip", "xz"])
def test_a_compressed_tar_is_imported_from_a_pipe(images, program):
    assert images.add(subprocess.check_output([program], input=tiny())) == images.add(tiny())


def test_what_docker_adds_to_a_tar_is_left_out(images):
    added = [
        member(".", type=tarfile.DIRTYPE),
        member("./.dockerenv"),
        member("dev/console"),
        symlink("etc/mtab", "/x"),
    ]
    digest = images.add(tiny(*added))
    assert sorted(os.listdir(images.folder / digest)) == ["digest", "installer", "rootfs"]
    assert digest == images.add(tiny())


BAD_TARS = {
    "text": (b"hello\n" * 500, "not an image"),
    "empty": (b"", "not an image"),
    "cut short": (tiny(member("rootfs/big", b"x" * 50000))[:20000], "Truncated"),
    "one root": (pack(member("usr/bin/sh")), 'not an image: it holds "usr/bin/sh"'),
    "no installer": (tiny(without="installer/opt/runmoat/runner"), "no file installer/opt/runmoat/runner"),
    "no languages": (tiny(without=LANGUAGE), "no folder rootfs/opt/runmoat/languages"),
    "bad language": (tiny(member(LANGUAGE, b"{")), "language.json"),
    "linked language": (tiny(symlink(LANGUAGE, "../../runner"), runner=b"{}"), f"no file {LANGUAGE}"),
    "setuid": (tiny(member("rootfs/su", mode=0o4755)), '"rootfs/su" is setuid'),
    "setgid": (tiny(member("installer/wall", mode=0o2644)), '"installer/wall" is setuid or setgid'),
    "character device": (tiny(member("rootfs/dev/null", type=tarfile.CHRTYPE, devmajor=1, devminor=3)), "device node"),
    "block device": (tiny(member("rootfs/dev/disk", type=tarfile.BLKTYPE)), "device node"),
    "fifo": (tiny(member("rootfs/pipe", type=tarfile.FIFOTYPE)), "not a file, a folder or a link"),
    "link with data": (tiny(member("rootfs/l", b"x" * 512, type=tarfile.SYMTYPE, linkname="x")), "Damaged"),
    "bad checksum": (gzip.compress(tiny())[:-8] + bytes(8), "not an image"),
    "too large": (member("rootfs/big", size=17 << 30)[0].tobuf() + bytes(10240), "limit of 16 GiB"),
    "long name": (tiny(member("rootfs/" + "x" * 100000)), "names are too long"),
    "terminal codes": (pack(member("\x1b[2J")), 'it holds "\\x1b[2J"'),
}


@pytest.mark.parametrize("case", BAD_TARS)
def test_a_bad_tar_is_refused_and_leaves_nothing(images, case):
    tar, reason = BAD_TARS[case]
    said = images.refusal("import", "-", input=tar)
    assert reason in said and "hint:" in said
    assert images.entries() == set()


def test_no_member_reaches_outside_the_image(images, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    door = symlink("rootfs/door", str(outside))
    for members in [
        [member(f"{outside}/new")],
        [member("rootfs/../../../../outside/new")],
        [door, member("rootfs/door/new")],
        [door, member("rootfs/./door/new")],
        [member("rootfs/door/new"), door],
        [door, member("rootfs/door", type=tarfile.DIRTYPE, mode=0o777)],
        [door, hard_link("rootfs/second", "rootfs/door"), member("rootfs/second/new")],
        [door, hard_link("rootfs/taken", "rootfs/door/kept")],
        [hard_link("rootfs/taken", f"{outside}/kept")],
        [symlink("installer", str(outside))],
    ]:
        assert "could lead outside the image" in images.refusal("import", "-", input=tiny(*members))
    assert os.listdir(outside) == ["kept"] and (outside / "kept").stat().st_nlink == 1
    assert images.entries() == set()


def test_an_interrupted_import_leaves_nothing(images):
    with images.start("import", "-", stdin=subprocess.PIPE) as process:
        wait_until((images.folder / "unfinished").exists, "the import begins")
        process.send_signal(signal.SIGTERM)
        process.stdin.close()
        assert process.wait(30) == 1 and b"interrupted" in process.stderr.read()
    assert images.entries() == set()


def test_a_tar_does_not_go_to_or_come_from_a_terminal(images):
    ours, theirs = pty.openpty()
    for words in (["import", "-"], ["export"]):
        with images.start(*words, stdin=theirs, stdout=theirs) as process:
            assert process.wait(30) == 1 and b"is a terminal" in process.stderr.read()
    os.close(ours)
    os.close(theirs)


def test_export_takes_the_workers_image_and_fails_without_harm(images, tmp_path):
    first, second = images.add(tiny()), images.add(tiny(runner=b"2"))
    assert "there is no sandbox image" in images.refusal("export")
    images.text("use", first)
    assert images.add(images.bytes("export")) == first
    assert images.add(images.bytes("export", image=images.folder / second)) == second

    out = tmp_path / "out"
    assert "could not write to" in images.refusal("export", "--out", out / "old.tar")
    out.mkdir()
    (out / "old.tar").write_text("old")
    (out / "link").symlink_to("old.tar")
    shutil.rmtree(images.folder / second / "installer")
    assert "installer" in images.refusal("export", second, "--out", out / "old.tar")
    assert sorted(os.listdir(out)) == ["link", "old.tar"] and (out / "old.tar").read_text() == "old"
    images.text("export", "--out", out / "link")
    assert (out / "old.tar").read_bytes() == images.bytes("export")


def test_use_takes_any_start_of_a_digest_that_is_not_ambiguous(images):
    first, second = "ab1".ljust(64, "0"), "ab2".ljust(64, "0")
    for name in (first, second):
        (images.folder / name).mkdir(parents=True)
        (images.folder / name / "digest").write_text(f"sha256:{name}\n")
    for given, meant in [("ab1", first), (f"sha256:{second}", second), ("sha256:AB1", first)]:
        assert images.make("use", given) == os.readlink(images.folder / "current") == meant
    assert "2 images begin with" in images.refusal("use", "ab")
    for given in ["", "sha256:", "c", "current", f"../images/{second}", second + "0"]:
        assert "there is no image" in images.refusal("use", given)
    assert os.readlink(images.folder / "current") == first
    assert images.entries() == {first, second, "current"}
    assert 'do not follow "current"' in images.call("use", second, image=images.folder / first).err


def test_list_shows_size_age_and_use(images):
    assert images.json("list") == [] and "No images" in images.call("list").err
    old, new = images.add(tiny()), images.add(tiny(runner=bytes(3 << 20), built=BUILT + 60))
    images.text("use", old)
    with images.holding(new):
        listed, table = images.json("list"), images.text("list")
    assert [(i["digest"], i["built_at"], i["current"], i["in_use"]) for i in listed] == [
        (f"sha256:{new}", "2023-11-14T22:14:20Z", False, True),
        (f"sha256:{old}", "2023-11-14T22:13:20Z", True, False),
    ]
    assert listed[0]["size_bytes"] == (3 << 20) + len("{}") + len(f"sha256:{new}\n")
    assert table.splitlines()[1].split() == [f"sha256:{new[:12]}", "3", "MiB", "2023-11-14T22:14:20Z", "no", "yes"]


def test_prune_removes_only_what_nothing_needs(images):
    assert images.json("prune") == [] and not images.folder.exists()
    shared = member("installer/usr/bin/env")
    current, named, busy, idle = (images.add(tiny(shared, runner=bytes([n]))) for n in range(4))
    images.text("use", current)
    for name, digest in [("busy", busy), ("idle", idle)]:
        (images.folder / f"recipe-{name}").symlink_to(digest)
        subprocess.run(["cp", "-al", digest, f"base-{name}"], cwd=images.folder, check=True)
    (images.folder / "recipe-lost").symlink_to("0" * 64)
    for name in ("unfinished", "pruned-unfinished", f"pruned-{idle}", "notes"):
        (images.folder / name / "inside").mkdir(parents=True)
    before = images.entries()
    kept = {"current", current, named, busy, "recipe-busy", "base-busy", "notes"}

    with images.holding(busy):
        planned = images.json("prune", "--dry-run", image=images.folder / named)
        assert images.entries() == before
        done = images.json("prune", image=images.folder / named)
    assert images.entries() == kept
    assert {row["name"] for row in planned if row["action"] == "would remove"} == before - kept
    assert {row["name"] for row in done if row["action"] == "removed"} == before - kept
    assert {row["name"]: row["reason"] for row in done if row["action"] == "kept"} == {
        current: "it is current",
        named: 'the setting "image" names it',
        busy: "it is in use",
    }
    assert re.search(f"{busy} +image +removed", images.text("prune"))
    assert images.entries() == {"current", current, "notes"}


def test_an_image_is_not_pruned_while_it_is_exported(images):
    digest = images.add(tiny(runner=bytes(1 << 20)))
    with images.start("export", digest, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        assert images.json("prune")[0]["reason"] == "it is in use"
        assert len(process.stdout.read()) > 1 << 20
    assert process.returncode == 0


def test_an_export_is_whole_though_a_build_links_to_its_files(images, tmp_path):
    digest = images.add(tiny(runner=bytes(1 << 20)))
    with images.start("export", digest, stdout=subprocess.PIPE) as process:
        start = process.stdout.read(100_000)
        os.link(images.folder / digest / "rootfs/opt/runmoat/runner", tmp_path / "shared")
        rest = process.stdout.read()
    assert process.returncode == 0 and images.add(start + rest) == digest


def test_use_does_not_choose_an_image_that_is_being_pruned(images):
    digest = images.add(tiny())
    with images.holding(digest, fcntl.LOCK_EX):
        process = images.start("use", digest)
        wait_until(lambda: re.search(f"-> FLOCK .* {process.pid} ", Path("/proc/locks").read_text()), "it waits")
        (images.folder / digest).rename(images.folder / f"pruned-{digest}")
    with process:
        assert process.wait(30) == 1
    assert images.entries() == {f"pruned-{digest}"}


def test_prune_waits_for_a_build(images):
    digest = images.add(tiny())
    with images.holding("lock", fcntl.LOCK_EX):
        process = images.start("prune", stdout=subprocess.DEVNULL)
        assert b"Waiting" in process.stderr.readline() and images.entries() == {digest}
    with process:
        assert process.wait(30) == 0 and images.entries() == set()


def test_load_says_when_there_is_no_docker(images):
    said = images.refusal("load", images.add(tiny()))
    assert "Docker does not answer" in said and "docker_socket" in said


@pytest.mark.parametrize("manager", ["apt", "pip", "npm"])
def test_build_refuses_what_is_not_a_name(images, manager):
    for name in [
        "",
        "-x",
        "two words",
        "ab\ncd",
        "$(id)",
        "ab;cd",
        "./ab",
        "ab>=1",
        "ab==1 cd",
        "é",
        "\x1b[2J",
        "a" * 300,
    ]:
        said = images.refusal("build", f"--{manager}", name)
        assert f"is not the name of a package for {manager}" in said and "hint:" in said and "\x1b" not in said
    assert not images.folder.exists()


def test_build_needs_a_registry_for_pip_and_npm(images):
    assert 'Set "pip_registry"' in images.refusal("build", "--pip", "rich==13.9.4")
    assert 'Set "npm_registry"' in images.refusal("build", "--npm", "@scope/name@1.2.3")


def test_an_installed_binary_finds_its_sources_or_says_where_they_go(images, tmp_path):
    binary, share = tmp_path / "my prefix/bin/runmoat", tmp_path / "my prefix/share/runmoat"
    binary.parent.mkdir(parents=True)
    shutil.copy(BINARY, binary)
    assert "PREFIX/share/runmoat" in images.refusal("build", binary=binary)
    for name in ("scripts", "sandbox"):
        shutil.copytree(ROOT / name, share / name)
    shutil.copy(Path(BINARY).with_name("runner"), share)
    assert "is not the name of a package" in images.refusal("build", "--apt", "curl-", binary=binary)
