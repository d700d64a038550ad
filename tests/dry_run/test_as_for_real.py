"""Each script is run for real on one copy of a folder, and through runmoat on another. undo must then restore it."""

import random
import subprocess

import pytest

from tests.support.folders import age, make, shell, snapshot

FOLDER = r"""
    mkdir -p done rel/v1 rel/v2 rel/v3 img docs/old logs 'with space' && chmod 700 docs/old
    for name in a b c; do echo "backup $name" >$name.bak; printf '3\n1\n2\n1\n' >$name.txt; done
    touch -d 2003-01-01 a.bak; touch -d 2001-01-01 b.bak; touch -d 2002-01-01 c.bak
    for n in 1 2 3; do echo $n >rel/v$n/app; echo line >logs/$n.log; done
    ln -s rel/v2 current; ln -s nowhere dangling; ln a.txt hard.txt
    printf '\x89PNG\0\1' >img/logo.png; printf '\x89PNG\0\2' >img/unused.png; echo '<img src=logo.png>' >docs/page.html
    echo secret >creds.txt; chmod 600 creds.txt; echo 'echo hi' >tool; chmod 755 tool; echo fixed >fixed; chmod 444 fixed
    printf 'echo a\r\necho b\r\n' >job.sh; printf '\xef\xbb\xbfx,y\r\n1,2\r\n' >q1.csv; : >empty; echo é >'with space/é -n'
    printf 'build/\n*.o\n' >.gitignore; mkdir build; echo o >build/x.o; echo KEY=1 >.env
"""

BASH = [
    "ls -t *.bak | tail -n +2 | xargs rm",
    'for f in *.txt; do cp "$f" done/; rm "$f"; done',
    'for d in rel/*; do [ "$d" = "$(readlink current)" ] || rm -r "$d"; done',
    'for f in img/*; do grep -q "${f#img/}" docs/*.html || rm "$f"; done',
    "mv creds.txt creds.old; cp creds.old creds.copy",
    "sed -i s/a/c/ job.sh q1.csv",
    "sort -u b.txt >/tmp/s.$$ && mv /tmp/s.$$ b.txt",
    "rm logs/*",
    "find . -type d -empty -delete; find . -xtype l -delete",
    "find . -name '*.bak' -mtime +365 ! -newer c.bak -delete",
    "ln -sfn rel/v3 current; echo more >>current/app",
    "echo more >>a.txt",
    "sed -i 1d a.txt; ln b.txt b2.txt; rm hard.txt",
    "mv a.bak t; mv b.bak a.bak; mv t b.bak",
    "mv rel releases; mv docs/old old; mv docs old/docs",
    "rm -r img; echo file >img; rm tool; mkdir tool; rm current; mkdir current",
    "chmod -R go-rwx docs rel; chmod u+w fixed; echo changed >fixed; chmod 444 fixed; chmod -x tool",
    "cp -a rel rel.copy; cp -p a.bak dated; touch -d 1969-07-20 b.bak; touch c.bak",
    "tar -c --sort=name --owner=0 --group=0 --numeric-owner rel current | tar -x -C done; gzip -n logs/*",
    'for f in "with space"/*; do mv -- "$f" "${f// /_}"; done 2>/dev/null; mv "with space" with_space',
    "umask 077; mkdir -p private/deep; ls >private/deep/listing; : >a.bak; truncate -s 100K holes",
    "test -f .env && test -d build && echo new >build/new.o; du -b build/x.o >size",
    "command -v nosuchtool || which nosuchtool || rm a.bak",
    "mkdir locked; echo x >locked/x; chmod 555 locked",
]

PYTHON = [
    "import pathlib\nfor p in sorted(pathlib.Path().glob('*.bak'), key=lambda p: p.stat().st_mtime)[:-1]: p.unlink()",
    "import shutil; shutil.copytree('rel', 'kept', symlinks=True); shutil.rmtree('rel/v1'); shutil.move('logs', 'done')",
    "import os\nwith open('t', 'w') as f: f.write(str(sorted(os.listdir())))\nos.replace('t', 'creds.txt')",
]


