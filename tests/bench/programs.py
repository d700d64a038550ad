"""Our time for one run over the bare program's, with go-judge's beside it. All three take turns."""

import concurrent.futures
import contextlib
import dataclasses
import json
import os
import statistics
import time
import uuid
from pathlib import Path

from tests.bench.bare import bare
from tests.bench.go_judge import go_judge
from tests.bench.latency import timed
from tests.support.registry import Registry

AT_ONCE = os.cpu_count() + 1
COMMANDS = {"python": ("python3", "py"), "javascript": ("node", "js"), "bash": ("bash", "sh")}
HELLO = "print('hello')"
STANDARD = f"import json, re, collections, itertools, typing, heapq, dataclasses\n{HELLO}"


@dataclasses.dataclass
class Program:
    source: str
    language: str = "python"
    mode: str = "run"
    succeeds: bool = True
    name: str = "main"

    def __post_init__(self):
        command, extension = COMMANDS[self.language]
        self.files = {f"{self.name}.{extension}": self.source}
        self.argv = [f"/usr/bin/{command}", *(["-m", "pytest", "-q"] if self.mode == "test" else []), *self.files]


# The program; rounds, seconds between calls and the target when paced; runs and the target with the queue full.
ROWS = {
    "python": (Program(HELLO), (200, 0.04, 0.4), (600, 0.67)),
    "standard": (Program(STANDARD), (80, 0.04, 0.2), (300, 0.25)),
    "numpy": (Program(f"import numpy\n{HELLO}"), (40, 0.06, 0.15), None),
    "pandas": (Program(f"import pandas\n{HELLO}"), (20, 0.08, 0.1), (60, 0.1)),
    "pytest": (Program("def test_a():\n    assert 1 + 1 == 2", mode="test"), None, (60, 0.25)),
    "javascript": (Program("console.log('hello')", "javascript"), (40, 0.3, 0.1), (60, 1.1)),
    "bash": (Program("echo hello", "bash"), (100, 0.04, None), (1000, None)),
}


def verdict(what, times, target):
    """times has ours, the bare program's, and perhaps go-judge's. We are to be ahead of that in every row."""
    ours, baseline, *rival = times
    line = f"{what}: {ours:.1f} ms, bare {baseline:.1f} ms, ratio {ours / baseline:.2f}"
    line += "".join(f"; go-judge {theirs:.1f} ms, ratio {theirs / baseline:.2f}" for theirs in rival)
    checks = [ours <= theirs for theirs in rival] + ([ours <= target * baseline] if target else [])
    return line + (f"; target {target}" if target else ""), all(checks) if checks else None


def in_turns(measures, rounds, pause):
    """The median of each, after a few rounds that start templates and fill pools."""
    rows = []
    for _ in range(rounds + max(1, min(rounds // 4, 5))):
        rows.append([])
        for measure in measures:
            rows[-1].append(measure())
            time.sleep(pause if measure is measures[0] else pause / 4)
    return [statistics.median(column) for column in zip(*rows[-rounds:], strict=True)]


def paced(user, start, rival, program, rounds, pause, **named):
    def ours():
        assert user.call("call runmoat.run", program.language, program.source, **named).stdout == "hello\n"

    measures = [lambda: timed(ours), lambda: start([(program.argv,)]).result()]
    return in_turns(measures + [lambda: timed(rival.run, program.files, program.argv)] * bool(rival), rounds, pause)


def full(user, start, rival, programs, rounds=3):
    jobs = {"all": [{"language": p.language, "source": p.source, "mode": p.mode} for p in programs]}
    starts = [(program.argv, "", program.succeeds) for program in programs]

    def ours():
        labels = {"batch": uuid.uuid4().hex}
        user.rows(
            "select runmoat.submit(language, source, mode => mode, labels => %s)"
            "  from jsonb_to_recordset(%s -> 'all') as p (language text, source text, mode text)",
            labels,
            jobs,
        )
        assert user.row("call runmoat.wait_all(%s)", labels).succeeded == sum(p.succeeds for p in programs)

    def unconfined():
        size = max(1, len(starts) // 50)
        for future in [start(starts[first : first + size]) for first in range(0, len(starts), size)]:
            future.result()

    def theirs():
        with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as threads:
            list(threads.map(lambda p: rival.run(p.files, p.argv, "", p.succeeds), programs))

    sides = [ours, unconfined, theirs][: 2 + bool(rival)]
    return in_turns([lambda side=side: timed(side) / len(programs) for side in sides], rounds, 0.5)


def row(name, database):
    program, when_paced, when_full = ROWS[name]
    user = database.user()
    with go_judge(database.stack) as rival:
        if when_paced:
            with bare(database, program.files) as start:
                yield verdict(f"{name}, paced", paced(user, start, rival, program, *when_paced[:2]), when_paced[2])
        if when_full:
            with bare(database, program.files, AT_ONCE) as start:
                # Node's three times are closer together than two runs of one of them are, so it takes more rounds.
                times = full(user, start, rival, [program] * when_full[0], 9 if name == "javascript" else 3)
                yield verdict(f"{name}, queue full", times, when_full[1])


def stdin_cases(database, count=100):
    program, user = Program("print(sum(map(int, input().split())))"), database.user()
    problem = {"cases": [{"stdin": f"{n} 1", "expected_stdout": str(n + 1)} for n in range(count)]}
    inputs = [case["stdin"] for case in problem["cases"]]

    def ours():
        assert user.call("call runmoat.run", "python", program.source, grade=problem).status == "succeeded"

    with go_judge(database.stack) as rival, bare(database, program.files) as start:
        measures = [lambda: timed(ours), lambda: start([(program.argv, text) for text in inputs]).result()]
        measures += [lambda: sum(timed(rival.run, program.files, program.argv, text) for text in inputs)] * bool(rival)
        yield verdict(f"a Python solution on {count} cases", in_turns(measures, 5, 0.2), 0.5)


def corpus(database):
    if not os.environ.get("CORPUS"):
        yield "the corpus is skipped: CORPUS names no file", None
        return
    records = [json.loads(line) for line in Path(os.environ["CORPUS"]).read_text().splitlines() if line]
    programs = [
        Program(record["source"], succeeds=record["statuses"] == ["succeeded"], name=f"program_{number}")
        for number, record in enumerate(records)
        if record["language"] == "python" and record["statuses"] in (["succeeded"], ["failed"])
    ]
    files = {name: text for program in programs for name, text in program.files.items()}
    with go_judge(database.stack) as rival, bare(database, files, AT_ONCE) as start:
        yield verdict(f"{len(programs)} Python programs in a batch", full(database.user(), start, rival, programs), 0.5)


def variants(database):
    """None of these is the command of a pre-started interpreter."""
    with contextlib.closing(database.stack.new_database()) as own, Registry() as registry:
        registry.wheel("lib", "1.0")
        own.start_worker(pool_size=4, **registry.settings)
        user = own.user(packages={"python": "any"})
        for program, rounds, pause, packages in (
            (Program(STANDARD), 30, 0.04, ["lib"]),
            (ROWS["javascript"][0], 8, 0.3, []),
        ):
            options = {
                **{"args": ["a"], "files": {"data.txt": "1"}, "env": {"NAME": "value"}},
                **{"entry": "other" + Path(*program.files).suffix, "memory_mb": 128, "packages": packages},
            }
            with bare(own, program.files) as start:
                for name in filter(options.get, options):
                    times = paced(user, start, None, program, rounds, pause, **{name: options[name]})
                    yield verdict(f"{program.language} with {name}, paced", times, None)
