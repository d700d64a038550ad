"""A steady stream of runs, and what each of them should give."""

import concurrent.futures
import itertools
import os
import random
import threading
import time

from tests.chaos.programs import SOURCES, right_result
from tests.support.stack import wait_until

SEED = int(os.environ.get("RUNMOAT_CHAOS_SEED", "1"))
RUNS_A_SECOND = 12
MOST_UNFINISHED = 60
LANGUAGES = {"bash": 80, "python": 12, "cpp": 6, "javascript": 2}


class Load:
    """Runs come while it is entered. Its methods are for the test's own thread."""

    def __init__(self, fleet):
        self.fleet = fleet
        self.user = fleet.user()
        self.numbers = itertools.count(1)
        self.accepted = {}
        self.stopping = threading.Event()

    def __enter__(self):
        self.thread = concurrent.futures.ThreadPoolExecutor(1)
        self.feeding = self.thread.submit(self.feed, self.fleet.connect(self.user.url))
        return self

    def __exit__(self, *failure):
        self.stopping.set()
        self.thread.shutdown()
        self.feeding.result()

    def submit(self, client=None, language="bash", lines=3, pause_ms=0, until=None, **named):
        number = next(self.numbers)
        args = [str(word) for word in (number, lines, pause_ms, until) if word is not None]
        named = {"args": args, "timeout": "100 s", "idempotency_key": str(number), **named}
        run_id = (client or self.user).submit(language, SOURCES[language], **named)
        self.accepted[run_id] = number, lines
        return run_id

    def feed(self, client):
        chance = random.Random(SEED)
        while not self.stopping.wait(3 / RUNS_A_SECOND):
            if client.value("select total - finished from runmoat.progress('{}')") >= MOST_UNFINISHED:
                continue
            for language in chance.choices(list(LANGUAGES), list(LANGUAGES.values()), k=3):
                lines = chance.choices([1, 30, 3000], [10, 10, 1])[0]
                self.submit(client, language, lines, chance.choice([0, 0, 50, 300, 1000]))

    def finished(self):
        return self.user.value("select finished from runmoat.progress('{}')")

    def goes_on(self, count=20):
        """Returns once this many runs that are yet to be submitted have ended."""
        query = "select count(finished_at) from runmoat.runs where queued_at > %s"
        since = self.fleet.now()
        poll(lambda: self.feeding.done() or self.user.value(query, since) >= count, f"{count} more runs end")
        assert not self.feeding.done(), self.feeding.result()

    def occupy(self, worker, seconds):
        """Returns a run that has printed on this worker, and has about this long to go."""
        placed = """select worker_id from runmoat.executions as e
                     where run_id = %s and exists (select from runmoat.output as o where o.run_id = e.run_id)"""
        for _ in range(200):
            until = int(time.time()) + seconds + 1
            run_id = self.submit(until=until, priority=1)
            ((worker_id,),) = poll(lambda r=run_id: self.user.rows(placed, r), "the run prints")
            if worker_id == worker.id and until - time.time() > seconds - 1:
                return run_id
        raise AssertionError("the worker takes no runs")

    def wrong_results(self):
        """Waits for every run that was accepted."""
        poll(lambda: self.user.value("select finished = total from runmoat.progress('{}')"), "all runs end")
        runs = self.user.rows("""select id, status, exit_code, stdout, stderr, reason,
                                        (select convert_from(after, 'UTF8') from runmoat.changes(id)) as token
                                   from runmoat.runs""")
        assert {run.id for run in runs} == self.accepted.keys(), "a run was lost, or made twice"
        return [
            (run.id, run.status, run.reason, run.stdout[:60], run.stderr[:200])
            for run in runs
            if run[1:5] != right_result(*self.accepted[run.id], run.token)
        ]


def poll(condition, what, seconds=120):
    """wait_until, at a pace that leaves the cores to the workers."""
    return wait_until(lambda: condition() or time.sleep(0.05), what, seconds)
