"""Thousands of executions on three hosts, while workers and the database fail."""

import collections
import os
import random

from tests.chaos import faults
from tests.chaos.checks import check_all
from tests.chaos.load import SEED, Load, poll

EXECUTIONS = 2000
COSTLY = [faults.kill, faults.kill, faults.freeze, faults.partition, faults.partition_one_way]
COSTLY += [faults.long_restart, faults.long_crash, faults.kill_and_crash]
BRIEF = [faults.restart, faults.crash] * 2


def test_every_run_ends_with_one_right_result(fleet, record_property):
    workers = fleet.start_workers(3)
    assert len({os.readlink(f"/proc/{pid}/ns/net") for pid in ["self", *(w.process.pid for w in workers)]}) == 4
    fleet.start_notary()
    chance, schedule = random.Random(SEED), COSTLY + BRIEF
    chance.shuffle(schedule)
    losses, restarts = collections.Counter(), []

    with Load(fleet) as load:
        for number, fault in enumerate(schedule, 1):
            # The executions are spread over the faults, however fast the machine is.
            share = EXECUTIONS * number // (len(schedule) + 1)
            poll(lambda s=share: load.finished() >= s, f"{share} runs have ended", 600)
            lost, restart_s = faults.strike(fleet, load, fault, chance.choice(fleet.live_workers()))
            assert len(fleet.live_workers()) == 3
            losses[fault.__name__] += len(lost)
            restarts += [restart_s] if fault is faults.kill else []
        poll(lambda: load.finished() >= EXECUTIONS, f"{EXECUTIONS} runs have ended", 600)

    record_property("storm", f"seed {SEED}, {len(load.accepted)} executions, {len(schedule)} faults")
    record_property("attempts lost", f"{losses.total()} ({', '.join(f'{k} {n}' for k, n in losses.items())})")
    record_property("restart after a kill", ", ".join(f"{seconds:.1f} s" for seconds in restarts))
    check_all(fleet, load)
    assert all(losses[fault.__name__] > 0 for fault in COSTLY)
    assert max(restarts) < 20
    for service in fleet.workers + fleet.notaries:
        assert [line for line in service.log.read_text().splitlines() if not line.startswith("{")] == []
