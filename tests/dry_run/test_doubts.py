"""Where runmoat cannot know what the script would do, apply says why and changes nothing."""

import pytest

from tests.support.folders import make, shell, snapshot

IGNORED = "echo dist >.gitignore; mkdir dist; echo logo.png >dist/page.html; touch logo.png"

DOUBTS = {
    "it read what is ignored": (
        IGNORED,
        "grep -rq logo.png . || rm logo.png",
        ['It read "dist/page.html"', "--include 'dist'"],
    ),
    "it copied what is ignored": (IGNORED, "cp -r dist site", ['It read "dist/page.html"']),
    "it moved what is ignored": (IGNORED, "mv dist site", ['deleted "dist"']),
    "it deleted what is ignored": (IGNORED, "rm -rf ./*", ['deleted "dist"']),
    "it wrote over what is ignored": (IGNORED, "echo x >dist/page.html", ['"dist"']),
    "it listed too much that is ignored": (
        "echo big >.gitignore; mkdir big; touch big/{1..1001}",
        '[ -n "$(ls big)" ] || rm notes.txt',
        ['It read "big"'],
    ),
    "it read a credential": ("echo A=1 >.env", "cat .env >copy", ["--include '.env'"]),
    "it read the repository": ("git init -q", "grep -q ref .git/HEAD || rm notes.txt", ["--include '.git'"]),
    "it listed an odd name": ("touch src/$'a\\nb'", "ls src >listing", ["the copy has only part"]),
    "it followed a link out": ("ln -s ../elsewhere out", "[ -e out ] || rm out", ['the link "out"']),
    "it moved files home": ("", "mkdir -p ~/archive && mv *.txt ~/archive/", ["/tmp/archive/notes.txt"]),
    "it moved a file home, and another to its place": ("", "mv notes.txt ~; mv src/app.py notes.txt", ["/tmp/notes"]),
    "it made a backup at home": ("", "mkdir ~/old; tar cf ~/old/a.tar .; echo new >notes.txt", ["/tmp/old/a.tar"]),
    "it made a backup in /tmp": ("", "cp notes.txt /tmp/notes.txt.bak; sed -i 1d notes.txt", ["notes.txt.bak"]),
    "it tested for a file among too many": (
        "echo big >.gitignore; mkdir big; touch big/{1..1001}",
        "[ -f big/1 ] || rm notes.txt",
        ['It read "big"'],
    ),
    "it asked when files were read": ("", "find . -type f -atime +30 -delete; touch done", ['"-atime"']),
    "it asked when files were made": ("", "python3 -c 'import os; os.path.getctime(\".\")'; touch a", ["getctime"]),
    "it left work running": ("", "(sleep 5; gzip notes.txt) & rm cache/x.tmp", ["left processes running"]),
    "it was stopped before its first change": ("", "mkdir ../backup && mv notes.txt ../backup/", ["Read-only"]),
    "it changed an owner": ("", "chown 1234 notes.txt; chmod 640 notes.txt", ["chown"]),
    "the folder's own name": ("", 'tar cf "${PWD##*/}.tar" src', ['"workspace.tar"']),
    "it left a file among many of a library's": (
        "",
        "mkdir -p ~/.cache/matplotlib; touch ~/.cache/matplotlib/{1..30}; mv notes.txt ~",
        ["outside the folder"],
    ),
    "it filled /tmp": (
        "yes 123456789 | head -c 20M >big.txt",
        "cat big.txt >/tmp/s; mv /tmp/s big.txt",
        ["tmp_mb"],
    ),
    "it filled /tmp in silence": (
        "yes 123456789 | head -c 20M >big.txt",
        "exec 2>&-; cat big.txt >/tmp/s; mv /tmp/s big.txt",
        ["It filled /tmp"],
    ),
    "a missing command": ("", "nosuchtool notes.txt >notes.pdf; rm notes.txt", ['"nosuchtool"']),
    "a missing command in silence": ("", "echo 1 | xargs nosuchtool 2>/dev/null; rm notes.txt", ["a command"]),
    "a missing command from Python": ("", "python3 -c 'import os; os.system(\"nope\")'; rm notes.txt", ["a command"]),
    "a folder that is not in the sandbox": ("", "cp notes.txt ../backup/; rm notes.txt", ["../backup"]),
    "a read-only place": ("", "cp notes.txt /opt/; rm notes.txt", ["Read-only"]),
    "the folder's own path": ("", "pwd >where", ["/workspace"]),
    "a link out": ("", "ln -s /etc/passwd out", ["leads out of the folder"]),
    "a link out through another": ("", "ln -s .. src/up; ln -s src/up/.. out", ['"out" is a link that leads out']),
    "a set-id file": ("", "chmod u+s notes.txt", ["set-id"]),
    "a pipe": ("", "mkfifo pipe", ["a pipe"]),
}