def compare(cli, tmp_path, language, script):
    real, copy = tmp_path / "real", tmp_path / "copy"
    for folder in (real, copy):
        folder.mkdir()
        shell(folder, FOLDER)
        age(folder)
    before = snapshot(copy, exact_times=True)
    program = "/usr/bin/python3" if language == "python" else "bash"
    subprocess.run([program, "-c", script], cwd=real, capture_output=True, env={"PATH": "/usr/bin:/bin"})
    cli("run", "--dir", ".", "-l", language, "-", input=script, cwd=copy)
    assert snapshot(copy, exact_times=True) == before
    cli("apply", "--yes", "last", cwd=copy)
    assert snapshot(copy) == snapshot(real), script
    cli("undo", "--yes", "last", cwd=copy)
    assert snapshot(copy, exact_times=True) == before, script


@pytest.mark.parametrize(("language", "script"), [("bash", s) for s in BASH] + [("python", s) for s in PYTHON])
def test_an_ordinary_script(cli, tmp_path, language, script):
    compare(cli, tmp_path, language, script)


# A link that these make has no "..", so none leads out of the folder, wherever it is moved.
OPERATIONS = [
    "echo {n} >{a}",
    "echo {n} >>{a}",
    "rm -rf {a}",
    "rmdir {a}",
    "mv {a} {b}",
    "mv -T {a} {b}",
    "cp {a} {b}",
    "cp -p {a} {b}",
    "mkdir -p {a}",
    "[ -L {a} ] || ln {a} {b}",
    "ln -sfn {a} {b}",
    "chmod {mode} {a}",
    "touch -h -d @{n} {a}",
    "sed -i 1d {a}",
    "truncate -s 1 {a}",
]
PATHS = [
    "a.txt",
    "hard.txt",
    "b.txt",
    "a.bak",
    "creds.txt",
    "done",
    "done/x",
    "rel",
    "rel/v1",
    "rel/v2",
    "rel/v2/app",
    "current",
    "logs",
    "new",
    "new/x",
]


@pytest.mark.parametrize("seed", range(25))
def test_random_file_operations(cli, tmp_path, seed):
    pick = random.Random(seed).choice
    lines = [pick(OPERATIONS).format(a=pick(PATHS), b=pick(PATHS), n=n, mode=pick([700, 750, 775])) for n in range(40)]
    compare(cli, tmp_path, "bash", "exec 2>/dev/null\n" + "\n".join(lines) + "\necho >finished")


@pytest.mark.parametrize("name", ["job.sh", "job.py", "job.js"])
def test_a_script_in_the_folder_runs_cleaned_and_keeps_its_bytes(cli, folder, name):
    texts = {
        "job.sh": 'cd "$(dirname "$0")"\ncp job.sh copy\n',
        "job.py": "import shutil\nshutil.copy(__file__, 'copy')\n",
        "job.js": "require('fs').copyFileSync(__filename, 'copy')\n",
    }
    saved = ("\ufeff" + texts[name].replace("\n", "\r\n")).encode()
    (folder / name).write_bytes(saved)
    cli("run", "--dir", ".", name)
    cli("apply", "--yes", "last")
    assert (folder / name).read_bytes() == (folder / "copy").read_bytes() == saved


OUTSIDE = {
    "bash": "ls >seen",
    "python": "import os, src.app; os.system('ls >seen')",
    "javascript": "require('child_process').execSync('ls >seen')",
    "cpp": '#include <cstdlib>\nint main() { return system("ls >seen"); }',
}


@pytest.mark.parametrize("language", OUTSIDE)
def test_a_script_from_elsewhere_is_not_among_the_files(cli, folder, dry_run, language):
    make(folder, {"src/app.py": ""})
    dry_run(OUTSIDE[language], language=language)
    cli("apply", "--yes", "last")
    assert (folder / "seen").read_text() == "cache\nnotes.txt\nseen\nsrc\n"
