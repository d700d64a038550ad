"""Notifications that are lost, and ones that are forged."""

import concurrent.futures
import threading
import time

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll

SLEEPER = {"source": "echo up; sleep 90", "language": "bash", "timeout": "100 s"}


def test_a_cancel_that_is_sent_while_the_listener_reconnects_is_obeyed(fleet, proxy):
    fleet.start_worker(database_url=proxy.url(fleet.worker_url))
    user, superuser = fleet.user(), fleet.connect(fleet.server.url)
    sessions = "select 1 from pg_stat_activity where application_name = 'runmoat worker'"
    with Load(fleet) as load:
        running = user.start(**SLEEPER)
        proxy.refusing = True
        poll(lambda: proxy.refused and not superuser.rows(sessions), "the worker is trying to reconnect")
        queued = user.submit(**SLEEPER)
        assert user.rows("select runmoat.cancel(id) from runmoat.runs") == [(True,), (True,)]
        proxy.refusing = False
        assert user.wait(running, 10).reason == "Cancelled while it was running."
        assert user.wait(queued, 10).reason == "Cancelled while it was queued."
        load.goes_on()
    check_all(fleet, load)
    assert running not in [attempt.run_id for attempt in fleet.internals.lost_attempts()]


def test_a_flood_of_forged_notifications_cancels_nothing_and_costs_little(fleet, proxy, cleanup, record_property):
    fleet.start_worker(database_url=proxy.url(fleet.worker_url))
    user, forger, stopping = fleet.user(), fleet.connect(fleet.login()), threading.Event()
    target, sent = user.start(**SLEEPER), 0

    def flood():
        nonlocal sent
        while not stopping.is_set():
            sent += forger.value(
                """select count(pg_notify(channel, payload))
                     from unnest(array['runmoat_queue', 'runmoat_cancel']) as channel,
                          unnest(array['', %s, repeat('x', 7999)]) as payload""",
                str(target),
            )

    flooding = cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(1)).submit(flood)
    cleanup.callback(stopping.set)
    before, began = proxy.calls.copy(), time.monotonic()
    poll(lambda: flooding.done() or (sent > 10000 and time.monotonic() > began + 3), "the flood has lasted")
    calls, seconds = proxy.calls - before, time.monotonic() - began
    record_property("flood", f"{sent} notifications in {seconds:.1f} s brought {dict(calls)}")
    assert seconds < calls["heartbeat"] <= 11 * seconds + 3
    assert seconds < calls["claim"] <= 80 * seconds + 16

    with Load(fleet) as load:
        load.goes_on()
    assert user.get(target).status == "running"
    user.rows("select runmoat.cancel(%s)", target)
    assert user.wait(target, 10).status == "cancelled"
    stopping.set()
    flooding.result()
    check_all(fleet, load)
    assert fleet.internals.lost_attempts() == []
