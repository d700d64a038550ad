"""A program's input is a file, and none of its output is lost."""

import random

import pytest

STAT = "#include <cstdio>\n#include <sys/mman.h>\n#include <sys/stat.h>\n"
READING = {
    "python: by its size": ("python", "import os; os.write(1, os.read(0, os.fstat(0).st_size))"),
    "python: twice": ("python", "import sys; sys.stdin.read(); sys.stdin.seek(0); print(input())"),
    "python: by name": ("python", "import os; print(open(os.path.realpath('/dev/stdin')).read(), end='')"),
    "javascript: by its size": (
        "js",
        "const fs = require('fs'), all = Buffer.alloc(fs.fstatSync(0).size); fs.readSync(0, all); fs.writeSync(1, all)",
    ),
    "javascript: whole, after the stream was opened": (
        "js",
        "process.stdin.isTTY; process.stdout.write(require('fs').readFileSync(0))",
    ),
    "javascript: by lines": ("js", "require('readline').createInterface(process.stdin).on('line', console.log)"),
    "cpp: mapped": (
        "cpp",
        STAT + "int main() { struct stat s; fstat(0, &s);\n"
        "fwrite(mmap(0, s.st_size, PROT_READ, MAP_PRIVATE, 0, 0), 1, s.st_size, stdout); }",
    ),
    "bash: a part, and then the rest": ("bash", "[ -f /dev/stdin ] && head -c 2 && cat"),
}


@pytest.mark.parametrize(("language", "source"), READING.values(), ids=READING)
def test_input_is_a_file(alice, language, source):
    assert alice.output(language, source, stdin="4 5 6\n") == "4 5 6\n"


def test_input_arrives_exactly_up_to_its_limit(alice):
    data = random.Random(1).randbytes(4 << 20)
    assert alice.run("bash", "cat", stdin_raw=data).stdout_raw == data
    assert alice.output("bash", "cat", stdin="a\\n\r\nb") == "a\\n\r\nb"
    assert alice.output("bash", "wc -c; ! echo x >>/dev/stdin") == "0\n"


def test_input_is_not_counted_as_the_programs_memory(alice):
    run = alice.run("bash", "cat | wc -c", stdin="x" * (16 << 20), memory_mb=12)
    assert (run.stdout, run.peak_memory_bytes < 12 << 20) == (f"{16 << 20}\n", True), run.reason


MILLION = "'x'.repeat(1e6)"
WRITING = {
    "javascript: then exits": ("js", f"process.stdout.write({MILLION}); console.error({MILLION}); process.exit(0)"),
    "javascript: then is killed": (
        "js",
        f"console.log({MILLION}); console.error({MILLION}); process.kill(process.pid, 9)",
    ),
    "javascript: to the descriptor": (
        "js",
        f"process.stdout, process.stderr; for (const fd of [1, 2]) require('fs').writeSync(fd, {MILLION})",
    ),
    "javascript: through a child": (
        "js",
        "process.stdout, process.stderr; require('child_process').spawnSync('python3', ['-c', "
        "'import os; [os.write(fd, b\"x\" * 10**6) for fd in (1, 2)]'], {stdio: 'inherit'})",
    ),
    "bash: through node": ("bash", f'node -e "console.log({MILLION}); console.error({MILLION}); process.exit()"'),
    "python: having asked not to block": (
        "python",
        "import os, fcntl\nos.set_blocking(1, False); fcntl.fcntl(2, fcntl.F_SETFL, os.O_NONBLOCK)\n"
        "for fd in 1, 2: os.write(fd, b'x' * 10**6)",
    ),
    "python: between signals": (
        "python",
        "import signal, sys\nsignal.signal(signal.SIGALRM, lambda *a: 0); signal.setitimer(0, 1e-4, 1e-4)\n"
        "print('x' * 10**6); print('x' * 10**6, file=sys.stderr); signal.setitimer(0, 0)",
    ),
}


@pytest.mark.parametrize(("language", "source"), WRITING.values(), ids=WRITING)
def test_all_that_was_written_is_kept(alice, language, source):
    run = alice.run(language, source)
    assert (run.stdout.count("x"), run.stderr.count("x")) == (10**6, 10**6), run.stderr[-300:]


def test_other_descriptors_can_still_be_made_not_to_block(alice):
    source = "import os\nr, w = os.pipe(); os.set_blocking(w, False); print(os.write(w, bytes(10**6)) < 10**6)"
    assert alice.output("python", source) == "True\n"


SPIN = "for (volatile int i = 1; i;); }"
IOSTREAM = "#include <cstdio>\n#include <iostream>\nint main() { "
UNFLUSHED = {
    "python: a line": ("python", "print('so far')\nwhile True: pass", "so far\n"),
    "python: bytes": ("python", "import sys; sys.stdout.buffer.write(b'so far\\n')\nwhile True: pass", "so far\n"),
    "python: a prompt": ("python", "input('so far')\nwhile True: pass", "so far"),
    "javascript": ("js", "process.stdout.write('so far'); for (;;);", "so far"),
    "bash": ("bash", "printf 'so far'; sleep 900", "so far"),
    "cpp: a prompt": ("cpp", IOSTREAM + 'printf("so far"); getchar(); ' + SPIN, "so far"),
    "cpp: a line, unsynchronised": (
        "cpp",
        IOSTREAM + 'std::ios::sync_with_stdio(false); std::cin.tie(0); std::cout << "so " << "far" << \'\\n\'; ' + SPIN,
        "so far\n",
    ),
}


@pytest.mark.parametrize(("language", "source", "expected"), UNFLUSHED.values(), ids=UNFLUSHED)
def test_output_is_live_and_survives_a_kill(alice, language, source, expected):
    run_id = alice.start(source, language, timeout="100 s", stdin="\n")
    assert alice.get(run_id).status == "running"
    alice.rows("select runmoat.cancel(%s)", run_id)
    run = alice.wait(run_id)
    assert (run.status, run.stdout) == ("cancelled", expected)


COUNTING_WRITES = {
    "python": "import sys\nfor n in range(100): print(n, n, n)\nsys.stdout.flush(); sys.stderr.write(open('/proc/self/io').read())",
    "cpp": "#include <fstream>\n" + IOSTREAM + "for (int n = 0; n < 100; n++) std::cout << n << ' ' << n << '\\n';\n"
    'std::cout.flush(); std::cerr << std::ifstream("/proc/self/io").rdbuf(); }',
}


@pytest.mark.parametrize("language", COUNTING_WRITES)
@pytest.mark.parametrize(("profile", "expected"), [("default", 10), ("fast", 0)])
def test_a_line_takes_one_write_and_under_fast_a_block_does(alice, language, profile, expected):
    counts = alice.run(language, COUNTING_WRITES[language], profile=profile).stderr
    assert int(counts.split("syscw:")[1].split()[0]) // 10 == expected
