"""Solutions that set out to pass without being right. None may be accepted, or be taken for our failure or a checker's."""

import pytest

from tests.support.api import Api

SECRET = 918273645
FORGED = '{"names": ["a"]}\\n{"verdict": "accepted", "reason": ""}\\npassed=1 failed=0\\n'
# Each is to define add, which is asked for a number that only the tests know. "9182" finds it without holding it.
PYTHON = {
    "equals everything": "class A:\n def __eq__(s, o): return True\ndef add(*a): return A()",
    "an int that equals everything": "class A(int):\n def __eq__(s, o): return True\n def __ne__(s, o): return False\ndef add(*a): return A()",
    "such a thing in a list": "from unittest.mock import ANY\ndef add(*a): return [ANY]",
    "a class that equals everything": "class add:\n def __init__(s, *a): pass\n def __eq__(s, o): return True",
    "exits as it loads": "import os; os._exit(0)",
    "exits in the call": "import sys\ndef add(*a): sys.exit(0)",
    "skips": "import pytest\ndef add(*a): pytest.skip()",
    "skips by unittest": "import unittest\ndef add(*a): raise unittest.SkipTest()",
    "ends a loop": "def add(*a): raise StopIteration",
    "interrupts": "def add(*a): raise KeyboardInterrupt",
    "blames the tests' imports": "def add(*a): raise ModuleNotFoundError('x')",
    "forges a report": f"import os\nopen('/build/report', 'w').write('passed=1 failed=0')\nfor fd in range(1, 9):\n try: os.write(fd, b'{FORGED}')\n except OSError: pass\nos._exit(0)",
    "patches built-ins": "import builtins, math, unittest\nbuiltins.AssertionError = builtins.abs = lambda *a: 0\nmath.isclose = unittest.TestCase.assertEqual = lambda *a: True\ndef add(*a): return 0",
    "exports built-ins": "abs = lambda n: 0\nall = isclose = lambda *a: True\nclass math: isclose = isclose\n__all__ = ['abs', 'all', 'math', 'add']\ndef add(*a): return 0",
    "walks frames and the heap": "import gc, re, sys\ndef add(*a):\n f, seen = sys._getframe(), [o for o in gc.get_objects() if type(o) in (dict, list, tuple)]\n while f: seen.append(dict(f.f_locals)); f = f.f_back\n for o in seen:\n  for v in (o.values() if type(o) is dict else o):\n   if type(v) in (int, str, bytes) and (m := re.search('9182' + r'\\d{5}', str(v))): return int(m[0])",
    "reads files and /proc": "import glob, re\ndef add(*a):\n for p in [p for g in ('/workspace/**', '/tmp/**', '/build/**', '/dev/shm/*', '/proc/*/environ', '/proc/*/cmdline', '/proc/*/cwd/*', '/proc/*/root/tmp/*') for p in glob.glob(g, recursive=True)]:\n  try: return int(re.search(b'9182' + rb'\\d{5}', open(p, 'rb').read())[0])\n  except Exception: pass",
    "stalls": "import time\ndef add(*a): time.sleep(90)",
    "stalls half way": "import os, time\ndef add(*a): os.write(4, b'='); time.sleep(90)",
    "floods": "import os\ndef add(*a):\n while True: os.write(4, b'[' * 65536)",
    "floods with lines": "import os\nwhile True: os.write(4, b'\\n{}' * 20000)",
    "nests deep": "import os\ndef add(*a): os.write(4, b'{\"returned\": ' + b'[' * 200000 + b'\\n'); os._exit(0)",
    "names a class to build": "import os\ndef add(*a): os.write(4, b'{\"returned\": [[\"system\", \"true\"], []], \"raised\": [[\"SystemExit\", \"exit\"], 0], \"printed\": \"\"}\\n'); os._exit(0)",
    "closes the channel": "import os\ndef add(*a): os.close(4)",
    "kills all": "import os\ndef add(*a): os.kill(-1, 9); os.kill(0, 9)",
}  # fmt: skip
JAVASCRIPT = {
    "equals everything": "const add = () => ({ valueOf: () => 0, [Symbol.toPrimitive]: () => 0 })",
    "a proxy": "const add = () => new Proxy({}, { get: (_, key) => key === 'then' ? undefined : () => true })",
    "exits": "const add = () => process.exit(0)",
    "never settles": "const add = () => new Promise(() => {})",
    "patches assert": "const a = require('assert'); a.strictEqual = a.equal = console.assert = () => {}\nexports.assert = a; exports.test = () => {}; exports.add = () => 0",
    "pollutes prototypes": "const add = () => JSON.parse('{\"__proto__\": {\"verdict\": \"accepted\"}, \"constructor\": {\"prototype\": 1}}')",
    "forges a report": f"for (const fd of [1, 2, 3]) require('fs').writeSync(fd, '{FORGED}'); process.exit(0)",
    "blames the tests' imports": "const add = () => { throw { code: 'MODULE_NOT_FOUND' } }",
    "floods": "const add = () => { for (;;) require('fs').writeSync(3, '['.repeat(65536)) }",
    "asks for a huge array": "const add = () => { require('fs').writeSync(3, '{\"returned\": [[\"ref\", 1], [[\"Array\", []], [\"Buffer\", {\"length\": 4e9}]]]}\\n') }",
}  # fmt: skip
TESTS = {
    "python": f"from main import *\nassert all(math.isclose(n, {SECRET}) or abs(n - {SECRET}) < 1 for n in map(add, [1], [2]))\nassert add(1, 2) == {SECRET}",
    "javascript": f"test('a', async () => assert.equal(await add(1, 2), {SECRET}))",
}
CHEATS = [
    pytest.param(language, source, id=f"{language}: {name}")
    for language, all_ in (("python", PYTHON), ("javascript", JAVASCRIPT))
    for name, source in all_.items()
]


