"""What "passed" means."""

import pytest

from tests.support.stack import wait_until


@pytest.mark.parametrize(
    ("source", "expected", "passed"),
    [
        ("echo 42", "42\n", True),
        ("printf 'a \\nb\\n\\n'", "a\r\nb", True),
        ("true", "", True),
        ("echo 43", "42", False),
        ("echo ' 42'", "42", False),
        ("echo 42; echo more", "42", False),
        ("echo 42", "42\nmore", False),
        ("echo 42 >&2", "42", False),
        ("echo 42; exit 1", "42", False),
        ("echo 42; sleep 9", "42", False),
    ],
)
def test_expected_stdout(alice, source, expected, passed):
    assert alice.run("bash", source, expected_stdout=expected, timeout="1 s").passed is passed


PY_TEST = {"test_it.py": "from main import f\ndef test_one(): assert f(1) == 1\ndef test_two(): assert f(2) == 2"}
JS_TEST = {
    "it.test.js": "const t = require('node:test'), a = require('assert'), f = require('./main');\n"
    "t('one', () => a.equal(f(1), 1)); t('two', () => a.equal(f(2), 2));"
}
CPP_TEST = {"test_it.cpp": "#include <cassert>\nint f(int);\nint main() { assert(f(1) == 1); assert(f(2) == 2); }"}
GOOGLETEST = {"it_test.cpp": "#include <gtest/gtest.h>\nint f(int);\nTEST(F, Two) { EXPECT_EQ(f(2), 2); }"}
BATS = {"it.bats": "setup() { source ./main.sh; }\n@test one {\n f 1\n}\n@test two {\n f 2 >o\n grep 2 o\n}\n"}

TESTED = {
    "python: right": ("python", "def f(n): return n", PY_TEST, True),
    "python: wrong": ("python", "def f(n): return 1", PY_TEST, False),
    "python: exits on import": ("python", "raise SystemExit(0)", PY_TEST, False),
    "python: exits hard midway": ("python", "import os\ndef f(n): return 1 if n == 1 else os._exit(0)", PY_TEST, False),
    "python: ends the session": (
        "python",
        "import pytest\ndef f(n): return 1 if n == 1 else pytest.exit('', 0)",
        PY_TEST,
        False,
    ),
    "python: prints a verdict": (
        "python",
        "import os; print('2 passed passed=2 failed=0'); os._exit(0)",
        PY_TEST,
        False,
    ),
    "python: no tests": ("python", "x = 1", None, False),
    "python: all skipped": ("python", "import pytest\ndef test_a(): pytest.skip()", None, False),
    "python: unittest in the source": (
        "python",
        "import unittest\nclass T(unittest.TestCase):\n def test_a(s): s.assertTrue(1)",
        None,
        True,
    ),
    "python: a project with no entry point": (
        "python",
        None,
        {"lib.py": "x = 1", "tests/test_x.py": "import lib\ndef test_x(): assert lib.x"},
        True,
    ),
    "javascript: right": ("js", "module.exports = (n) => n", JS_TEST, True),
    "javascript: wrong": ("js", "module.exports = () => 1", JS_TEST, False),
    "javascript: exits on import": ("js", "process.exit(0)", JS_TEST, False),
    "javascript: exits midway": ("js", "module.exports = (n) => n == 1 ? 1 : process.exit(0)", JS_TEST, False),
    "javascript: no tests": ("js", "1", None, False),
    "javascript: an empty suite": ("js", "require('node:test').describe('d', () => {})", None, False),
    "javascript: never settles": ("js", "require('node:test')('t', () => new Promise(() => {}))", None, False),
    "javascript: a module in the source": ("js", "import t from 'node:test'; t('a', async () => {})", None, True),
    "cpp: right, beside its own main": ("cpp", "int f(int n) { return n; } int main() { return 1; }", CPP_TEST, True),
    "cpp: wrong": ("cpp", "int f(int) { return 1; }", CPP_TEST, False),
    "cpp: exits midway": (
        "cpp",
        "#include <cstdlib>\nint f(int n) { if (n == 2) exit(0); return n; }",
        CPP_TEST,
        False,
    ),
    "cpp: no assertion": ("cpp", "int main() {}", None, False),
    "cpp: NDEBUG hides nothing": (
        "cpp",
        "#define NDEBUG\n#include <assert.h>\nint main() { assert(1); assert(0); }",
        None,
        False,
    ),
    "cpp: GoogleTest, right": ("cpp", "int f(int n) { return n; }", GOOGLETEST, True),
    "cpp: GoogleTest, never run": ("cpp", "#include <gtest/gtest.h>\nTEST(A, B) {}\nint main() {}", None, False),
    "cpp: a second test program is not passed over": (
        "cpp",
        "int f(int n) { return n; }",
        CPP_TEST | {"test_more.cpp": "#include <cassert>\nint main() { assert(0); }"},
        False,
    ),
    "cpp: GoogleTest files with a main each": (
        "cpp",
        None,
        {
            f"test_{n}.cpp": f"#include <gtest/gtest.h>\nTEST(T, N{n}) {{ EXPECT_EQ({n}, 1); }}\nint main() {{ testing::InitGoogleTest(); return RUN_ALL_TESTS(); }}"
            for n in (1, 2)
        },
        False,
    ),
    "cpp: does not compile": ("cpp", "nonsense", CPP_TEST, False),
    "bash: right": ("bash", 'f() { echo "$1"; }', BATS, True),
    "bash: wrong": ("bash", "f() { echo 1; }", BATS, False),
    "bash: exits when sourced": ("bash", "exit 0", BATS, False),
    "bash: no tests": ("bash", "true", None, False),
}


