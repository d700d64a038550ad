"""Checkers and interactors."""

import pytest

CASES = [{"stdin": "10", "expected_stdout": "3 7"}, {"stdin": "4"}]
# Each accepts any two numbers that add up to the input.
KATTIS = """import sys
total, numbers = int(open(sys.argv[1]).read()), list(map(int, sys.stdin.read().split()))
if sum(numbers) != total:
    open(sys.argv[3] + "judgemessage.txt", "w").write(f"they add up to {sum(numbers)} {sys.argv[4:]}")
    sys.exit(43)
sys.exit(42)"""
TESTLIB = """#include "sum.h"
int main(int, char **argv) {
    int total, a = 0, b = 0;
    std::ifstream(argv[1]) >> total;
    if (!(std::ifstream(argv[2]) >> a >> b)) return 2;
    if (a + b != total) std::cerr << "they add up to " << a + b;
    return a + b != total;
}"""


def program(language, source, convention="kattis", **more):
    return {"language": language, "source": source, "convention": convention} | more


def test_a_kattis_checker(alice):
    run, cases = alice.grade("bash", "echo 1 9", cases=CASES, checker=program("py", KATTIS), checker_args=["-x"])
    assert (run.verdict, run.score, [case.verdict for case in cases]) == (
        "wrong_answer",
        0.5,
        ["accepted", "wrong_answer"],
    )
    assert cases[1].reason == "The checker rejected it. they add up to 10 ['-x']"


def test_a_testlib_checker_with_a_header(alice):
    checker = program("cpp", TESTLIB, "testlib", files={"sum.h": "#include <fstream>\n#include <iostream>"})
    _, cases = alice.grade("bash", "echo 1 9", cases=CASES, checker=checker)
    assert [(case.verdict, case.reason) for case in cases] == [
        ("accepted", None),
        ("wrong_answer", "The checker rejected it. they add up to 10"),
    ]
    assert alice.grade("bash", "echo", cases=CASES, checker=checker)[0].verdict == "wrong_answer"
    assert alice.grade("bash", "echo 1 9; exit 1", cases=CASES, checker=checker)[0].verdict == "failed"


@pytest.mark.parametrize(
    ("checker", "words"),
    [
        (program("bash", "exit 0"), "exited with code 0"),
        (program("bash", "kill -SEGV $$", "testlib"), "SIGSEGV"),
        (program("bash", "exit 3", "testlib"), "exited with code 3"),
        (program("python", "1 / 0", "testlib"), "ZeroDivisionError"),
        (program("python", "def (", "testlib"), "SyntaxError"),
        (program("js", "null.x", "testlib"), "TypeError"),
        (program("bash", "sleep 90", timeout_ms=500), "ran out of time"),
        (program("cpp", "int main( {"), "did not compile"),
    ],
)
def test_a_checker_that_fails_gives_no_score(alice, checker, words):
    run, cases = alice.grade("bash", "echo 1 9", cases=CASES, checker=checker)
    assert (run.status, run.verdict, run.passed, run.score) == ("failed", "checker_error", None, None)
    assert words in cases[0].reason and len(cases) == 2


def test_a_checker_is_confined_and_gets_nothing_of_the_solutions(alice):
    source = (
        "[[ $(id -u) == 10001 && -z $SECRET && ! -e own && $(</proc/net/dev) != *eth* ]] && ! touch /usr/x && exit 42"
    )
    run = alice.run(
        "bash",
        "true",
        env={"SECRET": "1"},
        files={"own": ""},
        grade={"cases": CASES, "checker": program("bash", source)},
    )
    assert run.verdict == "accepted"


# Trusting, as most are: it crashes at the end of its input.
GUESSING = """import sys
secret = int(open(sys.argv[1]).read())
for _ in range(10):
    guess = int(input())
    print("right" if guess == secret else "higher" if guess < secret else "lower", flush=True)
    if guess == secret:
        sys.exit(42)
sys.exit(43)"""
SEARCH = """low, high = 1, 1000
while True:
    print(guess := (low + high) // 2, flush=True)
    answer = input()
    if answer == "right":
        break
    low, high = (guess + 1, high) if answer == "higher" else (low, guess - 1)
"""


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (SEARCH, "accepted"),
        (SEARCH + "exit(1)", "failed"),
        (SEARCH + "import time; time.sleep(90)", "timed_out"),
        ("while True: print(1, flush=True); input()", "wrong_answer"),
        ("pass", "wrong_answer"),
        ("print(1)", "wrong_answer"),
        ("print(1, flush=True); input(); 1 / 0", "failed"),
        ("input()", "timed_out"),
        ("import sys; print(1); sys.stdin.readline()", "timed_out"),
        ("while True: print('1' * 4000, end='')", "output_limit"),
    ],
    ids=[
        "right",
        "crashes after",
        "lingers",
        "too many",
        "silent",
        "ends early",
        "crashes",
        "deadlock",
        "no flush",
        "floods",
    ],
)
def test_an_interactive_solution_gets_the_right_verdict(alice, source, verdict):
    run, (case,) = alice.grade(
        "python", source, cases=[{"stdin": "777"}], interactor=program("python", GUESSING), timeout_ms=1500
    )
    assert (run.verdict, run.score) == (verdict, verdict == "accepted"), case


@pytest.mark.parametrize("source", ["1 / 0", "import time; time.sleep(90)", "while True: pass"])
@pytest.mark.parametrize("solution", ["echo 1", "echo 1; read -r"])
def test_an_interactor_that_fails_by_itself_gives_no_score(alice, source, solution):
    interactor = program("python", source, timeout_ms=700)
    run, (case,) = alice.grade("bash", solution, cases=[{"stdin": "7"}], interactor=interactor, timeout_ms=700)
    assert (run.verdict, run.score) == ("checker_error", None), case


def test_an_interaction_can_be_long_and_large(alice):
    interactor = """import sys
for n in range(3000):
    print(n, flush=True)
    assert int(input()) == n
print("x" * 3000000, flush=True)
sys.exit(sys.stdin.read() != "x" * 3000000 + "\\n")"""
    run, (case,) = alice.grade(
        "python",
        "for _ in range(3001): print(input(), flush=True)",
        cases=[{}],
        interactor=program("python", interactor, "testlib"),
    )
    assert run.verdict == "accepted", case
