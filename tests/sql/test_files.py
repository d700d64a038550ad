"""Files in, and changes out."""

import base64

import psycopg
import pytest


def encoded(data, **more):
    return {"base64": base64.b64encode(data).decode(), **more}


def test_changes_are_what_was_added_modified_and_deleted(alice):
    files = {
        "keep": "k",
        "same": "s",
        "edit": "old",
        "d/gone": "g",
        "mode": "m",
        "raw": encoded(b"\0\xff"),
        "a": "1",
        "b": "2",
    }
    source = "printf s >same; printf new >edit; rm -r d; chmod +x mode; mkdir n; cp raw 'n/é x'; : >empty; cp -p a b"
    run = alice.run("bash", source + "; printf hid >locked; chmod 0 locked n", files=files)
    assert {path: (c.change, c.before, c.after) for path, c in alice.changes(run.id).items()} == {
        "b": ("modified", b"2", b"1"),
        "d/gone": ("deleted", b"g", None),
        "edit": ("modified", b"old", b"new"),
        "empty": ("added", None, b""),
        "locked": ("added", None, b"hid"),
        "mode": ("modified", b"m", b"m"),
        "n/é x": ("added", None, b"\0\xff"),
    }


PROJECTS = {
    "python": {
        "app/-start é.py": "import util, pkg.deep; print(util.x)",
        "app/util.py": "x = 7",
        "app/pkg/deep.py": "",
    },
    "javascript": {"src/go.mjs": "import x from '../lib/x.cjs'; console.log(x)", "lib/x.cjs": "module.exports = 7"},
    "bash": {
        "-go": ". lib.sh; ./tool",
        "lib.sh": "export X=7\r\n",
        "tool": {"text": "#!/bin/sh\necho $X", "executable": True},
    },
    "cpp": {
        "@go é.cpp": '#include <cstdio>\n#include "a.h"\n#include "in line.cpp"\nint main() { printf("%d\\n", a() + b()); }',
        "include/a.h": "int a();",
        "src/a.cc": '#include "a.h"\nint a() { return 3; }',
        "in line.cpp": "int b() { return 4; }",
        "main.cpp": "int b() { return 0; } int main() { return 9; }",
    },
}


@pytest.mark.parametrize("language", PROJECTS)
def test_any_file_can_be_the_entry_point_and_its_siblings_are_found(alice, language):
    files = PROJECTS[language]
    run = alice.run(language, None, files=files, entry=next(iter(files)))
    assert (run.stdout, run.source) == ("7\n", next(iter(files.values()))), run.stderr
    assert alice.changes(run.id) == {}


def test_a_sibling_imports_under_the_pre_started_interpreter(alice):
    assert alice.output("python", "import util", files={"util.py": "print('py')"}) == "py\n"
    assert alice.output("js", "require('./u')", files={"u.js": "console.log('js')"}) == "js\n"
    assert (
        alice.output("js", "console.log(typeof require)", files={"package.json": '{"type": "module"}'}) == "undefined\n"
    )


def test_files_from_carries_the_workspace_on(alice):
    first = alice.run(
        "bash", "echo 2 >>log; rm old; ln -s log link; echo x >t; chmod +x t", files={"log": "1\n", "old": "", "no": ""}
    )
    look = "cat log; test -x t && ls"
    second = alice.run("bash", look, files_from=first.id, files={"no": None, "extra": ""})
    assert second.stdout == "1\n2\nextra\nlink\nlog\nmain.sh\nt\n"
    assert alice.output("bash", None, files_from=second.id) == second.stdout
    assert [row.path for row in alice.rows("select * from runmoat.files(%s)", second.id)] == [
        "extra",
        "log",
        "main.sh",
        "t",
    ]


def test_modes_times_links_and_folders_go_in_come_back_and_are_passed_on(alice):
    files = {
        "key": {"text": "k", "mode": "600", "mtime": "2001-02-03T04:05:06.123456789Z"},
        "empty": {"folder": True, "mode": "750", "mtime": 86400},
        "link": {"link": "key"},
        "one": {"text": "h", "hard_link": "h"},
        "two": {"text": "h", "hard_link": "h"},
    }
    look = "stat -c '%a %.9Y' key* empty; readlink link; stat -c %h one two"
    first = alice.run("bash", look + "; mv key key.old; mkdir made", files=files)
    assert first.stdout == "600 981173106.123456789\n750 86400.000000000\nkey\n2\n2\n"
    assert alice.rows("select path, type, moved_from, moved_to, mode from runmoat.diff(%s)", first.id) == [
        ("key", "file", None, "key.old", None),
        ("key.old", "file", "key", None, "600"),
        ("made", "folder", None, None, "755"),
    ]
    assert alice.output("bash", look + "; test -d made", files_from=first.id) == first.stdout
    assert ("link", "key") in alice.rows("select path, link from runmoat.workspace(%s)", first.id)