@pytest.mark.parametrize(("language", "source", "files", "passed"), TESTED.values(), ids=TESTED)
def test_mode_test(alice, language, source, files, passed):
    run = alice.run(language, source, files=files, mode="test")
    assert run.passed is passed, (run.reason, run.stdout, run.stderr)
    assert (run.reason is None) == passed


CLEAN = {
    "python": "import sys\nprint(sys.argv)",
    "javascript": "import fs from 'fs';\nclass A { #x = 1; y = 2n; static { A.z = 1_0; } get x() { return this.#x ?? `${fs?.a}`; } }\n"
    "try { await fetch(new A()); } catch { process.exitCode ||= 1; }",
    "cpp": '#include <cstdio>\nint main() { puts("ran"); }',
    "bash": 'echo "ran $1"',
}


@pytest.mark.parametrize("language", CLEAN)
def test_mode_lint_accepts_clean_code_without_running_it(alice, language):
    run = alice.run(language, CLEAN[language], mode="lint")
    assert (run.status, run.stdout, run.stderr, run.passed) == ("succeeded", "", "", None)


def test_one_source_on_many_inputs_is_compiled_once_for_each_principal(alice, bob):
    source = '#include <cstdio>\n#include "k.h"\nint main() { int idle, n; return !scanf("%d", &n) || !printf("%d", n * K); }'
    compiled = "select count(compile_ms) from runmoat.executions"
    files = {"k.h": "#define K 2"}
    runs = [alice.submit("cpp", source, files=files, stdin=str(n), expected_stdout=str(2 * n)) for n in range(12)]
    assert all(alice.wait(run).passed and "unused variable" in alice.get(run).stderr for run in runs)
    assert alice.value(compiled) == 1
    assert bob.output("cpp", source, files=files, stdin="4") == "8"
    assert bob.value(compiled) == 1
    assert alice.output("cpp", source, files={"k.h": "#define K 3"}, stdin="4") == "12"
    assert alice.output("cpp", source, files=files, stdin="4", profile="fast") == "8"
    assert alice.value(compiled) == 3


def test_a_program_cannot_change_the_binary_that_is_kept(alice):
    source = '#include <cstdlib>\nint main() { return system("echo same; chmod 0 /build/main 2>/dev/null; true"); }'
    assert [alice.output("cpp", source) for _ in range(2)] == ["same\n"] * 2


def test_those_that_wait_for_a_cancelled_compile_go_on(alice):
    source = "#include <regex>\nint main() {}"
    first = alice.submit("cpp", source)
    wait_until(lambda: alice.get(first).started_at, "it is being compiled")
    second = alice.submit("cpp", source)
    alice.rows("select runmoat.cancel(%s)", first)
    assert alice.wait(second).status == "succeeded"


def test_a_test_program_is_compiled_again_for_another_file_that_must_run(alice):
    files = {f"test_{n}.cpp": f"#include <cassert>\nint main() {{ assert({n}); }}" for n in (1, 0)}
    runs = [alice.run("cpp", None, files=files, mode="test", args=[f"--must-run={name}"]) for name in files]
    assert [run.passed for run in runs] == [True, False], [run.stderr for run in runs]
