"""runmoat diff, for people and for git."""

import subprocess

from tests.support.folders import make, shell, snapshot
from tests.support.stack import BINARY


def test_one_file_lost_among_hundreds_that_moved_is_the_first_thing_shown(cli, folder, dry_run):
    make(folder, {f"in/{n}.txt": f"{n}\n" * 60 for n in range(300)})
    dry_run("mkdir out; mv in/*.txt out/; mv out/7.txt out/8.txt")
    lines = cli("diff", "last").out.splitlines()
    assert lines[:2] == ["1 deleted, 0 modified, 0 added, 299 moved.", "  deleted   in/8.txt"]
    assert "  moved     in/7.txt -> out/8.txt" in lines and len(lines) < 400


def test_modes_line_endings_links_and_overwrites_are_shown_as_such(cli, folder, dry_run):
    shell(folder, r"printf 'a\r\nb\r\n' | tee dos >edited; echo old >victim")
    dry_run(
        r"chmod 600 notes.txt; sed -i 's/\r//' dos edited; echo c >>edited; ln -s src link; mv cache/x.tmp victim;"
        "mkdir empty; mv src/app.py app.py; echo more >>app.py"
    )
    assert cli("diff", "last").out.splitlines() == [
        "1 deleted, 3 modified, 2 added, 2 moved.",
        "  deleted   victim (replaced by cache/x.tmp)",
        "  modified  dos (line endings CRLF to LF)",
        "  modified  edited (line endings CRLF to LF)",
        "  modified  notes.txt (mode 644 to 600)",
        "  added     empty (folder)",
        "  added     link (link to src)",
        "  moved     src/app.py -> app.py",
        "  moved     cache/x.tmp -> victim",
        *["", "deleted: victim", "-old"],
        *["", "modified: edited", "@@ -1,2 +1,3 @@", " a", " b", "+c"],
        *["", "moved: app.py", "@@ -1 +1,2 @@", " app", "+more"],
    ]


def test_the_diff_is_coloured_and_its_content_stays_text(stack, alice, dry_run):
    dry_run(r"rm src/app.py; printf 'a\033[2Jb\n' >>notes.txt; printf '\0' >binary")
    environment = stack.environment(database_url=alice.url) | {"FORCE_COLOR": "1", "NO_COLOR": ""}
    shown = subprocess.run([BINARY, "diff", "last"], env=environment, capture_output=True, check=True).stdout
    assert b"\033[31m-app\033[0m" in shown
    assert b"\033[32m+a\\x1b[2Jb\033[0m" in shown
    assert b"not text: 0 bytes before, 1 after" in shown


def test_git_takes_the_patch(cli, folder, dry_run, tmp_path):
    shell(folder, r"printf 'a\r\nb' >dos; printf '\0\1' >binary; : >nothing; ln -s src link; cp -a . ../real")
    script = r"""mv src/app.py 'a "b\c" é'; rm -r src cache nothing; echo file >cache; sed -i s/a/c/ dos; chmod +x notes.txt
        printf '\2' >>binary; ln -sfn dos link; mkdir -p n/m; : >n/m/empty"""
    shell(tmp_path / "real", script)
    dry_run(script)
    patch = cli("diff", "--patch", "last").stdout
    assert b"rename from src/app.py" in patch
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)
    assert snapshot(folder) == snapshot(tmp_path / "real")