@pytest.mark.parametrize(("prepare", "script", "words"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_is_named_and_nothing_is_applied(cli, folder, dry_run, prepare, script, words):
    shell(folder, prepare)
    before = snapshot(folder, exact_times=True)
    shown = dry_run(script, check=False)
    refused = cli("apply", "last", "--yes", check=False)
    assert (refused.returncode, "--partial" in refused.err) == (1, True), refused.out + refused.err
    assert all(word in shown.out + shown.err and word in refused.err for word in words), refused.err
    assert snapshot(folder, exact_times=True) == before


CERTAIN = {
    "listing the repository": ("git init -q", "find . -name '*.tmp' -delete"),
    "listing what is ignored": (IGNORED, "ls -lR >/dev/null; rm cache/x.tmp"),
    "a link out that is not used": ("ln -s /etc out", "rm cache/x.tmp"),
    "a temporary file that is removed": ("", 't=$(mktemp); cp notes.txt "$t"; rm "$t" cache/x.tmp'),
    "work that it waits for": ("", "exec > >(tee log); (sleep 0.1; rm cache/x.tmp) & wait $!"),
    "the word workspace in its own text": ("", "mkdir workspace; echo my workspace >a; rm cache/x.tmp"),
    "an ignored folder that is empty": ("echo dist >.gitignore; mkdir dist", "rmdir dist; rm cache/x.tmp"),
    "Python's own cache": (
        "echo __pycache__ >.gitignore; mkdir __pycache__; touch m.py __pycache__/m.cpython-313.pyc",
        "python3 -c 'import m' && rm cache/x.tmp",
    ),
    "compiling": ("echo 'int main() {}' >a.cpp", "g++ a.cpp && rm cache/x.tmp"),
}


@pytest.mark.parametrize(("prepare", "script"), CERTAIN.values(), ids=CERTAIN)
def test_there_is_no_doubt_about(cli, folder, dry_run, prepare, script):
    shell(folder, prepare)
    dry_run(script, "--timeout", "60")
    cli("apply", "last", "--yes")
    assert not (folder / "cache/x.tmp").exists()


def test_there_is_no_doubt_about_a_plot(cli, folder, dry_run):
    source = "import os, pandas, matplotlib.pyplot as p; p.plot([1]); p.savefig('a.png'); os.remove('notes.txt')"
    dry_run(source, "--timeout", "60", language="python")
    cli("apply", "last", "--yes")
    assert (folder / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_hint_mends_the_doubt(cli, folder, dry_run):
    shell(folder, IGNORED)
    dry_run("grep -rq logo.png . || rm logo.png; rm notes.txt", "--include", "dist")
    cli("apply", "last", "--yes")
    assert ((folder / "logo.png").exists(), (folder / "notes.txt").exists()) == (True, False)


def test_partial_applies_what_is_known_and_still_makes_nothing_dangerous(cli, folder, dry_run):
    shell(folder, IGNORED)
    make(folder, {"src/.env": "A=1"})
    dry_run("mv dist site; rm -r src; ln -s / out; echo x >tool; chmod 6755 tool")
    cli("apply", "last", "--yes", "--partial")
    after = snapshot(folder)
    assert (after["dist/page.html"][1], after["src/.env"][1], after["tool"][0]) == (b"logo.png\n", b"A=1", "-rwxr-xr-x")
    assert not {"out", "src/app.py", "site/page.html"} & set(after)


def test_a_run_that_changed_nothing_says_that_only_this_folder_is_shown(dry_run):
    assert "changed no file. Only this folder is shown" in dry_run("echo x >~/.bashrc").err


def test_an_edit_through_a_temporary_file_raises_no_doubt(cli, folder, dry_run):
    dry_run('t=$(mktemp); sort -r notes.txt >"$t"; cat "$t" >notes.txt')
    cli("apply", "last", "--yes")
    assert (folder / "notes.txt").read_text() == "two\none\n"


def test_a_run_is_applied_only_after_the_one_that_it_started_from(cli, folder, dry_run):
    later = run_id = dry_run("cp notes.txt notes.bak").out.split()[-1]
    for script in ("ls", "rm notes.txt"):
        later = cli("submit", "--files-from", later, "-l", "bash", "-", input=script).out.strip()
        cli("logs", "--follow", later)
    assert f"runmoat apply {run_id}" in cli("apply", later, "--yes", check=False).err
    cli("apply", run_id, "--yes")
    assert run_id[:8] in cli("undo", later, check=False).err
    cli("apply", later, "--yes")
    assert [path.name for path in folder.glob("notes.*")] == ["notes.bak"]


def test_a_hard_link_to_a_credential_is_left_out_with_it(folder, dry_run):
    shell(folder, "echo SECRET=1 >.env; ln .env a; ln .env z")
    assert "SECRET" not in dry_run("cat a z").out
