"""A fault that is shorter than the lease, and longer than a program's time limit, is not blamed on the program."""

import signal
import time

from tests.chaos.checks import check_all
from tests.chaos.load import Load, poll
from tests.support.stack import processes_of

LIMIT_S = 4


def start(load, **named):
    """Returns the run, and a time by which its limit has passed."""
    run_id = load.submit(pause_ms=1500, timeout=f"{LIMIT_S} s", **named)
    poll(lambda: load.user.get(run_id).stdout, "the program prints")
    return run_id, time.monotonic() + LIMIT_S + 0.5


def test_a_program_that_ended_while_its_worker_was_frozen_has_not_timed_out(fleet):
    worker, load = fleet.start_worker(), Load(fleet)
    run_id, deadline = start(load)
    worker.process.send_signal(signal.SIGSTOP)
    assert processes_of(worker.id, b"main.sh")
    poll(lambda: not processes_of(worker.id, b"main.sh"), "the program ends", LIMIT_S - 1)
    poll(lambda: time.monotonic() > deadline, "its time limit has passed")
    assert load.user.get(run_id).status == "running"
    worker.process.send_signal(signal.SIGCONT)
    check_all(fleet, load)


def test_a_program_whose_output_could_not_be_stored_has_not_timed_out(fleet):
    fleet.start_worker()
    load = Load(fleet)
    # Its second half is more than a worker keeps unstored.
    _, deadline = start(load, lines=400000)
    fleet.server.stop()
    poll(lambda: time.monotonic() > deadline, "its time limit has passed")
    fleet.server.start()
    check_all(fleet, load)


def test_a_program_that_never_ends_still_times_out(fleet):
    worker, user = fleet.start_worker(), fleet.user()
    run_id = user.start("echo up; sleep 90", "bash", timeout="2 s")
    deadline = time.monotonic() + 3
    worker.process.send_signal(signal.SIGSTOP)
    poll(lambda: time.monotonic() > deadline, "its time limit has passed")
    worker.process.send_signal(signal.SIGCONT)
    assert user.wait(run_id, 30).status == "timed_out"
