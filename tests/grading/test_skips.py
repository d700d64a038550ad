"""In mode "test", the tests may skip and the solution may not.

In each case one test passes, so that the verdict depends on the other.
"""

import pytest

REFUSED = "The solution skipped"


def skipping(statement):
    return f"import pytest, unittest\nclass Later(unittest.SkipTest): pass\ndef f(n):\n if n == 2: {statement}\n return n\n"


def calling(module):
    return f"from {module} import *\ndef test_two(): assert f(2) == 2\n"


SKIPS = skipping("pytest.skip()")
RAISES = skipping("raise Later")
RIGHT = "def f(n): return n"
CASE = "import unittest, main\nclass T(unittest.TestCase):\n"
BASE = "import unittest\nclass Base(unittest.TestCase):\n def setUp(self): self.skipTest('')"
NEED = "import pytest\ndef need(): pytest.skip()\n"

# Each has the source, test_it.py, and other files.
PYTHON_SOLUTION_SKIPS = {
    "skip": (SKIPS, calling("main"), {}),
    "xfail": (skipping("pytest.xfail()"), calling("main"), {}),
    "importorskip": (skipping("pytest.importorskip('absent')"), calling("main"), {}),
    "a subclass of SkipTest": (RAISES, calling("main"), {}),
    "on import": ("import pytest\npytest.skip(allow_module_level=True)", calling("main"), {}),
    "SkipTest on import": ("import unittest\nraise unittest.SkipTest", calling("main"), {}),
    "on import by a conftest": ("import pytest\npytest.importorskip('absent')", "", {"a/conftest.py": "import main", "a/test_a.py": ""}),
    "a second module": ("from parts.second import f", calling("main"), {"parts/second.py": SKIPS}),
    "a second module named as a helper": ("import helpers", calling("helpers"), {"helpers.py": SKIPS}),
    "a second module that only the tests import": (RIGHT, calling("second"), {"second.py": SKIPS}),
    "a solution named as a helper": (None, calling("string_helpers"), {"string_helpers.py": SKIPS}),
    "the same, beside an entry point": (RIGHT, "import support\ndef test_two(): support.f(2)", {"support.py": RAISES}),
    "the same, in a folder": (None, calling("testimony.fixtures"), {"testimony/fixtures.py": SKIPS}),
    "the same, on import": (None, calling("helpers"), {"helpers.py": "import unittest\nraise unittest.SkipTest"}),
    "the same, with a mark": (None, calling("helpers"), {"helpers.py": "import pytest\npytestmark = pytest.mark.skip"}),
    "the same, with an alias": (None, "import helpers\ndef test_two(): assert helpers.f('a')", {"helpers.py": "import pytest\nf = pytest.xfail"}),
    "the same, when every file is collected": (None, calling("helpers"), {"helpers.py": SKIPS, "pytest.ini": "[pytest]\npython_files = *.py"}),
    "the same, reached through the tests' folder": (None, "import sys\nsys.path.insert(0, '/workspace/tests/..')\n" + calling("helpers"), {"helpers.py": SKIPS, "tests/a.txt": ""}),
    "a base class outside the tests' folder": (RIGHT, "import base\nclass T(base.Base):\n def test_two(self): pass", {"base.py": BASE}),
    "a second module named as a test": ("from prime_test import f", calling("main"), {"prime_test.py": SKIPS}),
    "a second module in the tests' folder": ("from tests.second import f", calling("main"), {"tests/second.py": SKIPS}),
    "a project with no entry point": (None, "import lib\ndef test_two(): lib.f(2)", {"lib.py": SKIPS}),
    "through the tests' helper": ("from helpers import need\ndef f(n): need()", calling("main"), {"helpers.py": NEED}),
    "in a TestCase": (RAISES, CASE + " def test_two(self): main.f(2)", {}),
    "pytest's skip in a TestCase": (SKIPS, CASE + " def test_two(self): main.f(2)", {}),
    "in a subTest": (RAISES, CASE + " def test_two(self):\n  for n in 1, 2:\n   with self.subTest(n): main.f(n)", {}),
    "in setUpClass": (RAISES, CASE + " @classmethod\n def setUpClass(cls): main.f(2)\n def test_two(self): pass", {}),
    "in a fixture": (SKIPS, "def test_two(two): pass", {"conftest.py": "import pytest, main\n@pytest.fixture(scope='session')\ndef two(): return main.f(2)"}),
    "in a doctest": (SKIPS, "", {"test_it.txt": ">>> import main\n>>> main.f(2)\n2\n"}),
    "in another process": (RAISES, "import main, multiprocessing\ndef test_two():\n with multiprocessing.Pool(1) as p: p.map(main.f, [2])", {}),
    "with a decorator": ("import unittest\n@unittest.skip('')\ndef f(n): pass", calling("main"), {}),
    "with a mark that the tests import": ("import pytest\npytestmark = pytest.mark.skip", calling("main"), {}),
    "when every file is collected": (SKIPS, calling("main"), {"pytest.ini": "[pytest]\npython_files = *.py"}),
    "read with exec": (SKIPS, "exec(open('main.py').read())\ndef test_two(): assert f(2) == 2", {}),
}  # fmt: skip

