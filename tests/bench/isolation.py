"""Nested sandboxes beside "isolation": "container". Each has its own database and worker, and they take turns."""

import contextlib
import statistics
import time

from tests.bench.latency import HELLO, call, queue_rate, timed
from tests.support.stack import cgroups_of

ISOLATIONS = ("sandbox", "container")
SAME_WITHIN = 1.05  # "no slower" allows for how much two runs of one measure differ


@contextlib.contextmanager
def side_by_side(stack):
    """Yields a database and its worker for each isolation, which is that of the policy "default", so the pool's too."""
    with contextlib.ExitStack() as cleanup:
        sides = {}
        for isolation in ISOLATIONS:
            own = cleanup.enter_context(contextlib.closing(stack.new_database()))
            own.owner.rows(
                "select runmoat.update_policy('default', jsonb_build_object('isolation', %s::text))", isolation
            )
            sides[isolation] = own, own.start_worker(pool_size=4)
        yield sides


def medians(sides, rounds, measure):
    results = [[measure(own) for own, _ in sides.values()] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def full(sides, language, count, target):
    users = {own: own.user() for own, _ in sides.values()}

    def rate(own):
        time.sleep(1)  # the other worker is refilling its pool
        return queue_rate(users[own], count, language)

    nested, container = medians(sides, 3, rate)
    return (
        f"{language} hello, queue full: {nested:.0f}/s nested, "
        f"{container:.0f}/s in containers: {nested / container:.2f}",
        nested >= target * container,
    )


def paced(sides, language):
    source, rounds, pause = HELLO[language]
    users = {own: own.user() for own, _ in sides.values()}

    def milliseconds(own):
        time.sleep(pause)
        return timed(call, users[own], language, source)

    nested, container = medians(sides, rounds, milliseconds)
    return (
        f"{language} hello, paced: {nested:.1f} ms nested, {container:.1f} ms in containers: {nested / container:.2f}",
        nested <= container * SAME_WITHIN,
    )


def nesting(database):
    with side_by_side(database.stack) as sides:
        yield full(sides, "bash", 1000, 2)
        for language, count in ("python", 400), ("javascript", 100):
            yield paced(sides, language)
            yield full(sides, language, count, 1 / SAME_WITHIN)
        for isolation, (own, _) in sides.items():
            assert own.owner.value("select array_agg(distinct isolation) from runmoat.executions") == [isolation]


def containers_of(worker):
    return len(list(cgroups_of(worker.id)[0].glob("container-*")))


def principals(database, count=200):
    """Claims are paused while the principals are made, and submit their runs."""

    def seconds(own):
        own.owner.rows("select runmoat.pause()")
        for _ in range(count):
            user = own.user()
            user.submit("python", HELLO["python"][0])
            user.connection.close()
        began = time.perf_counter()
        own.owner.rows("select runmoat.resume()")
        while own.owner.value("select exists (select from runmoat.runs where finished_at is null)"):
            time.sleep(0.02)
        assert own.owner.value("select bool_and(stdout = e'hello\\n') from runmoat.runs")
        return time.perf_counter() - began

    with side_by_side(database.stack) as sides:
        _, worker = sides["sandbox"]
        time.sleep(2)
        before = containers_of(worker)
        nested, container = medians(sides, 3, seconds)
        yield (
            f"{count} principals with one Python hello each: {nested:.2f} s nested, {container:.2f} s in containers: "
            f"{nested / container:.2f}",
            nested <= container * SAME_WITHIN,
        )
        time.sleep(45)
        after = containers_of(worker)
        yield f"its worker had {before} containers before them, and {after} when 45 s had passed", after <= before
