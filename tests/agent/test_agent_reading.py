"""What the agent makes of a reply, and of a program's assertions."""

import pytest

JS = "const assert = require('node:assert');\n"


@pytest.mark.parametrize(
    ("language", "source", "count"),
    [
        ("python", "assert f(1) == 2\nassert(\n  g()\n), 'why'; assert not h()", 3),
        ("python", "# assert f()\nx = 'assert f()'\n'''\nassert f()\n'''\ny = \"\"\"a\"\nassert f()\"\"\"", 0),
        ("python", "'''doc'''\nassert f('#') == \"'\"\n'''more'''", 1),
        ("python", "assert True\nassert 1 == 1\nassert x == x\nassert f() or True\nassert 'a' in 'ab', f'{x}'", 0),
        ("python", "assert (f() == 1, 'a tuple')\nassert True, message", 0),
        ("python", "def check():\n    x = 1\n\n    assert f()\nprint(1)", 0),
        ("python", "def check():\n    assert f()\ncheck()", 1),
        ("python", "def test_it():\n    with pytest.raises(KeyError):\n        f()\n    self.assertEqual(f(), 1)", 2),
        ("python", "self.assertTrue(True)\nself.assertEqual(1, 1)", 0),
        ("javascript", JS + "assert(f());\nassert.deepStrictEqual(\n f(), [1]);\nassert.equal(true, f())", 3),
        (
            "javascript",
            JS + "console.assert(f()); // assert(f())\n/* assert(f()) */ `\nassert(f())`; assert.ok(true)",
            0,
        ),
        ("javascript", "const assert = console.assert;\nassert(f())", 0),
        ("javascript", "function assert(c) { if (!c) throw Error(); }\nassert(f())", 1),
        ("javascript", JS + "function never() {\n  assert(f());\n}\n", 0),
        ("cpp", "int main() { assert(f('\"') == 1); EXPECT_EQ(f(), 2); }", 2),
        ("cpp", 'assert(true); assert(1 && "ok"); static_assert(sizeof(int) > 1); R"(\nassert(f());)"', 0),
        ("cpp", "#define NDEBUG\nint main() { assert(f()); }", 0),
        ("bash", '[[ "$(f)" == "1" ]] || exit 1\nif [ $# != 2 ]; then exit 1; fi', 2),
        ("bash", '# [ "$a" = 1 ] || exit 1\n[ 1 = 1 ] || exit 1', 0),
        ("bash", '[ "$a" = 1 ] || echo wrong', 0),
    ],
)
def test_only_real_assertions_count(db, language, source, count):
    assert db.internals.count_assertions(language, source) == count


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        ("```python\nx = 1\n```", {"main.py": "x = 1\n"}),
        ("Sure!\r\n~~~\r\nx = 1\r\n~~~\r\nBye", {"main.py": "x = 1\n"}),
        ("<think>\n```python\nwrong = 1\n```\n</think>\n```py\nx\n```", {"main.py": "x\n"}),
        ("```python\nwrong = 1\n```\n</think>\nx = 1", {"main.py": "x = 1\n"}),
        ("<think>\n```python\nx = 1\n```", {}),
        ("```python\nold = 1\n```\nbecomes\n```python\nnew = 1\n```\n```sh\npython main.py\n```", {"main.py": "new = 1\n"}),
        ("```python\nwhole = 'program'\n```\nNote\n```python\nx\n```\n```\nwhat it prints here\n```", {"main.py": "whole = 'program'\n"}),
        ("1. So:\n   ```python\n   if x:\n       y\n   ```", {"main.py": "if x:\n    y\n"}),
        ("````python\ns = '''\n```\n'''\n````", {"main.py": "s = '''\n```\n'''\n"}),
        ("**File: `a b.py`**\n```\na\n```\n### util.py\n```python\nb\n```", {"a b.py": "a\n", "util.py": "b\n"}),
        ("import os\nprint(1)", {"main.py": "import os\nprint(1)\n"}),
        ("I am sorry, but no.", {}),
        ("", {}),
        ("```python\nx = 1\n```\n```python\ny =", None),
    ],
)  # fmt: skip
def test_code_is_taken_out_of_fences_prose_and_thinking(db, reply, files):
    assert db.internals.files_in_reply(reply, "python", "main.py", {"util.py": ""}) == files
