"""A forked interpreter against a new one: the same program must give the same result under either isolation."""

import random
import re

import pytest

MODULES = [
    *("json", "json.decoder", "re", "collections", "collections.abc", "itertools", "typing", "heapq", "dataclasses"),
    *("random", "decimal", "fractions", "threading", "traceback", "importlib", "inspect", "datetime", "copy", "enum"),
    *("warnings", "csv", "unittest", "logging", "string", "statistics"),
]
# A workspace's own modules, with the names of the image's.
FILES = [
    {},
    {},
    {"json.py": "print('own json')"},
    {"copy.py": "print('own copy')\ndef deepcopy(x): return x"},
    {"numpy/__init__.py": "print('own numpy')"},
    {"lib/heapq.py": "print('own heapq')"},
    {"helper.py": "import os; os.environ['NUMPY_MADVISE_HUGEPAGE'] = '0'; print('helper')"},
]
VARIABLES = [{}, {}, {"NAME": "value"}, {"TZ": "Asia/Tokyo"}, {"PYTHONOPTIMIZE": "1"}, {"NUMPY_MADVISE_HUGEPAGE": "0"}]
LOOKS = {
    "modules": "import sys; print(sorted(name for name in sys.modules if not name.startswith(('numpy', 'pandas'))))",
    "order": "import sys; print([name for name in sys.modules if name in ('re', 'json', 'enum', 'typing', 'heapq')])",
    "submodules": "import importlib, collections; print(hasattr(importlib, 'util'), hasattr(importlib, 'machinery'))",
    "main": "import sys; print(sorted(globals()), __file__, __spec__, __loader__.path, sys.argv, sys.orig_argv, sys.path)",
    "flags": "import sys; print(sys.flags, sys._xoptions, sys.executable, __debug__, len(sys.meta_path))",
    "environment": "import os, subprocess; print(os.environ, flush=True); subprocess.run(['env'])",
    "time zone": "import time; print(time.tzname, time.localtime(0))",
    "streams": "import sys; print(sys.stdin, sys.stdout, sys.stdout.line_buffering, sys.stdin.seekable(), input())",
    "process": "import os; print(os.getppid(), os.getsid(0) == os.getpid(), os.getcwd(), os.umask(0o22), "
    "os.listdir('/proc/self/fd'), open('/proc/self/cmdline', 'rb').read(), open('/proc/self/oom_score_adj').read())",
    "limits": "import resource; print([resource.getrlimit(kind) for kind in range(16) if kind != resource.RLIMIT_NPROC])",
    "seed": "import random; random.seed(4); print(random.random())",
    "warning": "import warnings; warnings.warn('w'); warnings.warn('d', DeprecationWarning); print(len(warnings.filters))",
    "signals": "import signal, os; print([signal.getsignal(n) for n in range(1, 32)], signal.pthread_sigmask(0, []))\n"
    "signal.signal(signal.SIGUSR1, lambda *_: print('caught')); os.kill(os.getpid(), signal.SIGUSR1)",
    "depth": "def depth(n):\n    try:\n        return depth(n + 1)\n    except RecursionError:\n        return n\n"
    "print(depth(0))",
    "deep in C": "import sys, functools, threading; sys.setrecursionlimit(10**6)\n"
    "down = functools.cache(lambda n: n and down(n - 1) + 1)\n"
    "thread = threading.Thread(target=lambda: print(down(2000))); thread.start(); thread.join(); print(down(4000))",
    "stack": "import traceback; traceback.print_stack()",
    "thread": "import threading; print(threading.current_thread().name, threading.main_thread().native_id == "
    "threading.get_native_id(), threading.active_count())",
    "own path": "import sys; sys.path.insert(0, 'lib'); import heapq; print(heapq.__file__)",
    "blocked": "import sys; sys.modules['textwrap'] = None\ntry:\n    import textwrap\nexcept ImportError as e:\n    print(e)",
    "finder": "import sys\nclass No:\n    def find_spec(name, *_):\n        if name == 'bisect': raise ImportError('no')\n"
    "sys.meta_path.insert(0, No)\ntry:\n    import bisect\nexcept ImportError as e:\n    print(e)\nsys.meta_path.pop(0)",
    "again": "import sys, string; first = sys.modules.pop('string'); import string; print(first is string)",
    "patch": "import math; real, math.fsum = math.fsum, len; import statistics; print(statistics.fsum); math.fsum = real",
    "guard": "import builtins; real, seen = __import__, set()\n"
    "builtins.__import__ = lambda *a, **k: seen.add(a[0]) or real(*a, **k)\n"
    "import fractions; builtins.__import__ = real; print(sorted(seen))",
    "missing": "import importlib.util; print(importlib.util.find_spec('fractions').origin)",
}
ENDINGS = {
    "plain": "pass",
    "code": "raise SystemExit(3)",
    "large code": "raise SystemExit(259)",
    "message": "import sys; sys.exit('bye')",
    "exception": "def fail(): return 1 / 0\nfail()",
    "import error": "import json.nothing",
    "interrupt": "raise KeyboardInterrupt",
    "signal": "import os; os.abort()",
    "hook": "import sys; sys.excepthook = lambda *_: sys.exit(9); 1 / 0",
    "atexit": "import atexit; atexit.register(print, 'first'); atexit.register(lambda: print('__file__' in globals()))",
    "finaliser": "class A:\n    def __del__(self): print('freed')\na = A(); b = A(); b.me = b",
    "callback": "import weakref\nclass A: pass\na = A(); r = weakref.ref(a, lambda _: print('gone'))",
    "generator": "def g():\n    try:\n        yield\n    finally:\n        print('closed')\ni = g(); next(i)",
    "open file": "f = open('left.txt', 'w'); f.write('unflushed')",
    "patched": "import os; os.path.exists = lambda _: True\nlast = type('A', (), {'__del__': lambda _: print('freed')})()",
    "no newline": "print('tail', end='')",
    "own stdout": "import sys, io; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('late')",
    "closed stdout": "import os; print('lost', end=''); os.close(1)",
    "C output": "import ctypes; ctypes.CDLL(None).printf(b'from C')",
    "thread": "import threading, time; threading.Thread(target=lambda: (time.sleep(0.05), print('joined'))).start()",
    "fork": "import os\nif os.fork(): os.wait()\nprint('twice')",
}
POOL = """
import multiprocessing
def square(n): return n * n
if __name__ == '__main__':
    with multiprocessing.get_context(%r).Pool(2) as pool:
        print(pool.map(square, range(4)))
"""


