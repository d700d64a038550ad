"""The primary dies, and its synchronous standby is promoted."""

import time

import pytest

from tests.chaos.checks import check_all
from tests.chaos.faults import all_leases_renewed
from tests.chaos.fleet import Fleet
from tests.chaos.load import Load, poll


@pytest.mark.parametrize("old_host", ["refuses", "is silent"])
def test_workers_and_the_notary_follow_a_failover(cleanup, old_host, record_property):
    fleet = Fleet(cleanup, standby=True)
    workers, notary = fleet.start_workers(3), fleet.start_notary()
    with Load(fleet) as load:
        load.goes_on()
        poll(lambda: notary.status().anchored > 20, "the notary anchors")
        running = load.occupy(workers[0], 4)
        if old_host == "is silent":
            fleet.server.host.cut()
        fleet.server.crash()
        fleet.standby.promote()
        promoted = time.monotonic()
        assert str(fleet.owner.value("select inet_server_addr()")) == fleet.standby.host.address
        all_leases_renewed(fleet)
        record_property(f"workers back when the old primary {old_host}", f"{time.monotonic() - promoted:.1f} s")
        load.goes_on()
    assert fleet.live_workers() == workers
    check_all(fleet, load)
    if old_host == "refuses":
        assert running not in [attempt.run_id for attempt in fleet.internals.lost_attempts()]