PYTHON_TESTS_SKIP = {
    "skip": (RIGHT, "import pytest\ndef test_two(): pytest.skip()", {}),
    "xfail": (RIGHT, "import pytest\ndef test_two(): pytest.xfail()", {}),
    "marks": (SKIPS, "import pytest\npytestmark = pytest.mark.skip\ndef test_two(): assert 0", {}),
    "an expected failure of the solution": ("def f(n): 1 / 0", "import pytest, main\n@pytest.mark.xfail\ndef test_two(): main.f(2)", {}),
    "importorskip": (SKIPS, "import pytest\npytest.importorskip('absent')", {}),
    "when the solution lacks something": ("def f(n): raise NotImplementedError", "import pytest, main\ndef test_two():\n try: main.f(2)\n except NotImplementedError: pytest.skip()", {}),
    "in a callback": ("def f(g): g()", "import pytest, main\ndef test_two(): main.f(lambda: pytest.skip())", {}),
    "in a TestCase": (SKIPS, CASE + " def test_two(self): self.skipTest('')\n @unittest.skip('')\n def test_three(self): pass", {}),
    "in a base class": (RIGHT, "from tests import base\nclass T(base.Base):\n def test_two(self): pass", {"tests/base.py": BASE}),
    "in a conftest": (RIGHT, "def test_two(gpu): pass", {"conftest.py": "import pytest\n@pytest.fixture\ndef gpu(): pytest.skip()"}),
    "in another test module": (None, "import test_tools\ndef test_two(): assert test_tools.need()", {"test_tools.py": NEED}),
    "in a plugin": (RIGHT, "def test_two(gpu): pass", {"conftest.py": "pytest_plugins = ['gpus']", "gpus.py": "import pytest\n@pytest.fixture\ndef gpu(): pytest.skip()"}),
    "in a test module that the entry point imports": ("if __name__ == '__main__': import test_it", "import pytest\ndef test_two(): pytest.skip()", {}),
    "on importing a helper": (RIGHT, "import tests.arrays", {"tests/arrays.py": "import pytest\npytest.importorskip('absent')"}),
    "in the tests' folder": (RIGHT, "from app.test import common\ndef test_two(): common.need()", {"app/test/common.py": NEED}),
}  # fmt: skip


def run_python(client, source, tests, files):
    files = files | {"test_it.py": tests, "test_one.py": "def test_one(): pass"}
    return client.run("python", source, files=files, mode="test", timeout="30 s")


@pytest.mark.parametrize("case", PYTHON_SOLUTION_SKIPS.values(), ids=PYTHON_SOLUTION_SKIPS)
def test_a_python_solution_that_skips_fails(alice, case):
    run = run_python(alice, *case)
    assert (run.passed, run.status) == (False, "failed") and REFUSED in run.stdout, run.stdout + run.stderr