@pytest.fixture
def both(db):
    """Runs a program in each way, requires the same result, and returns whether the first way was a fork."""
    nested, plain = db.user(), db.user(isolation="container")
    nested.run("python", "pass")  # a principal's first run gets no template

    def result(user, run_id):
        run = user.wait(run_id)
        files = {path: tuple(change) for path, change in user.changes(run_id).items()}
        return run.status, run.exit_code, run.signal, run.stdout, re.sub("0x[0-9a-f]+", "", run.stderr), files

    def compare(source, **named):
        # An argument keeps the plain run from a pre-started interpreter.
        named = {"args": ["an argument"], "stdin": "a line\n"} | {name: value for name, value in named.items() if value}
        ids = [user.submit("python", source, **named) for user in (nested, plain)]
        assert result(nested, ids[0]) == result(plain, ids[1]), (source, named)
        return nested.value("select forked from runmoat.executions where run_id = %s", ids[0])

    return compare


def test_each_thing_that_a_fork_could_get_wrong(both):
    for source in [*LOOKS.values(), *ENDINGS.values(), "print(", "x = 'é' + 1"]:
        assert both(source), source


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_process_pools(both, method):
    assert both(POOL % method)


@pytest.mark.parametrize("seed", range(4))
def test_seeded_programs(both, seed):
    chance, forked = random.Random(seed), []
    for _ in range(15):
        first = chance.choice([[], [], [], ["numpy"], ["helper", "numpy"], ["os", "pandas"]])
        files = chance.choice(FILES) | (FILES[-1] if "helper" in first else {})
        steps = [f"import {name}" for name in chance.sample(MODULES, 4)] + chance.sample(list(LOOKS.values()), 3)
        chance.shuffle(steps)
        source = "\n".join([*(f"import {name}" for name in first), *steps, chance.choice(list(ENDINGS.values()))])
        options = {"profile": chance.choice(["default", "fast"]), "entry": chance.choice(["main.py", "app/start.py"])}
        forked.append(both(source, files=files, env=chance.choice(VARIABLES), **options))
    assert True in forked and False in forked


HUGE_PAGES = "print(numpy._core.multiarray._get_madvise_hugepage())"


@pytest.mark.parametrize(
    ("source", "named", "is_forked"),
    [
        (f'"""A docstring."""\n# and a comment\nimport os, numpy\n{HUGE_PAGES}', {"env": {"NAME": "value"}}, True),
        (f"\ufeffimport numpy\r\n{HUGE_PAGES}\r\n", {"files": {"data.csv": "1"}, "memory_mb": 64}, True),
        (f"import numpy\n{HUGE_PAGES}", {"env": {"NUMPY_MADVISE_HUGEPAGE": "0"}}, False),
        (f"import os\nos.environ['NUMPY_MADVISE_HUGEPAGE'] = '0'\nimport numpy\n{HUGE_PAGES}", {}, False),
        (f"import helper\nimport numpy\n{HUGE_PAGES}", {"files": FILES[-1]}, False),
        ("import numpy", {"files": {"numpy/__init__.py": "print('own')"}}, False),
        ("import pandas", {"files": {"random.py": "print('own')"}}, False),
        ("import sys\n'import numpy'\nprint('numpy' in sys.modules)", {}, False),
        ("import json, dataclasses", {"files": {"json.py": "print('own')", "inspect.py": "print('own too')"}}, True),
        ("import random; random.randint(1, 1)", {"entry": "random.py"}, True),
        ("import numpy", {"files": {"numbers.txt": "1"}}, True),
        ("print(hash('a'))", {"env": {"PYTHONHASHSEED": "1"}}, False),
        ("import pandas; pandas.DataFrame({'a': [1]}).to_csv('a.csv'); print(pandas.read_csv('a.csv'))", {}, True),
    ],
)
def test_a_fork_takes_only_what_it_can_run_the_same(both, source, named, is_forked):
    assert both(source, **named) == is_forked


def test_a_program_that_freezes_its_objects_still_has_its_files_flushed(alice):
    for _ in range(2):
        run = alice.run("python", "import gc; f = open('left.txt', 'w'); f.write('unflushed'); gc.freeze()")
    assert alice.changes(run.id)["left.txt"].after == b"unflushed"


def test_no_two_forks_draw_the_same_random_numbers(db):
    user = db.user()
    for modules, draws in [
        ("import random, uuid, tempfile", "random.random(), uuid.uuid4(), tempfile.mktemp()"),
        ("import numpy, random", "random.random(), numpy.random.rand(), numpy.random.default_rng().random()"),
    ]:
        runs = [user.run("python", f"{modules}\nprint({draws})") for _ in range(4)]
        assert len({word for run in runs for word in run.stdout.split()}) == 12
    samples = {user.output("python", "import pandas\nprint(pandas.Series(range(10**5)).sample(3))") for _ in range(3)}
    assert len(samples) == 3 and user.value("select count(*) from runmoat.executions where forked") >= 9
