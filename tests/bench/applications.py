"""What tenants and runs that wait cost a claim, and how soon an end is followed up."""

import itertools
import statistics
import time

from tests.bench.latency import timed
from tests.bench.scale import claim_ms, rate_for
from tests.support.bare_worker import BareWorker
from tests.support.internals import Internals
from tests.support.stack import wait_until

SUBMIT = (
    "select count(runmoat.submit('python', 'print(1)', tenant => (n %% %s)::text)) from generate_series(1, %s) as n"
)


def queued(stack, tenants, count):
    own = stack.new_database()
    user = own.user(max_queued=10**9, max_per_minute=10**6)
    user.rows(SUBMIT, tenants, count)
    own.owner.rows("analyze")
    return own, user, BareWorker(own)


def median_claims(workers, count, rounds):
    times = [[claim_ms(worker, count) for worker in workers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def tenants(database, count=40_000, pinned_s=30):
    sides = [queued(database.stack, number, count) for number in (1, 10_000)]
    for batch, rounds in (1, 300), (16, 100):
        one, many = median_claims([worker for _, _, worker in sides], batch, rounds)
        yield (
            f"a claim of {batch}: {one:.2f} ms with one tenant, {many:.2f} ms with 10000: {many / one:.2f}",
            many <= 2 * one,
        )
    for name, (own, _, worker) in zip(("one tenant", "10000"), sides, strict=True):
        with own.owner.connection.transaction():
            own.owner.rows("set transaction isolation level repeatable read")
            own.owner.rows("select count(*) from runmoat.holds")  # the first query takes the snapshot
            rates = [rate_for(worker, pinned_s / 6) for _ in range(4)]
        own.close()
        yield f"claims under a pinned snapshot, with {name}: {', '.join(f'{rate:.0f}' for rate in rates)}/s", None


def waiting(database, count=1_000_000):
    (plain, _, few), (own, user, many) = (queued(database.stack, 1, 2000) for _ in range(2))
    superuser = own.connect(database.stack.as_superuser(own.url))
    scheduled = user.submit("python", "1", start_at="tomorrow 23:59")
    following = user.submit("python", "1", after=scheduled)
    many.announce()
    for run_id in scheduled, following:
        Internals(superuser).copy_run(run_id, count // 2 - 1)
    superuser.rows("vacuum analyze")
    superuser.rows("checkpoint")
    low, high = median_claims([few, many], 1, 500)
    yield f"a claim: {low:.2f} ms with no run waiting, {high:.2f} ms with {count}: {high / low:.2f}", high <= 1.2 * low
    beats = [[timed(worker.heartbeat) for worker in (few, many)] for _ in range(200)]
    low, high = (statistics.median(column) for column in zip(*beats, strict=True))
    yield f"a heartbeat: {low:.2f} ms, and {high:.2f} ms: {high / low:.2f}", None
    plain.close()
    own.close()


def chain(database, length=50):
    user = database.user()
    with user.connection.transaction():
        ids = [user.submit("bash", "true")]
        while len(ids) < length:
            ids.append(user.submit("bash", "true", after=ids[-1], files_from=ids[-1]))
    wait_until(lambda: time.sleep(0.5) or user.get(ids[-1]).finished_at, "the chain ends")
    runs = [user.get(run_id) for run_id in ids]
    gap = statistics.median((b.started_at - a.finished_at).total_seconds() * 1000 for a, b in itertools.pairwise(runs))
    yield f"from the end of a run to the start of the one that follows it: {gap:.0f} ms", None