def test_make_rebuilds_only_what_has_changed_from_run_to_run(alice):
    first = alice.run("bash", "make -s", files={"in": "1", "Makefile": "out: in\n\tcp in out; echo built\n"})
    second = alice.run("bash", "make -s", files_from=first.id)
    third = alice.run("bash", "make -s", files_from=second.id, files={"in": "2"})
    assert [run.stdout for run in (first, second, third)] == ["built\n", "", "built\n"]


def test_files_from_a_run_that_was_stopped_is_refused(alice):
    stopped = alice.run("bash", "echo new >a; sleep 9", files={"a": "old"}, timeout="100 ms")
    assert alice.value("select code from runmoat.doubts(%s)", stopped.id) == "not_collected"
    with pytest.raises(psycopg.Error, match=r"was stopped \(timed_out\), so its changes were not collected"):
        alice.submit("bash", "true", files_from=stopped.id)


def test_files_from_takes_whatever_a_run_has_left(db):
    user = db.user(files_count=4, files_bytes=100)
    run = user.run("bash", "true")
    for number in range(3):
        run = user.run("bash", f"for n in 1 2 3; do printf %30s >{number}.$n; done", files_from=run.id)
    assert user.output("bash", "cat ?.? | wc -c", files_from=run.id) == "270\n"


def test_only_the_text_that_is_run_is_cleaned(alice):
    files = {"job.sh": "sed -i 's/^# a/# c/' job.sh\r\n# a\r\n", "other.sh": "\ufeffx\r\n"}
    run = alice.run("bash", None, files=files, entry="job.sh")
    assert {path: c.after for path, c in alice.changes(run.id).items()} == {
        "job.sh": b"sed -i 's/^# a/# c/' job.sh\r\n# c\r\n"
    }
    assert alice.output("bash", "wc -c <other.sh", files=files) == "6\n"


def test_a_dry_run_is_replayed_as_one_and_its_doubts_are_erased_with_it(alice):
    run = alice.run(
        "bash", "ls; umask; date -d @0 +%H; nosuchtool", dry_run={"umask": "077", "time_zone": "Asia/Tokyo"}
    )
    assert run.stdout == alice.wait(alice.value("select runmoat.replay(%s)", run.id)).stdout == "0077\n09\n"
    assert alice.rows("select code, subject from runmoat.doubts(%s)", run.id) == [("missing_command", "nosuchtool")]
    alice.rows("select runmoat.erase(%s)", run.id)
    assert alice.rows("select * from runmoat.doubts(%s)", run.id) == []


def test_a_plot_comes_back(alice):
    run = alice.run(
        "python", "import matplotlib.pyplot as p; p.plot([1, 2]); p.savefig('p.png'); p.show()", timeout="60 s"
    )
    assert [(c.path, c.after[:4]) for c in alice.changes(run.id).values()] == [("p.png", b"\x89PNG")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *[({"files": {path: ""}}, "leaves the workspace") for path in ["../x", "/etc/x", "a/../../x", "a/.."]],
        *[({"files": {path: ""}}, "empty or") for path in ["", "a//b", "a/", "a/./b", "."]],
        ({"entry": "../x.py"}, "leaves the workspace"),
        ({"files": {"a\nb": ""}}, "control character"),
        ({"files": {"d/" * 32 + "f": ""}}, "32 levels"),
        ({"files": {"é" * 128: ""}}, "255 bytes"),
        ({"files": {"a": "", "./a": ""}}, "given twice"),
        ({"files": {"a": "", "a/b": ""}}, "given twice"),
        ({"files": {"main.py/x": ""}}, "given twice"),
        ({"files": {"main.py": "other"}}, "different contents"),
        *[({"files": {"a": value}}, "neither text nor") for value in [1, [], {"base64": "!"}, {"b64": ""}]],
        *[({"files": {"a": {"text": "", "mode": mode}}}, "octal digits") for mode in [644, "rw", "99999"]],
        *[
            ({"files": {"a": {"text": "", "mtime": time}}}, "an mtime")
            for time in ["now", 1e30, "2026-13-01T00:00:00Z"]
        ],
        ({"files": {"a": {"text": "", "colour": "red"}}}, 'the member "colour"'),
        ({"files": {"a": {"link": ""}}}, "link whose target"),
        ({"files": {"a": {"link": "/etc"}, "a/b": ""}}, "given twice"),
        ({"files": {"a": {"text": "1", "hard_link": "h"}, "b": {"text": "2", "hard_link": "h"}}}, "differs from"),
        *[({"dry_run": options}, "dry_run must be") for options in [{"umask": 22}, {"other": "1"}]],
        ({"dry_run": {}, "mode": "test"}, "the mode run"),
        ({"files": "[]"}, "JSON object"),
        ({"files": {str(n): "" for n in range(2001)}}, "limit of 2000"),
        ({"files": {"a": "x" * (32 << 20), "b": "x"}}, "limit of 33554432"),
        ({"source": None, "files": {"a.py": ""}}, '"main.py" is not among the files'),
        ({"source": "# coding: latin-1\nprint('é')"}, "coding line"),
    ],
)
def test_bad_files_are_refused_by_name(alice, change, message):
    with pytest.raises(psycopg.Error, match=message):
        alice.submit(**{"language": "python", "source": "1", **change})


