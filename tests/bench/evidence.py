import json
import os
import subprocess
import time

from tests.bench.latency import timed
from tests.support.internals import Internals
from tests.support.stack import BINARY, wait_until


def verify(database, events=1_000_000):
    stack = database.stack
    own = stack.new_database()
    worker, user = own.start_worker(), own.user()
    user.run("python", "print('hello')")
    worker.stop()
    superuser = own.connect(stack.as_superuser(own.url))
    Internals(superuser).copy_only_run_with_evidence(events // 3)
    notary = own.start_notary()
    seconds = timed(wait_until, lambda: time.sleep(0.5) or own.internals.is_all_sealed(), "all is sealed", 900) / 1000
    yield f"sealing {events} events: {events / seconds:.0f}/s", None

    superuser.rows("vacuum analyze")
    superuser.rows("checkpoint")
    delays = []
    for _ in range(5):
        run_id = user.submit("cobol", "x", on_refusal="record")
        delays.append(timed(wait_until, lambda r=run_id: user.value("select runmoat.receipt(%s)", r), "it is sealed"))
    yield f"from commit to a signed checkpoint, worst of 5: {max(delays) / 1000:.1f} s", max(delays) < 5000

    notary.settle()
    environment = stack.environment(**notary.settings | {"database_url": notary.auditor.url})
    began = time.perf_counter()
    with subprocess.Popen(
        [BINARY, "audit", "verify", "--json"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        peak_kb = 0
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            with open(f"/proc/{process.pid}/status") as status:
                peak_kb = max([peak_kb] + [int(line.split()[1]) for line in status if line.startswith("VmHWM")])
            time.sleep(0.02)
        report = json.load(process.stdout)
    rate = report["events"] / (time.perf_counter() - began)
    own.close()
    assert report["faults"] == [] and report["anchored"] >= events
    line = f"audit verify, {report['events']} events: {rate:.0f}/s, in {peak_kb / 1024:.0f} MiB"
    yield line, rate >= 100_000 and peak_kb < 128 << 10
