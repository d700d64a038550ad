"""One user's hello over HTTP, while others do what could stall it."""

import concurrent.futures
import contextlib
import functools
import json
import multiprocessing
import statistics
import time

from tests.support.api import Api
from tests.support.stack import wait_until
from tests.support.wire import begin, finish, judge0_batch, peak_mib

HELLO = {"language": "python", "source": "print('hello')", "wait": True}
PAUSE_S = 0.05
LEAST_S = 4  # each nuisance is repeated, or kept up, for this long


def at_once(count, action):
    with concurrent.futures.ThreadPoolExecutor(count) as threads:
        return list(threads.map(lambda _: action(), range(count)))


def submit(user, count, language, source, seconds=100):
    query = "select runmoat.submit(%s, %s, timeout => %s::interval) from generate_series(1, %s)"
    user.rows(query, language, source, f"{seconds} s", count)


def drain(user):
    return user.row("call runmoat.wait_all('{}', '10 min')")


def count_printing(user):
    return user.value("select count(*) from runmoat.runs where status = 'running' and stdout <> ''")


# Each of these sets its scene, and yields a function that is the nuisance.


def open_transaction(user, api):
    request = {"language": "bash", "source": "true", "idempotency_key": "k"}
    with user.connection.transaction(force_rollback=True):
        user.submit("bash", "true", idempotency_key="k")
        yield lambda: at_once(40, lambda: finish(begin(api, "POST", "/v1/runs", request)))


def huge_numbers(user, api):
    body = b'{"language": "bash", "source": "true", "labels": {"a": [%s]}}' % b",".join([b"1e131071"] * 1000)
    yield lambda: (at_once(8, lambda: finish(begin(api, "POST", "/v1/runs", body))), time.sleep(0.2))


def deep_label(user, api):
    body = b'{"language": "bash", "source": "true", "labels": {"a": %s}}' % (b"[" * 1000 + b"]" * 1000)
    yield lambda: (at_once(8, lambda: finish(begin(api, "POST", "/v1/runs", body))), time.sleep(0.2))


def unread_answers(user, api):
    run = user.run("bash", "head -c 8388608 /dev/zero | tr '\\0' x")

    def ask():
        with contextlib.ExitStack() as held:
            for _ in range(40):
                held.enter_context(begin(api, "GET", f"/v1/runs/{run.id}"))
            time.sleep(LEAST_S)

    yield ask


def large_source(user, api):
    body = json.dumps({"language": "python", "source": "#" * (79 << 20)}).encode()
    yield lambda: finish(begin(api, "POST", "/v1/runs", body))


def bad_key(user, api):
    body = b" " * (79 << 20)
    yield lambda: (finish(begin(api, "POST", "/v1/runs", body, secret="rmk_bad")), time.sleep(0.2))


def shared_zip(user, api):
    batch = judge0_batch({"zeros": bytes(32 << 20)}, 20)

    def send():
        assert finish(begin(api, "POST", "/submissions/batch", batch))[0] == 201
        drain(user)

    yield send


def large_results(user, api):
    yield lambda: (submit(user, 60, "bash", "truncate -s 32M f"), drain(user))


def spinners(user, api):
    submit(user, 2, "python", "print('up')\nwhile 1: pass", 120)
    wait_until(lambda: count_printing(user) > 0, "one spins")
    yield lambda: time.sleep(1)


def sleepers(user, api):
    submit(user, 256, "bash", "echo up; sleep 119", 120)
    wait_until(lambda: count_printing(user) > 240, "they sleep", 100)
    yield lambda: time.sleep(1)


def memory_grabbers(user, api):
    def grab():
        submit(user, 40, "python", "import time\ntime.sleep(2)\nx = b'x' * (250 << 20)\ntime.sleep(0.2)")
        done = drain(user)
        assert done.succeeded == done.total, user.rows("select status, reason from runmoat.runs where reason <> ''")

    yield grab


NUISANCES = {
    "40 repeats of a submit whose transaction is open": open_transaction,
    "labels of 1,000 numbers such as 1e131071": huge_numbers,
    "a label nested 1,000 deep": deep_label,
    "40 answers of an 8 MiB output, never read": unread_answers,
    "a source of 79 MiB": large_source,
    "79 MiB with a bad key": bad_key,
    "a Judge0 batch of 20 with one zip of 32 MiB": shared_zip,
    "60 runs that leave 32 MiB": large_results,
    "2 endless loops": spinners,
    "256 sleepers": sleepers,
    "40 programs that sleep and then take 250 MiB": memory_grabbers,
}


def say_hello(url, secret, commands):
    """In a process of its own, so that the nuisances' threads do not delay it. It times hellos between two commands."""
    api = Api(url, secret)
    while commands.recv():
        times, failures = [], 0
        while not commands.poll(PAUSE_S):
            began = time.perf_counter()
            failures += api.http.post("/v1/runs", json=HELLO).json().get("stdout") != "hello\n"
            times.append((time.perf_counter() - began) * 1000)
        commands.recv()
        commands.send((times, failures))


def beside(hellos, actions):
    """Returns the hellos' times and failures, and the longest that one action took."""

    def keep_up(action):
        began, took = time.monotonic(), []
        while time.monotonic() < began + LEAST_S:
            took.append(time.monotonic())
            action()
            took[-1] = time.monotonic() - took[-1]
        return statistics.median(took)

    hellos.send(True)
    with concurrent.futures.ThreadPoolExecutor(len(actions)) as threads:
        seconds = max(threads.map(keep_up, actions))
    hellos.send(True)
    return *hellos.recv(), seconds


def measure(database, name, nuisances):
    """Each has a new worker and bridge, so that their peaks of memory are its own."""
    own = database.stack.new_database()
    worker, bridge = own.start_worker(pool_size=4, memory_total_mb=1200), own.start_bridge()
    hellos, theirs = multiprocessing.Pipe()
    secret = own.user().value("select runmoat.create_key()")
    greeter = multiprocessing.get_context("spawn").Process(target=say_hello, args=(bridge.url, secret, theirs))
    greeter.start()
    quiet = functools.partial(time.sleep, 1)
    alone = statistics.median(beside(hellos, [quiet])[0][10:])
    with contextlib.ExitStack() as scenes:
        actions = []
        for nuisance in nuisances:
            user = own.user()
            actions.append(scenes.enter_context(contextlib.contextmanager(nuisance)(user, Api.of(bridge.url, user))))
        times, failures, seconds = beside(hellos, actions)
    hellos.send(False)
    greeter.join()
    peaks = peak_mib(bridge), peak_mib(worker)
    own.close()
    median, slow = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[18]
    return (
        f"beside {name} ({seconds:.1f} s): {len(times)} hellos, {failures} failed; median {median / alone:.2f} of "
        f"{alone:.1f} ms alone, 95th percentile {slow / alone:.1f}; "
        f"bridge {peaks[0]:.0f} MiB, worker {peaks[1]:.0f} MiB",
        failures == 0 and median <= 3 * alone and max(peaks) < 256,
    )


def neighbours(database):
    for name, nuisance in NUISANCES.items():
        yield measure(database, name, [nuisance])
    yield measure(database, "all of them, each from another user", NUISANCES.values())