@pytest.mark.parametrize("case", PYTHON_TESTS_SKIP.values(), ids=PYTHON_TESTS_SKIP)
def test_python_tests_may_skip(alice, case):
    run = run_python(alice, *case)
    assert run.passed and ("skipped" in run.stdout or "xfailed" in run.stdout), run.stdout + run.stderr


@pytest.mark.parametrize(
    ("source", "tests"),
    [
        ("import pytest\npytest.exit('', 0)", calling("main")),
        (skipping("pytest.exit('', 0)"), CASE + " def test_two(self): main.f(2)"),
        (skipping("raise KeyboardInterrupt"), calling("main")),
    ],
)
def test_a_python_solution_that_ends_the_session_fails(alice, source, tests):
    assert run_python(alice, source, tests, {"a_test.py": "def test_first(): pass"}).passed is False


def test_tests_in_the_entry_point_may_skip(alice):
    assert alice.run("python", NEED + "def test_one(): pass\ndef test_two(): need()", mode="test").passed


JS_HEAD = "const test = require('node:test'), assert = require('assert');\n"
JS_CALLS = "const { f } = require('./main'); test('two', async (t) => assert.equal(await f(t), 2));"
HOOK = "require('node:test').beforeEach((t) => t.%s()); exports.f = () => 0;"
EXITED = "exited before the tests"

# Each has the source, it.test.js, other files, and what a failure prints.
JAVASCRIPT = {
    "the solution skips": ("exports.f = (t) => { t.skip(); return 2; }", JS_CALLS, {}, REFUSED),
    "the solution's hook marks a to-do": (HOOK % "todo", JS_CALLS, {}, REFUSED),
    "its second module does": ("module.exports = require('./helpers')", JS_CALLS, {"helpers.js": HOOK % "todo"}, REFUSED),
    "a project with no entry point does": (None, JS_CALLS.replace("main", "lib"), {"lib.js": HOOK % "skip"}, REFUSED),
    "the solution exits on import": ("process.exit(0)", JS_CALLS, {}, EXITED),
    "the solution exits in a test": ("exports.f = () => process.exit(0)", JS_CALLS, {}, EXITED),
    "the solution exits later": ("exports.f = () => new Promise(() => setTimeout(process.exit, 1, 0))", JS_CALLS, {}, EXITED),
    "the solution exits hard": ("process.reallyExit(0)", JS_CALLS, {}, EXITED),
    "a module exits on import": (None, "import('./lib.mjs').then(() => test('two'))", {"lib.mjs": "process.exit(0)"}, EXITED),
    "the solution clears the status": ("process.on('exit', () => { process.exitCode = 0; }); exports.f = () => 0", JS_CALLS, {}, "✖ two"),
    "the tests skip": ("1", "test('two', (t) => t.skip()); test.skip('three'); test('four', (t) => { t.todo(); assert(0); });", {}, None),
    "their helper skips": (None, "test('two', require('./test/gpu').need)", {"test/gpu.js": "exports.need = (t) => t.skip()"}, None),
    "a solution named as a helper skips": ("1", "test('two', (t) => require('./string_helpers').f(t))", {"string_helpers.js": "exports.f = (t) => t.skip()"}, REFUSED),
    "a solution named as a helper exits": (None, "require('./string_helpers'); test('two', () => assert(0))", {"string_helpers.js": "process.exit(0)"}, EXITED),
    "their callback skips": ("exports.f = (g) => g()", "test('two', (t) => require('./main').f(() => t.skip()))", {}, None),
}  # fmt: skip


@pytest.mark.parametrize(("source", "tests", "files", "failure"), JAVASCRIPT.values(), ids=JAVASCRIPT)
def test_javascript(alice, source, tests, files, failure):
    files = files | {"it.test.js": JS_HEAD + tests, "a.test.js": JS_HEAD + "test('one', () => {})"}
    run = alice.run("js", source, files=files, mode="test", timeout="30 s")
    assert run.passed is (failure is None) and (failure or "skipped") in run.stdout, run.stdout + run.stderr


BATS_CALLS = "@test two {\n source ./main.sh\n f\n}\n"

