"""Programs and output that several suites use."""

# A model's answer to the task "add two numbers", and one whose own assertion fails.
GOOD = "def add(a, b):\n    return a + b\n\n\nassert add(2, 3) == 5\nprint('fine')"
WRONG = GOOD.replace("a + b", "a - b")

# Pieces of output that resemble the messages that diagnostics are read from, and are malformed.
NOISE = [
    "\n",
    "a",
    '  File "/workspace/main.py", line 99999999999999999999\nE: \n',
    "    at (((file:///workspace/%ff%00%:1:1)\nError: x:\n",
    "main.cpp:1:1: error: a:1: a:1: a:1:\n: runtime error: \n==ERROR: AddressSanitizer: \n",
    "___ _ ___\nE   assert \nnot ok 1 - \n\x1b[",
]
