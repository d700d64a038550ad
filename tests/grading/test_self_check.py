"""The option --self-check, by which the agent counts the assertions that a model's program really ran."""

import pytest

PY = "def f(): return 1\n"
JS = "const assert = require('node:assert'), f = () => 1;\n"
CPP = "#include <cassert>\n#include <cstdlib>\nint f() { return 1; }\n"
SH = "f() { echo 1; }\n"


@pytest.mark.parametrize(
    ("language", "source", "count"),
    [
        ("python", PY + "for n in range(9): assert f() == 1\nassert(\n  f()\n), 'why'", 2),
        ("python", PY + "if False: assert f()\n# assert f()\ndef check(): assert f()", 0),
        (
            "python",
            PY + "assert True\nassert 1 == 1\nassert f == f\nassert f() or True\nassert (f() == 2, 'a tuple')",
            0,
        ),
        ("python", PY + "import sys; sys.exit(0)\nassert f()", 0),
        ("python", PY + "assert f()\nexit()\nassert f() == 2", 0),
        ("python", PY + "def main(): assert f()\nif __name__ == '__main__': exit(main())", 1),
        ("python", PY + "import pytest\ndef test_it():\n with pytest.raises(TypeError): f(1)\n assert f()", 2),
        (
            "python",
            PY
            + "import unittest\nclass T(unittest.TestCase):\n def test(self):\n  self.assertEqual(f(), 1)\n  self.assertTrue(True)\nunittest.main()",
            1,
        ),
        (
            "javascript",
            JS + "assert(f())\nassert.deepStrictEqual(\n[f()], [1])\nrequire('node:assert').strictEqual(f(), 1)",
            3,
        ),
        (
            "javascript",
            "import { equal } from 'node:assert'\nimport test from 'node:test'\nconst n = 1\ntest('a', () => equal(n, 1))",
            1,
        ),
        (
            "javascript",
            JS + "console.assert(f()); if (false) assert(f()); assert.ok(true)\nfunction never() { assert(f()) }",
            0,
        ),
        ("javascript", "const assert = console.assert, f = () => 1\nassert(f())", 0),
        (
            "javascript",
            "function check(claim) { if (!claim) throw Error() }\nfunction f(n) { if (n < 0) throw Error(); return 1 }\ncheck(f(1))",
            1,
        ),
        ("javascript", JS + "assert(f())\nprocess.exit(0)\nassert(!f())", 0),
        (
            "cpp",
            CPP
            + "int main() { for (int n = 0; n < 9; n++) assert(f());\nassert(true);\nif (false) assert(f());\nassert(f() == 1); }",
            2,
        ),
        ("cpp", CPP + "int main() { assert(f()); std::exit(0); }", 0),
        ("bash", SH + '[[ $(f) =~ (1) ]] || exit 1\nif [ "${BASH_REMATCH[1]}" != 1 ]; then\n exit 1\nfi', 2),
        ("bash", SH + 'check() { [ "$1" = "$2" ] || exit 1; }\ncheck 1 "$(f)"\ncheck 1 1', 2),
        (
            "bash",
            SH + '[ 1 = 1 ] || exit 1\n\n\n[ "$(f)" = 1 ] || echo wrong\n\n\nif false; then [ "$a" = 1 ] || exit 1; fi',
            0,
        ),
        ("bash", SH + '[ "$(f)" = 1 ] || exit 1\nexit 0\n[ "$(f)" = 2 ] || exit 1', 0),
    ],
)
def test_only_real_assertions_that_ran_count(alice, language, source, count):
    run = alice.run(language, source, mode="test", args=["--self-check"])
    assert (run.status, run.passed, len(alice.cases(run.id))) == ("succeeded", count > 0, count), run.stderr


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", PY + "assert f()\nassert f() == 2\nassert f()"),
        ("javascript", JS + "assert(f())\nassert.equal(f(), 2)\nassert(f())"),
        ("cpp", CPP + "int main() { assert(f());\nassert(f() == 2);\nassert(f()); }"),
        ("bash", SH + 'set -e\n[ "$(f)" = 1 ]\n[ "$(f)" = 2 ]\n[ "$(f)" = 1 ]'),
    ],
)
def test_the_assertion_that_failed_counts_too(alice, language, source):
    run = alice.run(language, source, mode="test", args=["--self-check"])
    assert (run.passed, [case.verdict for case in alice.cases(run.id)]) == (False, ["accepted", "wrong_answer"]), (
        run.stderr
    )
