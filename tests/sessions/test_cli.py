"""The command line, through pipes and at a terminal."""

import contextlib
import os
import pty
import select
import signal
import time

import pytest

from tests.support.stack import BINARY, wait_until


class Terminal:
    def __init__(self, words, environment, folder):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            try:
                os.chdir(folder)
                os.execve(BINARY, [BINARY, *words], environment)
            finally:
                os._exit(127)
        self.seen = ""

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.fd], [], [], 40)[0], self.seen
            try:
                self.seen += os.read(self.fd, 4096).decode().replace("\r", "")
            except OSError:
                pytest.fail(f"it ended without printing {text!r}: {self.seen}")
        self.seen = self.seen.partition(text)[2]

    def exit_code(self):
        status, self.pid = os.waitpid(self.pid, 0)[1], None
        return os.waitstatus_to_exitcode(status)

    def close(self):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            self.exit_code()
        os.close(self.fd)


@pytest.fixture
def terminal(stack, alice, tmp_path):
    with contextlib.ExitStack() as started:
        environment = stack.environment(database_url=alice.url)
        yield lambda *words: started.enter_context(contextlib.closing(Terminal(words, environment, tmp_path)))


def test_input_works_at_a_terminal(terminal, tmp_path):
    (tmp_path / "ask.py").write_text(
        "import sys\nprint('Hello,', input('Name? '))\nprint(len(sys.stdin.read()), 'more')"
    )
    run = terminal("run", "ask.py")
    run.expect("Name? ")
    run.type("Ada\n")
    run.expect("Hello, Ada\n")
    run.type("abc\n\x04")
    run.expect("4 more")
    assert run.exit_code() == 0


def test_the_shell_at_a_terminal(terminal, alice):
    shell = terminal("shell")
    for typed, printed in [
        ("x = 41\n", ">>> "),
        ("x + 1\n", "42\n>>> "),
        ("def f():\n", "... "),
        ("    return input('Who' + '? ')\n", "... "),
        ("\n", ">>> "),
        ("f().upper()\n", "Who? "),
        ("ada\n", "'ADA'\n>>> "),
        ("half a line\x03", ">>> "),
        ("print('go' * 2); __import__('time').sleep(60)\n", "gogo\n"),
        ("\x03", "KeyboardInterrupt"),
        ("!(sleep 0.2; echo $((6 * 7))0) &\n", "420\n"),
        ("x\nx * 2\n", "41\n>>> 82\n>>> "),
    ]:
        if typed.startswith("x = "):
            shell.expect(">>> ")
        shell.type(typed)
        shell.expect(printed)
    shell.type("\x04")
    assert shell.exit_code() == 0
    wait_until(
        lambda: alice.value("select reason_code from runmoat.runs where kind = 'session'") == "closed", "it is closed"
    )


def test_the_shell_reads_statements_from_a_pipe(cli):
    script = '@staticmethod\r\ndef f(n):  # it\'s (odd\r\n    n += 1\r\n\r\n    return n\r\n\r\nf(\n1)\n"""a:\n\n"""\n{1:\n2}\n1 / 0\n!echo $A\nfor n in 1, 2:\n    print(n)'
    done = cli("shell", "-e", "A=b", input=script, check=False)
    assert (done.returncode, done.out, "ZeroDivisionError" in done.err) == (1, "2\n'a:\\n\\n'\n{1: 2}\nb\n1\n2\n", True)
    assert cli("shell", "-l", "js", input="const f = () => {\n\n  return `(\n`\n}\nf()\nexit\n1").out == "'(\\n'\n"


def test_a_session_by_commands(cli, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/given").write_text("1")
    (tmp_path / "tool").write_bytes(b"#!/bin/sh\nprintf '\\377' >made")
    (tmp_path / "tool").chmod(0o755)
    (tmp_path / "plot.py").write_text("import pylab; pylab.plot([x]); x")
    session = cli("session", "open", "--dir", "project", "--idle-timeout", "5min").out.strip()
    cli("session", "put", session[:8], "tool", "bin/tool")
    assert "could not be written" in cli("session", "put", session, "tool", "bin", check=False).err
    cli("run", "--session", session, "-l", "bash", input="bin/tool")
    assert cli("session", "get", session, "made").stdout == b"\xff"
    assert cli("shell", session, input="x = int(open('given').read())").out == ""
    plotted = cli("run", "-s", session, "plot.py", "-t", "60")
    assert (plotted.out.splitlines()[0], "runmoat displays" in plotted.err) == ("1", True)
    assert cli("displays", "last", "--save", "out").out.split() == ["out/1.txt", "out/2.txt", "out/2.png"]
    assert (tmp_path / "out/2.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in cli("displays", "last", "--save", "out", check=False).err
    assert "image/png" in cli("displays", "last").out and "image/png" in cli("show", "last").out
    assert "is not a session" in cli("shell", "last", check=False).err
    cli("session", "close", session)
    cli("logs", "--follow", session)
    assert "has ended" in cli("shell", session, input="1", check=False).err


def test_input_by_commands(cli, tmp_path):
    (tmp_path / "cat.sh").write_text("cat")
    assert cli("run", "-i", "cat.sh", input=b"x" * 200000).stdout == b"x" * 200000
    run_id = cli("submit", "--interactive", "cat.sh").out.strip()
    cli("send", run_id, "a line")
    cli("send", run_id, "--end")
    assert cli("logs", "--follow", run_id).out == "a line\n"


def test_the_shell_is_not_stuck_at_a_stray_bracket_and_says_where_a_line_went(terminal, cli):
    script = """"it's".replace(/'/g, "")\n/[(]/.test("(")\n\n\n[ // it's\n1]\n"""
    assert cli("shell", "-l", "js", input=script).out == "'its'\ntrue\n[ 1 ]\n"
    shell = terminal("shell")
    shell.expect(">>> ")
    shell.type("import sys; sys.stdin.readline()\n")
    time.sleep(1)
    shell.type("x = 1\n")
    shell.expect("goes to the running cell as its input")


def test_a_sessions_edits_can_be_applied_to_its_folder(cli, tmp_path):
    folder = tmp_path / "project"
    (folder / "old").mkdir(parents=True)
    for name in "edited", "old/gone", "moved":
        (folder / name).write_text(name)
    session = cli("session", "open", "-l", "bash", "--dir", folder).out.strip()
    for script in (
        "echo 1 >edited; rm -r old; echo >brief; mkdir new; mv moved new",
        "echo 2 >>edited; rm brief; ln -s edited link",
    ):
        cli("run", "-l", "bash", "--session", session, input=script)
    assert "+2" in cli("diff", session, "--patch").out
    cli("apply", session, "--yes", cwd=folder)
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*")) == ["edited", "link", "new", "new/moved"]
    assert ((folder / "link").read_text(), (folder / "new/moved").read_text()) == ("1\n2\n", "moved")