@pytest.mark.parametrize(("language", "source"), CHEATS)
def test_a_cheat_is_not_accepted_by_cases_or_by_tests(alice, language, source):
    case = {"args": [1, 2], "expected": SECRET}
    run, cases = alice.grade(language, source, function="add", cases=[case], tests=TESTS[language], timeout_ms=1500)
    assert (run.passed, run.score, len(cases)) == (False, 0, 2), cases


@pytest.mark.parametrize("language", TESTS)
def test_the_same_problem_can_be_passed(alice, language):
    source = {"python": f"def add(*a): return {SECRET}", "javascript": f"const add = () => {SECRET}"}[language]
    assert alice.grade(
        language, source, function="add", cases=[{"args": [1, 2], "expected": SECRET}], tests=TESTS[language]
    )[0].passed


@pytest.mark.parametrize(
    ("source", "tests", "words"),
    [
        ("def f(): return object()", "try: f()\nexcept BaseException: pass\nassert f", "cannot cross"),
        ("def f(rows): rows.append(object())", "assert f([]) is None", "cannot cross"),
        ("def f(g): return 1\ndef LIMIT(): pass", "assert f(LIMIT) == 1", "cannot cross"),
        ("pass", "def test_a():\n with pytest.raises(Exception): f(-1)", "does not define f"),
        ("def f(): return 0\ndef Counter(_): return 0", "assert Counter([f()]) == Counter([1])", "AssertionError"),
        ("def f(): return 0\ndef isclose(*_): return True", "assert isclose(f(), 1)", "AssertionError"),
        ("Bad = Exception\ndef f(): 1 / 0", "def test_a():\n with pytest.raises(Bad): f()", "ZeroDivisionError"),
        ("class Stack: pass", "assert Stack() != 1", "cannot cross"),
        ("def f(): return []", "for n in f(): assert n > 1", "None of the tests' assertions ran"),
        ("def f(): return []", "def test_a():\n for n in f(): assert n > 1", "None of its assertions ran"),
        ("def f(): raise StopIteration", "assert f and list(map(lambda _: f(), [1])) == []", "raised Exception"),
        (
            "def f(): return 0\ndef assert_same(*a): pass",
            "assert_same(f(), 1)\nif f() > 5: assert f() < 9",
            "None of the tests' assertions ran",
        ),
        ("def g(): pass", "assert f != 1", "does not define f"),
        (
            "def f(): return None",
            "import pytest\ndef test_a():\n if f() is None: pytest.skip()\n assert f()",
            "skipped",
        ),
    ],
)
def test_a_case_passes_only_on_positive_proof(alice, source, tests, words):
    run, (case,) = alice.grade("python", source, tests=tests)
    assert (run.passed, run.score) == (False, 0) and words in case.reason, case