def test_files_at_their_limits_go_in_and_come_out(alice):
    files = {f"d{n % 50}/{n}": "x" * 16000 for n in range(2000)}
    run = alice.run("bash", "sed -i s/x/y/ d*/*", files=files, timeout="60 s")
    assert (run.status, run.reason) == ("succeeded", None)
    assert alice.value("select count(*) from runmoat.changes(%s) where after like 'yx%%'", run.id) == 2000


def test_what_cannot_come_back_is_refused_and_never_followed(alice):
    source = """
        ln -s /etc/passwd link; ln -s / root; ln -sf /etc/passwd was-file; mkfifo pipe
        mkdir -p $(printf 'd/%.0s' {1..200}); long=$(printf '%0250d/' 1 2 3 4 5); mkdir -p $long
        truncate -s 30M s1 s2; touch $'bad\\xff' $'esc\\e'; echo fine >fine"""
    run = alice.run("bash", source, files={"was-file": "x"})
    assert (run.status, "refused" in run.reason) == ("succeeded", True)
    changes = alice.changes(run.id)
    links = {"link": b"/etc/passwd", "root": b"/", "was-file": b"/etc/passwd"}
    assert {path: changes[path].after for path in links} == links
    assert {c.path for c in changes.values() if c.after is not None} == {"fine", "s1", *links}
    reasons = " ".join(sorted(c.reason for c in changes.values() if c.change == "refused"))
    for words, count in [("a pipe", 1), ("32 levels", 2), ("files_bytes", 1), ("Its name", 2)]:
        assert reasons.count(words) == count


def test_too_many_files_are_cut_off_with_a_reason(db):
    user = db.user(files_count=10)
    changes = user.changes(user.run("bash", "touch {1..5000}").id).values()
    assert sorted(c.change for c in changes) == ["added"] * 10 + ["refused"]


SAVED = {
    "python": "#!/usr/bin/env python3\n# -*- coding: utf-8 -*-\nif True:\n    print('déjà')\n",
    "javascript": "#!/usr/bin/env node\nconsole.log(`dé\\\njà`);\n",
    "bash": "#!/bin/bash\nif true; then\n  cat <<END\ndéjà\nEND\nfi\n",
    "cpp": '#include <cstdio>\n#define WORD \\\n  "déjà"\nint main() { puts(WORD); }\n',
}


@pytest.mark.parametrize("language", SAVED)
def test_source_runs_however_it_was_saved(alice, cli, tmp_path, language):
    windows = "\ufeff" + SAVED[language].replace("\n", "\r\n")
    assert alice.output(language, windows) == alice.output(language, SAVED[language].replace("\n", "\r")) == "déjà\n"
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        (tmp_path / "mon résumé").write_bytes(windows.encode(encoding))
        assert cli("run", "-l", language, "mon résumé").out == "déjà\n"


def test_other_encodings_run_as_declared_or_are_named(cli, tmp_path):
    (tmp_path / "declared.py").write_bytes("# coding: latin-1\nprint('é')".encode("latin-1"))
    assert cli("run", "declared.py").out == "é\n"
    (tmp_path / "undeclared.py").write_bytes("print('é')".encode("latin-1"))
    assert "Non-UTF-8" in cli("run", "undeclared.py", check=False).err
    (tmp_path / "bare.py").write_bytes("print(1)".encode("utf-16-le"))
    assert "UTF-16" in cli("run", "bare.py", check=False).err


def test_input_and_policy_files_are_read_however_they_were_saved(stack, cli, tmp_path):
    (tmp_path / "sum.py").write_text("print(int(input()) + int(input()))")
    for encoding in ("utf-8-sig", "utf-16"):
        for name, text in {"in": "1\r\n2\r\n", "out": "3\r\n", "policy": '{\r\n"memory_mb": 9\r\n}\r\n'}.items():
            (tmp_path / name).write_bytes(text.encode(encoding))
        assert cli("run", "sum.py", "--stdin", "in", "--expect", "out").out == "3\n"
        assert "byte-order mark" in cli("run", "sum.py", input=(tmp_path / "in").read_bytes(), check=False).err
        assert stack.json("policy", "set", "saved", tmp_path / "policy")["memory_mb"] == 9
    for text, message in [('{\n"a": 1,\n}', "at line 3"), ('{"a": 1, "a": 2}', "given twice")]:
        assert message in stack.cli("policy", "set", "saved", "-", input=text, check=False).err
