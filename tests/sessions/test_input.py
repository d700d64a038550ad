"""Live input, in plain runs and in cells."""

import hashlib

import pytest

from tests.support.sessions import Session, refusal
from tests.support.stack import wait_until

ASKING = [
    ("python", "print('Hello,', input('Name? '))"),
    ("python", "import sys; print('Name? ', end=''); print('Hello,', sys.stdin.readline().strip())"),
    ("javascript", "const ask = require('readline').createInterface(process.stdin, process.stdout); const name = await new Promise((done) => ask.question('Name? ', done)); console.log('Hello,', name); ask.close()"),
    ("bash", 'echo no | read -p "not this" x; IFS= read -r -p "Name? " name 2>&1; echo "Hello, $name"'),
    ("cpp", '#include <cstdio>\nint main() { char n[9]; printf("Name? "); scanf("%8s", n); printf("Hello, %s\\n", n); }'),
]  # fmt: skip


def send(user, run_id, text):
    return user.value("select runmoat.send(%s, %s)", run_id, text)


@pytest.mark.parametrize("in_session", [False, True], ids=["plain", "cell"])
@pytest.mark.parametrize(("language", "source"), ASKING)
def test_a_prompt_is_seen_before_its_answer_is_sent(alice, language, source, in_session):
    session = Session(alice) if in_session else None
    if language == "javascript" and not session:
        source = f"(async () => {{ {source}; process.stdin.destroy() }})()"
    run_id = alice.start(source, language, interactive=True, session=session and session.id)
    assert alice.get(run_id).stdout == "Name? "
    send(alice, run_id, "Ad")
    send(alice, run_id, "a\n")
    run = alice.wait(run_id)
    assert (run.status, run.stdout, run.stderr) == ("succeeded", "Name? Hello, Ada\n", "")
    if session:
        assert session.value("input()", stdin="next") == "'next'"
        session.close()


@pytest.mark.parametrize("in_session", [False, True], ids=["plain", "cell"])
def test_input_comes_whole_and_in_order_even_if_it_is_sent_first(python, alice, in_session):
    pieces = [bytes([n]) * 70000 for n in range(20)]
    source = "import hashlib, time; time.sleep(0.3); print(hashlib.md5(open('/dev/stdin', 'rb').read()).hexdigest())"
    with alice.connection.transaction():
        run_id = alice.submit(
            "python", source, stdin="first", interactive=True, session=python.id if in_session else None
        )
        for piece in pieces:
            alice.rows("select runmoat.send(%s, raw => %s)", run_id, piece)
        assert [alice.value("select runmoat.end_input(%s)", run_id) for _ in range(2)] == [True, False]
    expected = hashlib.md5(b"".join([b"first", *pieces])).hexdigest() + "\n"
    assert alice.wait(run_id).stdout == expected
    assert [row.data for row in alice.rows("select * from runmoat.input(%s)", run_id)] == pieces
    assert [event.kind for event in alice.events(run_id)][2:-1] == ["input.sent"] * 20 + ["input.ended"]
    if not in_session:
        assert alice.wait(alice.value("select runmoat.replay(%s)", run_id)).stdout == expected


def test_input_is_on_record_before_it_is_read_and_is_erased(db, alice):
    run_id = alice.start("print(0); print(input().upper()); input()", interactive=True)
    send(alice, run_id, "a-typed-secret\n")
    wait_until(lambda: "SECRET" in alice.get(run_id).stdout, "the program answers")
    events = alice.events(run_id)
    assert events[-1].detail == {"piece": 1, "input": hashlib.sha256(events[0].salt + b"a-typed-secret\n").hexdigest()}
    assert alice.rows("select * from runmoat.verify_audit(%s)", run_id) == []
    alice.rows("select runmoat.cancel(%s)", run_id)
    assert alice.wait(run_id).status == "cancelled"
    alice.rows("select runmoat.erase(%s)", run_id)
    assert db.internals.tables_with("a-typed-secret") == []


def test_a_cell_that_reads_nothing_can_still_be_stopped(python, alice):
    cell = python.start("x = 1; print(1); import time; time.sleep(60)", interactive=True)
    alice.rows("select runmoat.send(%s, repeat('x', 3000000))", cell)
    wait_until(lambda: alice.rows("select from runmoat.input(%s)", cell), "the input is recorded")
    alice.rows("select runmoat.cancel(%s)", cell)
    assert (alice.wait(cell).status, python.value("import sys; x, sys.stdin.read()")) == ("cancelled", "(1, '')")


def test_an_open_transaction_that_has_sent_input_holds_nothing_up(db, alice):
    other = db.connect(alice.url)
    run_id = alice.start("print(0); print(input())", interactive=True)
    with other.connection.transaction():
        send(other, run_id, "too-late-input")
        send(alice, run_id, "early\n")
        assert alice.wait(run_id).stdout == "0\nearly\n"
    wait_until(lambda: db.internals.tables_with("too-late-input") == [], "input that came too late is dropped")


def test_limits_and_refusals(db, bob):
    user = db.user(stdin_bytes=10, timeout_ms=500, max_timeout_ms=30000)
    waiting = user.start("print(0); input()", interactive=True, stdin="12345")
    limits = user.value("select limits from runmoat.executions where run_id = %s", waiting)
    assert (limits["timeout_ms"], limits["cpu_timeout_ms"]) == (30000, 500)
    assert refusal(send, user, waiting, "123456") == "over_stdin_bytes"
    assert refusal(send, user, waiting, None) == "bad_input"
    assert refusal(send, bob, waiting, "x") == "no_run"
    assert refusal(send, user, user.submit("bash", "cat"), "x") == "not_interactive"
    assert (
        refusal(user.submit, "bash", "cat", interactive=True, grade={"cases": [{"stdin": "", "expected_stdout": ""}]})
        == "bad_interactive"
    )
    assert user.run("python", "while True: pass", interactive=True).reason_code == "over_cpu_timeout_ms"
    assert send(user, waiting, "\n") and user.wait(waiting).status == "succeeded"
    assert refusal(send, user, waiting, "x") == "input_ended"
    assert user.submit("bash", "true", idempotency_key="k") == user.submit(
        "bash", "true", idempotency_key="k", interactive=False
    )
