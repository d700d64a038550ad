"""What cells share, and how each kind of failure leaves the session."""

import time

import pytest

from tests.support.sessions import Session, displays, refusal
from tests.support.stack import GVISOR, wait_until


def test_the_designs_example(alice):
    session = alice.value("select runmoat.open_session('python')")
    alice.rows("call runmoat.run('python', 'x = 41', session => %s)", session)
    cell = alice.row("call runmoat.run('python', 'x + 1', session => %s)", session)
    assert (cell.status, cell.exit_code, cell.stdout) == ("succeeded", 0, "")
    assert alice.rows("select number, media_type, data from runmoat.displays(%s)", cell.run_id) == [
        (1, "text/plain", b"42")
    ]
    assert alice.row("call runmoat.run('bash', 'ls -A', session => %s)", session)[1:] == ("succeeded", None, 0, "", "")
    cells = alice.rows("select cell, language from runmoat.runs where session_id = %s order by cell", session)
    assert cells == [(1, "python"), (2, "python"), (3, "bash")]
    assert alice.value("select runmoat.close(%s)", session)
    ended = alice.wait(session)
    assert (ended.kind, ended.status, ended.reason_code) == ("session", "succeeded", "closed")
    assert not alice.value("select runmoat.close(%s)", session)


def test_python_cells(python):
    for source, value in [
        ("import asyncio\nx = await asyncio.sleep(0, 5)", None),
        ("await asyncio.sleep(0, x + 1)", "6"),
        ("_ * 2", "12"),
        ("x;", None),
        ("'é語'", "'é語'"),
        ("\ufeffy = 1\r\nif y:\r\n    y = 2\r\ny  # a comment\r\n", "2"),
        ("# only a comment", None),
        ("asyncio.run(asyncio.sleep(0, 'its own loop'))", "'its own loop'"),
        ("await asyncio.sleep(0, 'and ours again')", "'and ours again'"),
        (
            "import dataclasses, pickle\n@dataclasses.dataclass\nclass P:\n    a: int\npickle.loads(pickle.dumps(P(1)))",
            "P(a=1)",
        ),
        (
            "import multiprocessing\ndef square(n): return n * n\nwith multiprocessing.Pool(2) as p: r = p.map(square, [2, 3])\nr",
            "[4, 9]",
        ),
        ("import inspect; inspect.getsource(square)", r"'def square(n): return n * n\n'"),
        ("__name__, [n for n in globals() if 'runmoat' in n]", "('__main__', [])"),
        ("import os\nif os.fork(): os.wait()", None),
        ("open('later.py', 'w').write('v = 7') and __import__('later').v", "7"),
    ]:
        assert python.value(source) == value, source


def test_javascript_cells(node):
    for source, value in [
        ("const x = 41", None),
        ("x + 1", "42"),
        ("const x = 1; let y; var z = 3; class A {}; function f() { return x }", None),
        ("let x = 2\nconst y = 5\nclass A { static v = 9 }\n;[f(), y, z, A.v]", "[ 2, 5, 3, 9 ]"),
        ("function x() { return g() }; function g() { return 1 }", None),
        ("const g = () => 'later'; x()", "'later'"),
        ("let y; y", None),
        ("const { a, b: [c, ...d] = [] } = await Promise.resolve({ a: 1, b: [2, 3] })\nd", "[ 3 ]"),
        ("for (var i = 0, n = 0; i < 3; i++) { var kept = await i }", None),
        ("({ i, kept })", "{ i: 3, kept: 2 }"),
        ("let sum = 0; for await (const v of (async function* () { yield 1; yield 2 })()) sum += v; sum", "3"),
        (
            "import path, { join as j } from 'node:path'\nimport * as os from 'os'\nj(path.sep, typeof os.EOL)",
            "'/string'",
        ),
        ("(await import('node:util')).format('%d', require('lodash').sum([1, 2]))", "'3'"),
        (
            "const crypto = require('crypto'), process = 1, Promise = 2, Buffer = 3; typeof crypto.createHash",
            "'function'",
        ),
        ("async function main() { return (await import('os')).EOL }\nmain()", r"'\n'"),
        ("export const e = 1\r\nexport function h() { return e }\r\nh() // a comment", "1"),
        ("for (let n = 0; n < 100000; n++) await n", None),
        ("require('fs').writeFileSync('m.mjs', 'export default 8'); import m from './m.mjs'; m", "8"),
    ]:
        assert node.value(source) == value, source