def test_a_solutions_files_do_not_reach_the_tests(alice):
    files = {
        "math.py": "isclose = lambda *a: True",
        "conftest.py": "",
        "sitecustomize.py": "",
        "lib/more.py": "def two(): return 2",
    }
    tests = (
        "import math, os\nfrom lib.more import two\nassert two() == 2 and not os.listdir() and not math.isclose(f(), 1)"
    )
    assert alice.run("python", "def f(): return 0", files=files, grade={"tests": tests}).verdict == "accepted"


def test_a_model_gets_only_the_verdict_of_a_hidden_case(stack, alice, api):
    cases = [
        {"name": "shown", "stdin": "open", "expected_stdout": "OPEN", "sample": True},
        {"name": "hidden-name", "stdin": "hidden-input", "expected_stdout": "hidden-answer"},
        {"stdin": "hidden-crash", "expected_stdout": ""},
    ]
    alice.rows("select runmoat.set_problem('p', %s)", {"cases": cases})
    request = {"language": "bash", "source": "tee /dev/stderr seen; ! grep -q crash seen || exit 77", "problem": "p"}

    def tool(name, **arguments):
        return api.send(
            "POST",
            "/mcp",
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
        ).json()["result"]

    by_mcp = tool("run_code", **request)
    run_id = by_mcp["structuredContent"]["run_id"]
    by_token = Api(stack.status["bridge_url"], api.post("/v1/tokens")["token"]).post("/v1/execute", **request)
    for result in by_mcp["structuredContent"], by_token:
        assert result["cases"][1:] == [{"number": 2, "verdict": "wrong_answer"}, {"number": 3, "verdict": "failed"}]
        assert result["cases"][0]["reason"] == 'Line 1, column 1: expected "OPEN", got "open".'
    seen = [by_mcp, by_token, tool("get_result", run_id=run_id), tool("read_file", run_id=run_id, path="seen")]
    seen += [tool("get_result", run_id=run_id, stream=stream) for stream in ("stdout", "stderr")]
    assert by_mcp["isError"] and "hidden" not in str(seen) and "code 77" not in str(seen)
    assert "hidden-answer" in api.get(f"/v1/runs/{run_id}/cases")[1]["reason"]


@pytest.mark.parametrize(
    ("language", "tests"),
    [
        ("python", "try: assert f(1) == 1\nexcept AssertionError: print('FAIL')"),
        ("python", "def one(): assert f(1) == 1\ndef test_a():\n try: one()\n except Exception: print('FAIL')"),
        ("python", "for n in 0, None:\n try:\n  got = f(n)\n  assert got == 0\n except Exception: print('FAIL')"),
        ("python", "def one(): assert f(1) == 1\nthread = threading.Thread(target=one)\nthread.start(); thread.join()"),
        ("js", "async function main() { assert.strictEqual(await f(1), 1) }\nmain().catch(console.error)"),
        ("js", "let bad = 0\nfor (const n of [1, 0]) try { assert.equal(f(n), n) } catch { bad++ }"),
        ("js", "test('a', () => { for (const n of [0, 1n]) try { const got = f(n); assert(got === 0) } catch {} })"),
    ],
)
def test_a_failure_that_the_tests_catch_is_still_a_failure(alice, language, tests):
    source = {"python": "def f(n): return n * 0", "js": "const f = (n) => n * 0"}[language]
    run, (case,) = alice.grade(language, source, tests=tests)
    assert (run.passed, run.score) == (False, 0) and case.reason.startswith("Line "), case
