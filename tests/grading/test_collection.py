"""Which tests mode "test" runs, and how: as the language's own runner would in that folder."""

import base64

import pytest

# The start of a real AppleDouble file.
MAC = {"base64": base64.b64encode(b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2\xff").decode()}

PY = "def f(n): return n"
PY_GOOD = "from main import f\ndef test_good(): assert f(1) == 1\n"
PY_BAD = "from main import f\ndef test_bad(): assert f(1) == 2\n"
PY_BOTH = {"test_it.py": PY_GOOD + PY_BAD}
GOOD = {"test_good.py": PY_GOOD}

# Each has the source, the files, and pytest's summary.
PYTEST = {
    "python_files in pytest.ini": (PY, GOOD | {"pytest.ini": "[pytest]\npython_files = test_*.py extra_*.py", "extra_a.py": PY_BAD}, "1 failed, 1 passed"),
    "python_files in tox.ini": (PY, {"tox.ini": "[pytest]\npython_files = check_*.py", "check_a.py": PY_GOOD, "test_b.py": PY_BAD, "tests.py": PY_BAD}, "1 passed"),
    "testpaths in pyproject.toml": (PY, {"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['marks']", "marks/test_a.py": PY_GOOD, "draft/slow_test.py": "input()"}, "1 passed"),
    "norecursedirs in setup.cfg": (PY, GOOD | {"setup.cfg": "[tool:pytest]\nnorecursedirs = old", "old/test_b.py": PY_BAD}, "1 passed"),
    "a test file beside testpaths": (PY, {"pytest.ini": "[pytest]\ntestpaths = marks", "marks/test_a.py": PY_GOOD, "test_b.py": PY_BAD}, "1 passed"),
    "collect_ignore": (PY, GOOD | {"conftest.py": "collect_ignore = ['test_b.py']", "test_b.py": PY_BAD}, "1 passed"),
    "addopts that ignores": (PY, GOOD | {"pytest.ini": "[pytest]\naddopts = -q --ignore=test_b.py", "test_b.py": PY_BAD}, "1 passed"),
    "addopts that adds doctests": ("def f(n):\n '''\n >>> f(1)\n 2\n '''\n return n", GOOD | {"pytest.ini": "[pytest]\naddopts = --doctest-modules"}, "1 failed, 1 passed"),
    "addopts that needs the cache": (PY, {"pytest.ini": "[pytest]\naddopts = --ff", "test_a.py": "def test_a(cache): cache.set('a/b', 1)"}, "1 passed"),
    "a conftest that collects other files": (PY, {"conftest.py": "import pytest\ndef pytest_collect_file(parent, file_path):\n if file_path.name == 'marks.py': return pytest.Module.from_parent(parent, path=file_path)", "marks.py": PY_BAD}, "1 failed"),
    "stray copies": (PY, GOOD | {f"{folder}/test_good.py": PY_BAD for folder in ("build/lib", ".backup", "venv", "node_modules/a")}, "1 passed"),
    "a Mac's files": (PY, GOOD | {"._a_test.py": MAC, "__MACOSX/._a_test.py": MAC, "__MACOSX/test_b.py": MAC}, "1 passed"),
    "a solution's function named test_": (PY + "\ndef test_prime(n): return n == 2", GOOD, "1 passed"),
    "a solution's own tests are no stand-in for an empty test file": ("def test_a(): pass", {"test_a.py": ""}, "no tests ran"),
    "tests.py, with its assertions explained": (PY, {"app/tests.py": PY_BAD}, "assert 1 == 2"),
    "tests.py beside an ordinary test": (PY, GOOD | {"app/tests.py": PY_BAD}, "1 passed"),
    "tests.py beside a test file that has no tests": (PY, {"test_data.py": "", "tests.py": PY_GOOD, "venv/tests.py": PY_BAD}, "1 passed"),
    "tests.py is no stand-in for deselected tests": (PY, {"pytest.ini": "[pytest]\naddopts = -k good", "test_b.py": PY_BAD, "tests.py": PY_GOOD}, "1 deselected"),
    "tests.py comes before the entry point": (PY + "\ndef test_own(): pass", {"tests.py": PY_BAD}, "1 failed in"),
    "tests.py beside a configuration that names no files": (PY, {"pytest.ini": "[pytest]\nxfail_strict = true", "tests.py": PY_GOOD}, "1 passed"),
    "the entry point, with a conftest": ("def test_a(one): assert one == 1", {"conftest.py": "import pytest\n@pytest.fixture\ndef one(): return 1", "test_input.txt": "1 2"}, "1 passed"),
    "a solution that reads its arguments": ("import argparse\nargparse.ArgumentParser().parse_args()\n" + PY, GOOD, "1 passed"),
    "a test that spawns": (PY, {"test_a.py": "import multiprocessing, main\ndef test_a():\n with multiprocessing.get_context('spawn').Pool(1) as p: assert p.map(main.f, [1]) == [1]"}, "1 passed"),
}  # fmt: skip


@pytest.mark.parametrize(("source", "files", "summary"), PYTEST.values(), ids=PYTEST)
def test_pytest_decides_what_is_collected(alice, source, files, summary):
    run = alice.run("python", source, files=files, mode="test", timeout="30 s")
    assert summary in run.stdout and run.passed is (summary == "1 passed"), run.stdout + run.stderr
    assert not alice.changes(run.id)


JS = "exports.f = (n) => n; exports.seen = [];"
JS_HEAD = "const { test, after, beforeEach } = require('node:test'), assert = require('assert'), { f, seen } = require('/workspace/main.js');\n"
JS_GOOD = JS_HEAD + "test('good', () => assert.equal(f(1), 1));\n"
JS_BAD = JS_HEAD + "test('bad', () => assert.equal(f(1), 2));\n"
JS_BOTH = {"it.test.js": JS_GOOD + "test('bad', () => assert.equal(f(1), 2));"}
BARE = "const assert = require('node:assert/strict'), { f } = require('./main');\n"
JS_OK = {"good.test.js": JS_GOOD}
THROWS = {"a.test.js": "// No node:test here.\nif (require('./main').f(1) !== 1) throw new Error('wrong');"}
AWAITS = {"a.test.js": "const { f } = require('./main');\n(async () => {\n if (!f) throw 1;\n const n = await f(1);\n if (n !== 1) throw 2;\n})();"}  # fmt: skip
WRONG_JS = "exports.f = () => 0;"

NODE = {
    "a file's hooks are its own": (JS, {"a.test.js": JS_GOOD + "beforeEach(() => seen.push(1));", "b.test.js": JS_HEAD + "test('b', () => assert.deepEqual(seen, []));"}, True),
    "a file's globals are its own": (JS, {"a.test.js": JS_GOOD + "globalThis.leak = 1; process.chdir('/tmp');", "b.test.js": JS_HEAD + "test('b', () => assert(!globalThis.leak && process.cwd() == '/workspace'));"}, True),
    "a file is the main module": (JS, JS_OK | {"b.test.js": JS_HEAD + "if (require.main === module) test('b', () => assert.fail());"}, False),
    "a module is the main one": (JS, JS_OK | {"b.test.mjs": "import t from 'node:test';\nif (process.argv[1] === import.meta.filename) t('b', () => { throw 1; });"}, False),
    "the entry point is no test file": (JS + "// see node:test\nif (require.main === module) throw 1;", JS_OK, True),
    "what is not a test file": (JS, JS_OK | dict.fromkeys(["node_modules/a/test.js", "api_spec.js", "contest.js"], "throw 1"), True),
    "a helper among the tests": (JS, JS_OK | {"test/helper.js": "exports.a = 1"}, True),
    "a Mac's files": (JS, JS_OK | dict.fromkeys(["._good.test.js", "test/._a.js", "__MACOSX/test/a.js"], MAC), True),
    "a file that only loads the solution": (JS, {"a.test.js": "require('./main')"}, False),
    "bare assertions": (JS, {"a.test.js": BARE + "assert.equal(f(1), 1);"}, True),
    "bare assertions, in a module that exits": (JS, {"a.test.mjs": "import assert from 'assert'; import m from './main.js';\nassert(m.f(1)); process.exit(0);"}, True),
    "bare assertions that fail": (JS, JS_OK | {"a.test.js": BARE + "assert.equal(f(1), 2);"}, False),
    "bare assertions that are never reached": (JS, {"a.test.js": BARE + "function check() { assert.equal(f(1), 2); }"}, False),
    "bare assertions that the solution hushes": (JS + "process.on('uncaughtException', () => {});", JS_OK | {"a.test.js": BARE + "assert.equal(f(1), 2);"}, False),
    "bare assertions that expect the solution's own to fail": ("exports.f = (n) => require('assert')(n);", {"a.test.js": BARE + "assert.throws(() => f(0));"}, True),
    "a bare throw": (JS, THROWS, True),
    "a bare throw, in a module": (JS, {"a.test.mjs": "import m from './main.js';\nif (await m.f(1) !== 1) { throw 1; }"}, True),
    "a bare throw, in a helper": (JS, {"a.test.js": "require('./check')(require('./main').f(1), 1)", "check.js": "module.exports = (a, b) => { if (a !== b) throw 1; }"}, True),
    "a bare throw, with no if": (JS, {"a.test.js": "const fail = () => { throw 1; };\nrequire('./main').f(1) === 1 || fail();"}, True),
    "a bare throw, after an await": (JS, AWAITS, True),
    "a bare throw, in a main that exits": (JS, {"a.test.js": "async function main() { if (await require('./main').f(1) !== 1) throw 1; process.exit(0); }\nmain().catch((e) => { console.error(e); process.exit(1); });"}, True),
    "a bare exit status": (JS, {"a.test.js": "process.exit(require('./main').f(1) === 1 ? 0 : 1);"}, True),
    "a bare throw that is thrown": (WRONG_JS, THROWS, False),
    "a bare throw that is never reached": (JS, {"a.test.js": "function check() { if (require('./main').f(1) !== 2) throw 1; }"}, False),
    "a bare throw that the solution exits before": ("exports.f = () => process.exit(0);", THROWS, False),
    "a bare throw that the solution hushes": (WRONG_JS + "process.on('uncaughtException', () => {});", THROWS, False),
    "a rejection that the solution hushes": (WRONG_JS + "process.on('unhandledRejection', () => {});", AWAITS, False),
    "a rejection": (WRONG_JS, AWAITS, False),
    "a bare throw that waits for ever": ("exports.f = () => new Promise(() => {});", AWAITS, False),
    "bare assertions that wait for ever": ("exports.f = () => new Promise(() => {});", {"a.test.js": BARE + "assert(f); f(1).then((n) => assert.equal(n, 1));"}, False),
    "bare assertions after many awaits": (JS, {"a.test.js": BARE + "(async () => { for (let n = 0; n < 1e5; n++) assert.equal(await f(n), n); })();"}, True),
    "an assertion in the solution is no check": ("exports.f = (g) => require('assert')(g);", {"a.test.js": BARE + "f((n) => assert.equal(n, 1));"}, False),
    "a throw in the solution is no check": ("if (!module) throw 1;", {"a.test.js": "require('./main')"}, False),
    "tests that exit at their end": (JS, {"a.test.js": JS_GOOD + "setInterval(f, 99); after(() => process.exit(0));"}, True),
    "tests that exit after a failure": (JS, JS_OK | {"a.test.js": JS_BAD + "after(() => process.exit(0));"}, False),
    "tests that exit before their end": (JS, JS_OK | {"a.test.js": JS_BAD + "process.exit(0);"}, False),
    "a child or a thread may exit": ("process.exit(0)", {"a.test.js": "const { once } = require('events'), assert = require('assert');\nrequire('node:test')('a', async () => {\n assert.equal((await once(require('child_process').fork('main.js'), 'exit'))[0], 0);\n assert.equal((await once(new (require('worker_threads').Worker)('./main.js'), 'exit'))[0], 0); });"}, True),
    "no source at all": (None, {"a.txt": ""}, False),
}  # fmt: skip


@pytest.mark.parametrize(("source", "files", "passed"), NODE.values(), ids=NODE)
def test_each_javascript_file_runs_as_under_node_test(alice, source, files, passed):
    run = alice.run("js", source, files=files, mode="test", timeout="30 s")
    assert run.passed is passed, run.stdout + run.stderr


NODES_NAMES = ["test.js", "test-a.cjs", "a.test.js", "a_test.js", "a-test.js", "lib/test/deep/a.js", "-a b.test.js"]
OTHER_NAMES = ["test_a.cjs", "a.spec.js", "a_spec.js", "tests.js", "lib/tests/deep/a.js"]


@pytest.mark.parametrize(("run_names", "left_out"), [(NODES_NAMES, OTHER_NAMES), (OTHER_NAMES, [])])
def test_other_javascript_names_count_only_where_node_finds_no_test_file(alice, run_names, left_out):
    files = dict.fromkeys(run_names, JS_GOOD) | dict.fromkeys(left_out, JS_BAD)
    run = alice.run("js", JS, files=files, mode="test", timeout="30 s")
    assert run.passed and f"pass {len(run_names)}\n" in run.stdout, run.stdout + run.stderr


def test_a_bare_javascript_test_file_may_be_the_entry_point(alice):
    assert alice.run("js", None, entry="a.test.js", files=THROWS | {"main.js": JS}, mode="test").passed


def test_javascript_tests_get_the_runs_input(alice):
    source = "require('node:test')('a', () => require('assert').equal(require('fs').readFileSync(0, 'utf8'), 'in'))"
    run = alice.run("js", source, stdin="in", mode="test")
    assert run.passed, run.stdout


BATS_GOOD, BATS_BAD = "@test good {\n true\n}\n", "@test bad {\n false\n}\n"
BATS_BOTH = {"it.bats": BATS_GOOD + BATS_BAD}
GOOGLETEST_BOTH = {"it_test.cpp": "#include <gtest/gtest.h>\nTEST(A, Good) {}\nTEST(A, Bad) { FAIL(); }"}


def test_the_tests_of_a_copied_bats_library_are_not_run(alice):
    files = {"test/a.bats": BATS_GOOD, "test/lib/bats-assert/test/a.bats": BATS_BAD, "node_modules/a/a.bats": BATS_BAD}
    assert alice.run("bash", None, files=files, mode="test").passed


@pytest.mark.parametrize(
    ("language", "source", "name", "mode"),
    [
        ("cpp", "int main() {}", "main.cpp", "run"),
        ("cpp", "#include <cassert>\nint main() { assert(1); }", "a_test.cpp", "test"),
        ("bash", BATS_GOOD, "a.bats", "test"),
        ("python", "print()", "main.py", "lint"),
        ("js", "console.log()", "main.js", "lint"),
        ("cpp", "int main() {}", "main.cpp", "lint"),
        ("bash", "true", "main.sh", "lint"),
    ],
)
def test_a_macs_metadata_is_no_source_but_stays_in_the_workspace(alice, language, source, name, mode):
    files = dict.fromkeys([f"._{name}", f"lib/._{name}", f"__MACOSX/._{name}", f"a/__MACOSX/{name}"], MAC)
    run = alice.run(language, source, files=files, mode=mode)
    assert (run.status, run.reason, run.stderr) == ("succeeded", None, ""), run.stdout
    assert alice.value("select count(*) from runmoat.files(%s)", run.id) == 5


@pytest.mark.parametrize(
    ("language", "source", "files", "args", "passed", "shown"),
    [
        ("python", PY, PY_BOTH, ["-k", "good"], True, "1 passed, 1 deselected"),
        ("python", PY, PY_BOTH, ["-k", "absent"], False, "2 deselected"),
        ("python", PY, PY_BOTH, ["-v", "test_it.py::test_good"], True, "test_it.py::test_good PASSED"),
        ("python", PY, PY_BOTH | GOOD, ["test_good.py"], True, "1 passed"),
        ("python", PY, GOOD | {"more.py": PY_BAD}, ["--must-run=more.py"], False, "1 failed, 1 passed"),
        ("python", PY, PY_BOTH, ["--collect-only"], False, "2 tests collected"),
        ("python", "def test_a(): pass\ndef test_b(): assert 0", None, ["-k", "test_a"], True, "1 deselected"),
        ("js", JS, JS_BOTH, ["--test-name-pattern=good"], True, "pass 1"),
        ("js", JS, JS_BOTH, ["--test-name-pattern", "absent"], False, "pass 0"),
        ("js", JS, JS_BOTH | JS_OK, ["good.test.js", "--test-reporter", "tap"], True, "ok 1 - good"),
        ("js", JS, JS_BOTH | {"test/a.js": JS_GOOD, "test/._a.js": MAC}, ["test/"], True, "pass 1"),
        ("js", JS, JS_BOTH | {"tests/a.js": JS_GOOD}, ["tests"], True, "pass 1"),
        ("js", JS, JS_OK | {"a.spec.js": JS_GOOD}, ["--must-run=a.spec.js"], True, "pass 2"),
        ("js", JS, JS_OK | {"first.js": "console.log('set up')"}, ["-r", "./first.js"], True, "set up"),
        ("js", JS, {"a.test.js": JS_GOOD + "setInterval(f, 99);"}, ["--test-force-exit"], True, "pass 1"),
        ("bash", None, BATS_BOTH, ["-f", "good"], True, "1..1"),
        ("bash", None, BATS_BOTH, ["--filter", "absent"], False, "1..0"),
        ("bash", None, BATS_BOTH | {"a.bats": BATS_GOOD}, ["a.bats", "--formatter", "junit"], True, "<testcase"),
        ("bash", None, BATS_BOTH | {"a/b/c.bats": BATS_GOOD, "a/._c.bats": MAC}, ["-r", "a"], True, "1..1"),
        ("cpp", None, GOOGLETEST_BOTH, ["--gtest_filter=*Good"], True, "1 test."),
        ("cpp", None, GOOGLETEST_BOTH, ["--gtest_list_tests"], False, "Bad"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_arguments_go_to_the_test_runner(alice, language, source, files, args, passed, shown):
    run = alice.run(language, source, files=files, args=args, mode="test", timeout="30 s")
    assert run.passed is passed and shown in run.stdout, run.stdout + run.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["--dir", ".", "-l", "python", "--", "-k", "good"],
        ["--dir", ".", "-l", "python", "--", "test_it.py::test_good"],
        ["--dir", ".", "main.py", "--", "-k", "good"],
        ["--dir", ".", "--", "main.py", "-k", "good"],
        ["-l", "python", "--", "-k", "good"],
    ],
    ids=" ".join,
)
def test_the_command_line_passes_on_what_follows_two_dashes(cli, tmp_path, words):
    (tmp_path / "main.py").write_text(PY)
    (tmp_path / "test_it.py").write_text(PY_BOTH["test_it.py"])
    program = "" if "--dir" in words else "def test_good(): pass\ndef test_bad(): assert 0"
    assert "1 passed" in cli("run", "--mode", "test", *words, input=program).out
