"""runmoat apply: what it changes, what it refuses, and which run it means."""

import json
import os

import pytest

from tests.support.folders import make, shell, snapshot, tree


def test_a_script_that_deletes_too_much_is_seen_and_does_no_harm(cli, folder):
    make(folder, {"clean.sh": 'rm -rf ./"$CACHE"*\necho done >added.log\n'})
    before = tree(folder)
    shown = cli("run", "--dir", ".", "clean.sh", cwd=folder).out
    assert tree(folder) == before
    assert "4 deleted, 0 modified, 1 added." in shown
    assert shown.index("deleted   src/app.py") < shown.index("added     added.log") < shown.index("-one\n-two")
    assert (
        cli("apply", "last", input="n\n", check=False).returncode == cli("apply", "last", check=False).returncode == 1
    )
    assert tree(folder) == before


def test_apply_does_exactly_what_was_shown_from_any_folder(cli, folder, dry_run):
    (folder / "notes.txt").chmod(0o640)
    script = "sed -i s/two/2/ notes.txt; rm -r cache src; echo file >src; mkdir -p n/é; echo t >n/é/t; chmod +x n/é/t"
    assert " one\n-two\n+2\n" in dry_run(script).out
    assert json.loads(cli("diff", "last", "--json").out)[0]["before"] == "eA=="
    assert "Applied" in cli("apply", json.loads(cli("list", "--json").out)[0]["id"], input="y\n", cwd="/").out
    assert tree(folder) == {"notes.txt": "one\n2\n", "src": "file\n", "n": False, "n/é": False, "n/é/t": "t\n"}
    assert ((folder / "notes.txt").stat().st_mode & 0o777, os.access(folder / "n/é/t", os.X_OK)) == (0o640, True)
    assert "applied already" in cli("apply", "last", "--yes", check=False).err


def test_a_file_can_become_a_folder(cli, folder, dry_run):
    dry_run("rm notes.txt; mkdir notes.txt; echo x >notes.txt/inside")
    cli("apply", "last", "--yes")
    assert (folder / "notes.txt/inside").read_text() == "x\n"


def swap_for_link(folder, name):
    (folder / name).rename(folder.parent / "outside")
    (folder / name).symlink_to(folder.parent / "outside")


MEANWHILE = {
    "edited": (lambda f: make(f, {"src/app.py": "mine\n"}), "src/app.py has changed"),
    "a file to delete was edited": (lambda f: make(f, {"cache/x.tmp": "y"}), "cache/x.tmp has changed"),
    "removed": (lambda f: (f / "src/app.py").unlink(), "src/app.py has changed"),
    "added": (lambda f: make(f, {"new/file": "mine"}), "would be added, but exists"),
    "a folder is in the way": (lambda f: make(f, {"new/file/mine": "mine"}), "would be added, but exists"),
    "a file became a link": (lambda f: swap_for_link(f, "src/app.py"), "has changed"),
    "a folder became a link": (lambda f: swap_for_link(f, "src"), "has changed"),
    "a new folder is a link": (lambda f: (f / "new").symlink_to(f.parent), "new would be added, but exists"),
    "a new file is a dangling link": (lambda f: (f / "a-new").symlink_to(f.parent / "x"), "exists"),
}


@pytest.mark.parametrize(("interfere", "message"), MEANWHILE.values(), ids=MEANWHILE)
def test_apply_changes_nothing_if_the_folder_has_changed(cli, folder, dry_run, interfere, message):
    dry_run("rm cache/x.tmp; echo b >>src/app.py; echo n >a-new; mkdir new; echo n >new/file")
    interfere(folder)
    before = tree(folder.parent)
    done = cli("apply", "last", "--yes", check=False)
    assert (done.returncode, message in done.err) == (1, True), done.err
    assert tree(folder.parent) == before


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", "src/.GIT/config", "src/.git"])
def test_nothing_is_applied_into_git(cli, folder, dry_run, path):
    before = tree(folder)
    dry_run(f"echo ok >fine; mkdir -p $(dirname {path}); echo evil >{path}")
    assert ".git" in cli("apply", "last", "--yes", check=False).err
    assert tree(folder) == before


def test_a_path_that_the_database_makes_up_cannot_leave_the_folder(stack, own_db, folder):
    own_db.start_worker()
    user = own_db.user()
    run_id = user.run("bash", "echo x >file").id
    own_db.internals.rename_change(run_id, "file", to="../escaped")
    assert "outside the folder" in stack.cli("apply", run_id, "-y", cwd=folder, database_url=user.url, check=False).err
    assert not (folder.parent / "escaped").exists()


def test_a_script_from_elsewhere_does_not_displace_a_file_of_the_folders(cli, folder, dry_run):
    make(folder, {"main.sh": "mine\n"})
    assert dry_run("cat main.sh").out == "mine\n"
    assert cli("run", "--dir", folder, "-l", "python", "--mode", "lint", check=False).out.startswith("src/app.py:1")


def test_a_run_that_did_not_exit_has_nothing_to_apply(cli, dry_run):
    done = dry_run("rm notes.txt; sleep 9", "--timeout", "200ms", check=False)
    assert (done.returncode, "changes were not collected" in done.err) == (124, True)
    assert "timed_out" in cli("apply", "last", "--yes", check=False).err


def test_half_a_move_is_not_applied_unless_asked(cli, folder, dry_run):
    dry_run("mv notes.txt $'odd\\nname'")
    assert "--partial" in cli("apply", "last", "--yes", check=False).err
    assert (folder / "notes.txt").exists()
    cli("apply", "last", "--yes", "--partial")
    assert not (folder / "notes.txt").exists()


