"""What the agent makes of a reply."""

import pytest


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