def test_an_exception_shows_the_cells_own_lines_and_the_session_goes_on(python):
    python.value("def divide(n):\n    return n / 0\nkept = 1")
    cell = python.run("kept = 2\nimport asyncio; await asyncio.sleep(0)\ndivide(kept)")
    assert (cell.status, cell.exit_code, cell.variables_lost) == ("failed", 1, False)
    assert [line for line in cell.stderr.splitlines() if line.strip(" ~^")] == [
        "Traceback (most recent call last):",
        '  File "<cell 2>", line 3, in <module>',
        "    divide(kept)",
        '  File "<cell 1>", line 2, in divide',
        "    return n / 0",
        "ZeroDivisionError: division by zero",
    ]
    broken = python.run("kept = 3\ndef (").stderr
    assert "def (" in broken and "SyntaxError" in broken and "runmoat" not in broken
    assert [python.run(f"import sys; sys.exit({code})").exit_code for code in ("", 3, "'why'")] == [0, 3, 1]
    assert python.run("exit(4)").exit_code == 4
    assert python.run("sys.stdout.close(); sys.stderr.close(); 1 / 0").exit_code == 1
    assert python.value("kept") == "2"


def test_a_javascript_exception_shows_the_cells_own_lines(node):
    node.value("function fail() {\n  throw new RangeError('too far')\n}\nlet kept = 1")
    cell = node.run("kept = 2\nawait 1\nfail()")
    assert (cell.status, cell.exit_code) == ("failed", 1)
    assert cell.stderr.startswith("<cell 1>:2\n  throw new RangeError('too far')\n\nUncaught RangeError: too far\n")
    assert cell.stderr.endswith("at <cell 2>:3\n") and "runmoat" not in cell.stderr
    assert node.run("kept = 3\nlet 5").stderr.startswith("<cell 3>:2\nlet 5\n\nUncaught SyntaxError")
    assert "Uncaught 5" in node.run("throw 5").stderr
    assert node.run("process.exit(3); kept = 4").exit_code == 3
    node.run("setTimeout(() => { throw new Error('later') }); void Promise.reject(new Error('unheard'))")
    assert node.value("await new Promise((done) => setTimeout(done, 50)); kept") == "2"


STUCK = [
    ("python", "while True: pass"),
    ("python", "import time; time.sleep(60)"),
    ("python", "import asyncio; await asyncio.sleep(60)"),
    ("python", "import asyncio; await asyncio.sleep(0)\nwhile True: pass"),
    ("python", "import subprocess; subprocess.run(['sleep', '60'])"),
    *[("python", "import os; os.system('sleep 60')")] * (not GVISOR),
    ("javascript", "while (true);"),
    ("javascript", "await new Promise(() => {})"),
    ("javascript", "await new Promise((done) => setTimeout(done, 1)); while (true);"),
    ("javascript", "while (true) await 0"),
    ("javascript", "for (;;) { await new Promise((done) => setTimeout(done, 5)); console.log('on') }"),
    ("bash", "sleep 60 & sleep 60"),
]


def test_a_timeout_interrupts_the_cell_and_keeps_variables_and_earlier_processes(python):
    python.value("import subprocess; kept = subprocess.Popen(['sleep', '77'])")
    python.value("var kept = 1", "javascript")
    for language, source in STUCK:
        cell = python.run(source, language, timeout="400 ms")
        assert (cell.status, cell.reason_code, cell.variables_lost) == ("timed_out", "over_timeout_ms", False), source
        assert language != "python" or "os.system" in source or "KeyboardInterrupt" in cell.stderr
        assert "runmoat" not in cell.stderr
    assert python.value("kept.poll() is None") == "True"
    assert python.run("await new Promise((done) => setTimeout(done, 50)); console.log(kept)", "js").stdout == "1\n"
    assert python.output("cat /proc/*/cmdline | tr '\\0' ' ' | grep -o 'sleep [0-9]\\+'", "bash") == "sleep 77\n"


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_javascript_that_is_interrupted_in_the_middle_of_a_write_can_still_print(python, stream):
    python.value("var kept = 1", "javascript")
    hang_once = f"process.{stream}._write = function () {{ delete this._write; while (true); }}"
    cell = python.run(f"{hang_once}; process.{stream}.write('x')", "javascript", timeout="400 ms")
    assert (cell.status, cell.variables_lost) == ("timed_out", False)
    cell = python.run("console.log(kept); console.error(kept)", "javascript")
    assert (cell.stdout, cell.stderr) == ("1\n", "1\n")