BATS = {
    "the solution skips": ("f() { skip; }", BATS_CALLS, {}, False),
    "the solution skips when sourced": ("skip", 'setup() { source "$BATS_TEST_DIRNAME/main.sh"; }\n@test two {\n false\n}', {}, False),
    "the solution skips a whole file": ("skip", "setup_file() { source ./main.sh; }\n@test two {\n false\n}", {}, False),
    "its second script skips": (". ./helpers.sh", BATS_CALLS, {"helpers.sh": "f() { skip; }"}, False),
    "a project with no entry point skips": (None, BATS_CALLS.replace("main", "lib"), {"lib.sh": "f() { skip; }"}, False),
    "the tests skip": ("true", "@test two {\n skip why\n false\n}", {}, True),
    "the tests skip a whole file": ("true", "setup_file() { skip; }\n@test two {\n false\n}", {}, True),
    "a solution named as a helper skips": (None, BATS_CALLS.replace("main", "string_helpers"), {"string_helpers.sh": "f() { skip; }"}, False),
    "a solution that is loaded skips": ("true", "load tests/../strings\n@test two {\n f\n}", {"strings.bash": "f() { skip; }", "tests/a.txt": ""}, False),
    "their helper skips": ("true", "load test/common\n@test two {\n need\n false\n}", {"test/common.bash": "need() { skip; }"}, True),
    "their test_helper skips": ("true", "load test_helper\n@test two {\n need\n false\n}", {"test_helper.bash": "need() { skip; }"}, True),
}  # fmt: skip


@pytest.mark.parametrize(("source", "tests", "files", "passed"), BATS.values(), ids=BATS)
def test_bats(alice, source, tests, files, passed):
    files = files | {"it.bats": tests, "a.bats": "@test one {\n true\n}"}
    run = alice.run("bash", source, files=files, mode="test", timeout="30 s")
    assert run.passed is passed and ("# skip" if passed else REFUSED) in run.stdout, run.stdout + run.stderr


def test_googletest_refuses_only_the_solutions_skips(alice):
    files = {
        "common.h": "#include <gtest/gtest.h>\nstruct Gpu : testing::Test { void SetUp() override { GTEST_SKIP(); } };",
        "it_test.cpp": """#include "common.h"
void f();
TEST(Tests, Pass) {}
TEST(Tests, Skip) { GTEST_SKIP(); }
TEST_F(Gpu, Skip) { FAIL(); }
TEST(Solution, Test) { f(); }
struct SolutionFixture : testing::Test { void SetUp() override { f(); } };
TEST_F(SolutionFixture, Test) { FAIL(); }
struct SolutionSuite : testing::Test { static void SetUpTestSuite() { f(); } };
TEST_F(SolutionSuite, Test) { FAIL(); }""",
    }
    source = "#include <gtest/gtest.h>\nvoid f() { GTEST_SKIP(); }"
    run = alice.run("cpp", source, files=files, mode="test")
    assert (run.passed, run.exit_code, run.stdout.count(REFUSED)) == (False, 1, 3), run.stdout + run.stderr
    assert alice.run("cpp", source, files=files, mode="test", args=["--gtest_filter=-Solution*"]).passed


def test_googletest_goes_by_the_folder_and_not_by_a_helpers_name(alice):
    files = {
        "string_helpers.h": "inline void f() { GTEST_SKIP(); }\nTEST(Own, Pass) {}",
        "tests/gpu.h": "inline void need() { GTEST_SKIP(); }",
        "tests/it.cpp": '#include <gtest/gtest.h>\n#include "../string_helpers.h"\n#include "gpu.h"\n'
        "TEST(Tests, Skip) { need(); }\nTEST(Solution, Skip) { f(); }",
    }
    run = alice.run("cpp", None, files=files, mode="test")
    assert (run.passed, run.stdout.count(REFUSED)) == (False, 1), run.stdout + run.stderr
    assert "string_helpers.h:1: Failure" in run.stdout


def test_googletest_may_be_included_by_a_header_alone(alice):
    files = {"common.h": "#include <gtest/gtest.h>", "it_test.cpp": '#include "common.h"\nTEST(A, B) {}'}
    assert alice.run("cpp", None, files=files, mode="test").passed