def test_apply_names_the_script_and_the_folder(cli, folder):
    make(folder.parent, {"tidy.sh": "rm notes.txt"})
    cli("run", "--dir", ".", "../tidy.sh")
    assert f"(../tidy.sh) to {folder}? [y/N]" in cli("apply", "last", input="y\n").err


def test_a_file_that_is_edited_or_moved_keeps_its_other_links_and_its_attributes(cli, folder, dry_run):
    os.link(folder / "notes.txt", folder.parent / "elsewhere")
    for name in ("notes.txt", "src/app.py", "cache/x.tmp"):
        os.setxattr(folder / name, "user.tag", b"red")
    dry_run("echo three >>notes.txt; mv src/app.py app.py; sed -i s/x/y/ cache/x.tmp")
    cli("apply", "last", "--yes")
    assert (folder.parent / "elsewhere").read_text() == "one\ntwo\nthree\n"
    assert {os.getxattr(folder / name, "user.tag") for name in ("notes.txt", "app.py", "cache/x.tmp")} == {b"red"}


def test_what_the_script_wrote_is_newer_than_what_was_built_before_the_apply(cli, folder, dry_run):
    dry_run("echo 1 >first; sleep 0.05; echo 2 >second")
    make(folder, {"built": ""})
    cli("apply", "last", "--yes")
    first, second, built = ((folder / name).stat().st_mtime_ns for name in ("first", "second", "built"))
    assert first < second and built <= second


def test_some_paths_can_be_applied_now_and_the_rest_later(cli, folder, dry_run):
    before = snapshot(folder)
    dry_run("mkdir new; mv notes.txt new/; echo 1 >new/other; rm -r cache; echo more >>src/app.py")
    assert 'changed nothing at "nope"' in cli("apply", "last", "-y", "src", "nope", check=False).err
    cli("apply", "last", "-y", "./notes.txt", "cache/")
    assert tree(folder) == {"new": False, "new/notes.txt": "one\ntwo\n", "src": False, "src/app.py": "app\n"}
    cli("apply", "last", "-y")
    assert (tree(folder)["new/other"], tree(folder)["src/app.py"]) == ("1\n", "app\nmore\n")
    cli("undo", "last", "-y")
    assert snapshot(folder) == before


def test_a_link_by_full_path_within_the_folder_works_on_both_sides(cli, folder, dry_run):
    shell(folder, 'ln -s "$PWD/src" current')
    assert dry_run('cat current/app.py; ln -s "$PWD/cache" other').out.startswith("app\n")
    cli("apply", "last", "-y")
    assert os.readlink(folder / "other") == str(folder / "cache")


FAILED_TRIES = {
    "refused by the policy": ["run", "--dir", ".", "--memory", "99999", "other.sh"],
    "a missing script": ["run", "--dir", ".", "missing.sh"],
    "an unknown option before the folder": ["run", "--tiemout", "5", "--dir", ".", "other.sh"],
    "a misspelt --dir": ["run", "--dri", ".", "other.sh"],
    "a missing folder": ["run", "--dir", "missing", "other.sh"],
    "submitted": ["submit", "--dir", ".", "--memory", "99999", "other.sh"],
    "from an earlier run's files": ["run", "--files-from", "ffffffff", "other.sh"],
    "a task": ["solve", "--dir", ".", "--language", "cobol", "tidy up"],
}


@pytest.mark.parametrize("words", FAILED_TRIES.values(), ids=FAILED_TRIES)
def test_after_a_try_that_failed_last_is_not_the_dry_run_before(cli, folder, dry_run, words):
    make(folder, {"other.sh": "true\n"})
    dry_run("rm notes.txt")
    assert cli(*words, check=False).returncode != 0
    assert "did not start" in cli("apply", "--yes", "last", check=False).err
    assert (folder / "notes.txt").exists()


def test_last_is_this_folders_dry_run_whatever_has_run_since(cli, folder, dry_run, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    make(elsewhere, {"notes.txt": "one\ntwo\n"})
    dry_run("echo mine >added")
    assert "no dry run has been tried" in cli("apply", "--yes", "last", cwd=elsewhere, check=False).err
    cli("run", "--dir", ".", "-l", "bash", "-", input="rm notes.txt", cwd=elsewhere)
    cli("run", "-l", "bash", input="echo plain >added")
    cli("apply", "--yes", "last")
    assert ((folder / "added").read_text(), (folder / "notes.txt").exists()) == ("mine\n", True)
    assert tree(elsewhere) == {"notes.txt": "one\ntwo\n"}


def test_last_is_found_from_where_it_was_typed_and_in_the_folder_that_it_named(cli, folder):
    for name, cwd in [("first", folder.parent), ("second", folder)]:
        cli("run", "--dir", folder.name, "-l", "bash", "-", input=f"touch {name}", cwd=folder.parent)
        assert str(folder) in cli("apply", "--yes", "last", cwd=cwd).out
        assert (folder / name).exists()


def test_a_script_in_the_folder_may_be_utf16_and_keeps_its_mode(cli, folder):
    (folder / "main.sh").write_text("test -x main.sh && echo caf\u00e9\r\n", encoding="utf-16")
    (folder / "main.sh").chmod(0o755)
    done = cli("run", "--dir", ".", "main.sh")
    assert (done.out, "changed no file" in done.err) == ("caf\u00e9\n", True)


def test_expected_output_that_is_not_utf8_is_refused_by_name(cli, folder):
    (folder / "want.txt").write_bytes(b"caf\xe9\n")
    assert "want.txt is not UTF-8" in cli("run", "-l", "bash", "--expect", "want.txt", input="true", check=False).err