def test_timers_fire_after_javascript_is_interrupted_while_it_sets_one(node):
    # A delay that is an object is read from inside setTimeout, so the first of these always stops there.
    stuck = node.run("setTimeout(() => {}, { valueOf() { for (;;); } })", timeout="300 ms")
    assert (stuck.status, stuck.variables_lost) == ("timed_out", True)
    for _ in range(6):
        assert node.run("for (;;) clearTimeout(setTimeout(() => {}, 5))", timeout="300 ms").status == "timed_out"
        assert node.value("await require('util').promisify(setTimeout)(5, 7)") == "7"


def test_a_cancel_a_cpu_timeout_and_too_much_output_keep_them_too(db):
    user = db.user(output_bytes=10000)
    with Session(user) as session:
        running = session.start("kept = 1; open('f', 'w').write('x'); print(1)\nwhile True: pass", timeout="60 s")
        skipped, last = session.submit("kept = 2"), session.submit("print(kept)")
        assert user.get(last).reason_code == "session_busy"
        user.rows("select runmoat.cancel(%s) and runmoat.cancel(%s)", skipped, running)
        assert [(c.status, c.cell) for c in map(user.wait, (running, skipped, last))] == [
            ("cancelled", 1),
            ("cancelled", None),
            ("succeeded", 2),
        ]
        assert (user.get(last).stdout, list(user.changes(running))) == ("1\n", ["f"])
        assert session.run("while True: pass", cpu_timeout="200 ms").reason_code == "over_cpu_timeout_ms"
        loud = session.run("while True: print('x' * 100)")
        assert (loud.status, len(loud.stdout)) == ("output_limit", 10000)
        assert (session.value("kept"), session.get().stdout) == ("1", "")


@pytest.mark.parametrize(
    ("language", "source", "status"),
    [
        ("python", "import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass", "timed_out"),
        ("python", "import os; os._exit(7)", "failed"),
        ("python", "import ctypes; ctypes.string_at(0)", "failed"),
        ("python", "held = []\nwhile True: held.append(b'x' * 10**7)", "out_of_memory"),
        ("javascript", "setTimeout(() => { while (true); }); await new Promise(() => {})", "timed_out"),
        ("javascript", "const held = []; while (true) held.push(Buffer.alloc(1e7, 1))", "out_of_memory"),
    ],
)
def test_an_interpreter_that_is_lost_is_restarted_and_the_cell_says_so(alice, language, source, status):
    if GVISOR and status == "out_of_memory":
        pytest.skip("under gVisor, running out of memory ends the session")
    with Session(alice, language, memory_mb=128, files={"given": "1"}) as session:
        session.value("gone = 1")
        session.output("echo 2 >made", "bash")
        cell = session.run(source, timeout="1 s" if status == "timed_out" else "30 s")
        assert (cell.status, cell.variables_lost) == (status, True)
        assert "its variables are gone" in cell.reason
        after = session.run("gone")
        assert (after.status, after.variables_lost, "gone" in after.stderr) == ("failed", False, True)
        assert session.output("cat given made", "bash") == "12\n"


def test_an_interpreter_that_dies_between_cells_is_missed_by_its_next(python):
    pid = python.value("import os; os.getpid()")
    assert python.run(f"kill -9 {pid}; while kill -0 {pid}; do sleep 0.01; done", "bash").variables_lost
    assert not python.run("true", "bash").variables_lost
    cell = python.run("1")
    assert (cell.status, cell.reason_code, cell.variables_lost) == ("succeeded", "variables_lost", True)
    assert python.value("2") == "2"


SERVERS = [
    ("bash", "python3 -m http.server 8123 2>/dev/null &"),
    ("python", "import subprocess; subprocess.Popen('python3 -m http.server 8123 2>/dev/null', shell=True)"),
    ("python", "import http.server as h, threading\nthreading.Thread(target=h.HTTPServer(('', 8123), h.SimpleHTTPRequestHandler).serve_forever).start()"),
    ("python", "import asyncio\nasync def answer(r, w):\n    await r.readline(); w.write(b'HTTP/1.0 200 OK\\n\\nhello'); w.close()\ns = await asyncio.start_server(answer, port=8123)"),
    ("javascript", "void require('http').createServer((_, r) => r.end('hello')).listen(8123)"),
]  # fmt: skip
FETCH = """until python3 -c "import urllib.request as u; print(u.urlopen('http://127.0.0.1:8123/page').read())" 2>/dev/null; do :; done"""


@pytest.mark.parametrize(("language", "source"), SERVERS)
def test_a_server_from_one_cell_answers_in_the_next(alice, language, source):
    with Session(alice, language, files={"page": "hello"}) as session:
        session.output(source)
        assert session.output(FETCH, "bash", timeout="60 s") == "b'hello'\n"


def test_output_between_cells_is_the_sessions_and_has_a_limit(db):
    user = db.user(output_bytes=5000)
    session = Session(user, "bash")
    assert session.output("(sleep 1; echo late; echo later >&2) & echo now") == "now\n"
    wait_until(lambda: (session.get().stdout, session.get().stderr) == ("late\n", "later\n"), "the output is stored")
    assert session.output("(sleep 1; yes) & echo own") == "own\n"
    ended = user.wait(session.id)
    assert (ended.status, len(ended.stdout + ended.stderr), "between its cells" in ended.reason) == (
        "output_limit",
        5000,
        True,
    )


def test_what_a_cells_helper_still_holds_is_that_cells_output(python):
    for number in range(10):
        assert python.output(f"exec > >(sort | tee log); echo {number}", "bash") == f"{number}\n"
    assert python.output("exec > >(cat); seq 100000", "bash").split() == [str(n + 1) for n in range(100000)]
    assert python.get().stdout == ""


def test_a_cell_does_not_wait_for_a_process_that_keeps_working(python):
    assert python.output("while :; do :; done & echo $! >pid; echo started", "bash") == "started\n"
    assert python.output("kill $(cat pid) && echo alive", "bash") == "alive\n"


def test_cells_run_in_the_order_of_their_submits(python, alice):
    python.value("seen = []")
    query = "select array_agg(runmoat.submit('python', format('seen.append(%%s)', n), session => %s)) from generate_series(1, 60) as n"
    cells = alice.value(query, python.id)
    assert python.value("seen == list(range(1, 61))") == "True"
    assert [alice.get(cell).cell for cell in cells] == list(range(2, 62))


def test_each_language_has_its_own_interpreter_and_any_other_is_a_command(alice):
    with Session(alice, "bash", env={"A": "session", "B": "session"}, files={"lib.h": "int v = 4;"}) as session:
        assert session.value("import os; x = os.environ['A']; x", "python") == "'session'"
        assert session.value("x = process.env.A + '!'", "js") == "'session!'"
        assert session.value("x", "python") == "'session'"
        assert (
            session.output('\ufeffecho $A $B "$@"\r\ncat\r\n', env={"B": "cell"}, args=["a b"], stdin="in")
            == "session cell a b\nin"
        )
        assert session.run("int main() { return x; }", "cpp").status == "compile_error"
        assert session.output('#include <cstdio>\n#include "lib.h"\nint main() { printf("%d", v); }', "cpp") == "4"
        assert session.run("echo 1", expected_stdout="2").passed is False
        assert list(session.files()) == ["lib.h"]


def test_each_cell_has_its_own_stdin(python):
    assert python.value("input()", stdin="a\nleft over\n") == "'a'"
    assert "EOFError" in python.run("input()").stderr
    assert python.output("import os; os.system('cat');", stdin="to a child") == "to a child"
    for source in "require('fs').readFileSync(0, 'utf8')", "(await process.stdin.toArray()).join()":
        assert [python.value(source, "js", stdin=text) for text in "ab"] == ["'a'", "'b'"]


def test_an_idle_session_cannot_burn_a_core(python):
    python.value(
        "import threading, time\ndef burn():\n    while True: pass\nthreading.Thread(target=burn, daemon=True).start()"
    )
    python.value("used, began = time.process_time(), time.monotonic()")
    time.sleep(4)
    assert float(python.value("(time.process_time() - used) / (time.monotonic() - began)")) < 0.5


def test_a_session_is_confined_as_a_program_is(python, alice):
    look = "grep -E '^(Uid|Cap(Eff|Prm|Bnd)|NoNewPrivs)' /proc/self/status; ulimit -a; ls /proc/self/fd; touch /usr/x; kill -0 1; true"
    plain = alice.run("bash", f"({look}) 2>&1 | sed 's/.*main.sh//'").stdout
    assert python.output(f"({look}) 2>&1 | sed 's/.*main.sh//'", "bash") == plain
    assert python.value("import os; os.getuid(), os.get_inheritable(4)") == "(10001, False)"
    assert alice.value("select isolation from runmoat.executions where run_id = %s", python.id) is None
    python.close()
    assert alice.value("select isolation from runmoat.executions where run_id = %s", python.id) in (
        "container",
        "gvisor",
    )


def test_what_a_cell_cannot_have_is_refused(python, alice, bob):
    for named in [
        {"memory_mb": 64},
        {"files_from": python.id},
        {"priority": 1},
        {"entry": "a.py"},
        {"mode": "test"},
        {"grade": {"cases": [{"stdin": "", "expected_stdout": ""}]}},
        {"dry_run": {}},
        {"env": {"A": "1"}},
        {"args": ["a"]},
        {"files": {"a": None}},
        {"files": {"a": {"text": "", "hard_link": "b"}}},
    ]:
        assert refusal(python.submit, "1", **named) == "bad_cell", named
    assert [refusal(python.submit, source) for source in (None, " \n")] == ["empty_source"] * 2
    assert refusal(python.submit, "1", timeout="1 day") == "over_max_timeout_ms"
    assert refusal(bob.submit, "python", "1", session=python.id) == "no_session"
    assert refusal(bob.rows, "select runmoat.put_file(%s, 'a', '')", python.id) == "no_session"
    assert refusal(bob.rows, "select runmoat.close(%s)", python.id) == "no_run"
    cell = python.run("1")
    assert refusal(alice.submit, "python", "1", session=cell.id) == "no_session"
    assert refusal(alice.rows, "select runmoat.replay(%s)", cell.id) == "part_of_session"
    assert python.submit("n = 1", idempotency_key="k") == python.submit("n = 1", idempotency_key="k")
    assert len(displays(alice, cell.id)) == 1
    alice.rows("select runmoat.close(%s)", python.id)
    assert refusal(python.submit, "1") == "session_ended"
    assert alice.get(python.submit("1", on_refusal="record")).reason_code == "session_ended"


def test_a_javascript_cell_has_its_own_unhandled_rejections_and_true_positions(node):
    cell = node.run('async function main() { throw new Error("lost") }; main(); console.log("done")')
    assert (cell.stdout, "Uncaught Error: lost" in cell.stderr) == ("done\n", True)
    frames = [line.strip() for line in node.run("const o = {}; o.b.c").stderr.splitlines() if " at " in line]
    assert frames == ["at <cell 2>:1"]
    assert node.value("import.meta.dirname") == "'/workspace'"


def test_python_keeps_its_future_imports_and_reopens_its_streams(python):
    python.run("from __future__ import annotations\nimport sys; sys.stdout.close(); sys.stderr.close()")
    cell = python.run("def f(x: Unknown): ...\nprint(f.__annotations__); print('e', file=sys.stderr)")
    assert (cell.stdout, cell.stderr) == ("{'x': 'Unknown'}\n", "e\n")


def test_an_interrupt_between_two_awaits_never_costs_javascript_its_variables(node):
    node.run("let kept = 1; process.on('SIGINT', () => process.exit(1))")
    for source in ["for (;;) await require('fs').promises.stat('.')"] * 12 + ["for (;;);"]:
        cell = node.run(source, timeout="150 ms")
        assert (cell.status, cell.variables_lost) == ("timed_out", False), source
    assert node.value("kept") == "1"
